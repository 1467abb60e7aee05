"""Send the requests of one `plan` step, each checked against the budgets and counted."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, SystemMessage

from surefoot.config.agent import Agent
from surefoot.errors import InputError
from surefoot.models.blocks import has_signed_thinking
from surefoot.models.client import Model, result_ids
from surefoot.models.failures import ModelError
from surefoot.nodes.agent.calls.history import RECALLED
from surefoot.nodes.agent.guards import budgets
from surefoot.nodes.agent.guards.user_code import Halt
from surefoot.nodes.agent.prompt.compose import CORRECTED, compose, visible
from surefoot.nodes.agent.prompt.focus import with_focus
from surefoot.nodes.agent.state import AgentState, Run, question_position
from surefoot.nodes.step import Step
from surefoot.runtime.streaming import Draft
from surefoot.runtime.waiting import Waiter
from surefoot.types.report import ModelCall, StepDetails, Usage
from surefoot.types.verdicts import Stop


class Asked(NamedTuple):
    """A turn's reply, and what hooks add: messages before it, and an update after it."""

    reply: AIMessage
    before: Sequence[BaseMessage] = ()
    update: Mapping[str, Any] = {}


class Asker:
    """Asks the model. `run` holds the counters so far."""

    def __init__(self, state: AgentState, agent: Agent, step: Step, facts: Mapping[str, str]) -> None:
        self.state = state
        self.agent = agent
        self.step = step
        self.run: Run = {**state["run"]}
        self.model = agent.model(backup=self.run["backup"])
        self.focus = self.run.get("focus", {})
        if "tools" in self.focus:
            self.model = agent.narrowed(self.model, self.focus["tools"])
        self._question = question_position(state["messages"], self.run["question"])
        self.messages, self._background = visible(state, agent, facts)
        self.messages, self._background = with_focus(self.messages, self._background, self.focus)
        self.draft = Draft()
        self.failures: list[ModelError] = []
        self.is_closed = False  # the step has ended, though an abandoned hook may still be running
        self._paid: list[ModelCall] = []
        self._last_usage: Usage | None = None

    async def ask(
        self, model: Model, system: SystemMessage | None, messages: Sequence[AnyMessage], wait: Waiter, instruction: str
    ) -> AIMessage:
        """Make one request. Raises `ModelError`, `CancelError` or `Halt`."""
        request = compose(system, messages, replace(self._background, instruction=instruction))
        if self.agent.name:  # the name is for other agents and for people: some servers refuse the field
            request = [_unnamed(message, self.agent.name) for message in request]
        self._check_budget(model, request)
        self.draft.start()
        seconds = min(self.agent.limits.timeout, budgets.seconds_left(self.agent, self.step))
        started = time.monotonic()
        with self.step.span.child("chat", model.name) as span:
            span.asked(model.provider, request)
            reply = await self._send(model, request, wait, seconds)
            usage = self._last_usage = model.usage(request, reply)
            span.replied(reply, usage)

        self._paid.append(ModelCall(**usage, seconds=round(time.monotonic() - started, 4)))
        self.run = budgets.after_paying(self.run, usage)
        self.run["turns"] += 1
        self.run["last_input_tokens"] = usage["input_tokens"]
        self.run["last_output_tokens"] = usage["output_tokens"]
        return reply

    async def _send(self, model: Model, request: list[BaseMessage], wait: Waiter, seconds: float) -> AIMessage:
        taken_ids = result_ids(self.state["messages"][self._question :])
        try:
            return await model.ask(request, wait, seconds, self.draft.show, taken_ids)
        except ModelError as failure:
            if failure.kind != "unreadable":
                self.failures.append(failure)
                self.run["failures"] += failure.kind not in ("overflow", "adapted")
                raise
            return AIMessage("", response_metadata={"flaws": {"ending": "unreadable"}})

    def note_background(self, reply: AIMessage) -> None:
        """Keep with the reply what later requests must repeat before it, in order to start as this one did."""
        passages = self._background.recalled.get("passages")
        own = self.state["messages"][self._question :]
        if passages and not any(RECALLED in message.response_metadata for message in own):
            reply.response_metadata[RECALLED] = {"question": self.run["question"], "passages": passages}
        if self._background.correction and has_signed_thinking(reply):
            reply.response_metadata[CORRECTED] = self._background.correction

    def details(self, **details: Unpack[StepDetails]) -> StepDetails:
        """What the step's record holds beside these: what was sent, and what was paid."""
        if "reply" in details or "error" in details:
            details["seen"] = len(self.state["messages"]) - self._question
        if len(self._background.facts) < len(self.state["recalled"].get("facts", ())):
            details["facts"] = list(self._background.facts)
        if self.focus:
            details["focus"] = self.focus
        if self._last_usage:
            details["usage"] = self._last_usage
        if len(self._paid) > 1:
            details["model_calls"] = self._paid
        return details

    def _check_budget(self, model: Model, request: list[BaseMessage]) -> None:
        limits = self.agent.limits
        if self.is_closed:
            raise Halt(Stop(reason="cancelled"))
        if len(self.failures) > limits.max_turns + limits.retries:  # only a hook retries that often
            raise Halt(Stop(str(self.failures[-1]), reason="model_error"))
        next_tokens = 0
        whole = budgets.whole_budget(self.agent, self.step)
        if min(whole.tokens, whole.cost) < float("inf"):
            next_tokens = model.input_tokens(request)
            if self.run["room"] is None:  # unless it was shrunk, a request is no smaller than the one before
                next_tokens = max(next_tokens, self.run["last_input_tokens"])
        try:
            next_cost = budgets.likely_cost(model, next_tokens, self.run, self.agent, self.step)
        except InputError as error:  # a hook has brought a model of its own
            raise Halt(Stop(str(error), reason="cost_limit")) from None
        spent = budgets.spent_budget(self.run, self.agent, self.step, next_tokens, next_cost)
        if spent:
            raise Halt(Stop(reason=spent))


def _unnamed(message: BaseMessage, name: str) -> BaseMessage:
    if message.type == "ai" and message.name == name:
        return message.model_copy(update={"name": None})
    return message
