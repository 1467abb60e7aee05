"""The handler that the innermost `wrap_tool_call` hook is given. It runs a tool only as the guard would let it."""

import threading
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool

from surefoot.config.agent import Agent
from surefoot.config.toolbox import Toolbox
from surefoot.effects.keys import key_for
from surefoot.messages import say
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.calls.closing import close_call
from surefoot.nodes.agent.calls.history import run_passages
from surefoot.nodes.agent.calls.running import Attempt, run_call, whole_state
from surefoot.nodes.agent.guards.rules import admit
from surefoot.nodes.agent.guards.view import RunView
from surefoot.nodes.step import Step
from surefoot.runtime.waiting import Mutex, Waiter
from surefoot.stores.documents.retriever import MAX_TOP
from surefoot.text.arguments import parse_arguments
from surefoot.tools.documents import PASSAGES_KEY
from surefoot.tools.injection import supply
from surefoot.tools.tool import Tool
from surefoot.types.calls import Call
from surefoot.types.passages import number, render
from surefoot.types.verdicts import Stop


class Handler:
    """Serves one `act` step. A hook may call it any number of times, with any call."""

    def __init__(self, call: Call, tool: BaseTool | None, agent: Agent, step: Step) -> None:
        self.blank = call.but(inner=())
        self._given_tool = tool
        self._agent = agent
        self._step = step
        # One for each different call, the latest last. A hook that is run again finds its earlier calls here.
        self._made = [Attempt(Call(**{**stored, "id": call.id})) for stored in call.inner]
        # Why the hooks must not go on: the run stops, or this call has to wait. They are then run again.
        self.left_for: Stop | Call | None = None
        self._uses = 0
        self._lock = threading.Lock()
        self._one_sub_agent = Mutex()

    def close(self) -> list[Attempt]:
        """Let nothing more start, and give what was done. A call that is still running has an unknown outcome."""
        with self._lock:
            self.left_for = self.left_for or Stop(reason="cancelled")
            return [made._replace(call=close_call(made.call, say("calls.when.stopped"))) for made in self._made]

    async def __call__(self, request: Any, wait: Waiter) -> Any:
        step = self._step.waiting_by(wait)
        toolbox, call, hidden = self._read(request)
        with self._lock:
            self._count_use()
            if self.left_for:
                return None
            earlier = next((made for made in self._made if toolbox.is_same_use(call, made.call)), None)
            if earlier and not _may_run_again(earlier.call, toolbox):
                return _handed_back(earlier)
            call = self._next_try(call, earlier)
            self._keep(Attempt(call), toolbox)

        verdict = await self._admitted(call, toolbox, step)
        with self._lock:
            if isinstance(verdict, Stop):
                self.left_for = self.left_for or verdict
                return None
            if verdict.stage in ("asking", "held"):
                self._forget(verdict, toolbox)
                self.left_for = self.left_for or verdict
            if self.left_for:
                return None
            self._keep(Attempt(verdict.but(stage="sent") if verdict.stage == "ready" else verdict), toolbox)

        made = Attempt(verdict)
        if verdict.stage == "ready":
            tool = toolbox.allowed[verdict.tool]
            # Sub-agents take turns, so that each gets only what those before it have left.
            async with self._one_sub_agent.held(blocking=wait.blocking) if tool.agent else nullcontext():
                step.options = {**step.options, budgets.USED_IN_CALL: self._used()}
                made = await run_call(
                    verdict, self._agent, step, tool, partial(_supplied, tool, hidden, request.runtime)
                )
                with self._lock:
                    self._forget(verdict, toolbox)  # the ledger may say that it ran with other arguments
                    self._keep(made, toolbox)
        return self._numbered(_handed_back(made))

    def _used(self) -> budgets.Budget:
        """What the hooks' calls have spent so far."""
        with self._lock:
            paid = [usage for made in self._made for usage in made.call.model_calls]
            calls = sum(made.call.extra_calls for made in self._made)
        tokens = sum(usage["input_tokens"] + usage["output_tokens"] for usage in paid)
        return budgets.Budget(len(paid), calls, tokens, sum(usage.get("cost", 0) for usage in paid), seconds=0)

    def _read(self, request: Any) -> tuple[Toolbox, Call, dict[str, Any]]:
        """The tools to choose from, the call that the request asks for, and any arguments that the model never sees."""
        toolbox, name = self._agent.toolbox, request.tool_call["name"]
        if request.tool is not None and request.tool is not self._given_tool:
            toolbox, name = toolbox.with_tool(request.tool), request.tool.name
        args = dict(request.tool_call["args"])
        names = toolbox.all[name].hidden if name in toolbox.all else set()
        hidden = {key: args.pop(key) for key in names & args.keys()}

        call = self.blank
        if (name, args) != (call.tool, call.args):
            original = call.original or {"tool": call.tool, "args": call.args}
            call = call.but(tool=name, args=parse_arguments(args), original=original, approved=(), attempts=0)
        return toolbox, call, hidden

    def _count_use(self) -> None:
        """The guard has counted the first use of the handler. Each further one counts as another call."""
        self._uses += 1
        if self._uses > 1 and not self.left_for:
            share = budgets.share_of_call(whole_state(self._agent, self._step), self._agent, self._step)
            if self._uses - 1 > share.calls:
                self.left_for = Stop(reason="tool_limit")

    def _next_try(self, call: Call, earlier: Attempt | None) -> Call:
        if earlier:
            call = earlier.call.but(outcome=None, result="", said=None, cause="", commands=())
        elif self._made:  # each further call that the hook makes of this one has a row of its own
            call = call.but(key=key_for([call.key, len(self._made)]))
        return call.but(stage="ready", extra_calls=call.extra_calls + (self._uses > 1))

    def _keep(self, made: Attempt, toolbox: Toolbox) -> None:
        self._forget(made.call, toolbox)
        self._made.append(made)

    def _forget(self, call: Call, toolbox: Toolbox) -> None:
        self._made = [other for other in self._made if not toolbox.is_same_use(call, other.call)]

    async def _admitted(self, call: Call, toolbox: Toolbox, step: Step) -> Call | Stop:
        """A call that the guard has not seen, or not with its tool, is admitted like any other."""
        is_known = toolbox is self._agent.toolbox and call.tool in toolbox.allowed
        if is_known and (call.tool, call.args) == (self.blank.tool, self.blank.args):
            return call
        ended = [made.call for made in list(self._made) if made.call.stage == "back"]
        return await admit(call, RunView(whole_state(self._agent, step), self._agent, step, ended, toolbox), {})

    def _numbered(self, output: Any) -> Any:
        """Give a search's passages their final numbers now, since a hook may rewrite the text that holds them."""
        if not isinstance(output, ToolMessage) or not isinstance(output.artifact, dict):
            return output
        if not output.artifact.get(PASSAGES_KEY):
            return output
        offered = run_passages(whole_state(self._agent, self._step))
        # Searches that run side by side cannot see each other, so each has its own range of numbers.
        first = max(offered, default=0) + 1 + self.blank.position * MAX_TOP
        passages = number(output.artifact[PASSAGES_KEY], offered, first)
        return output.model_copy(update={"content": render(passages), "artifact": {PASSAGES_KEY: passages}})


def _supplied(tool: Tool, hidden: dict[str, Any], runtime: Any, config: RunnableConfig) -> dict[str, Any]:
    """A hook may give hidden arguments, and a runtime of its own."""
    return hidden | supply(tool.injected, replace(runtime, config=config)) if tool.injected else hidden


def _may_run_again(call: Call, toolbox: Toolbox) -> bool:
    """A call that is not safe to repeat starts once, unless its tool has said that nothing happened."""
    if call.stage != "back" or call.outcome == "rejected":
        return False
    return call.outcome == "transient" or toolbox.policy(call.tool).idempotent


def _handed_back(made: Attempt) -> Any:
    """What the hook gets: the tool's own output or error, or else a message that says why there is none."""
    if made.error:
        raise made.error
    if made.output is not None:
        return made.output
    call = made.call
    text = call.result if call.stage == "back" else "Error: not run: the same call is running already."
    return ToolMessage(
        text, tool_call_id=call.id, name=call.tool, status="success" if call.outcome == "ok" else "error"
    )
