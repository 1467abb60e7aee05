"""Send the requests of one `plan` step, each checked against the budgets and counted."""

import math
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, Unpack

from langchain_core.messages import AIMessage, BaseMessage

from surefoot.config.agent import Agent
from surefoot.errors import InputError
from surefoot.messages import phrase_of, say
from surefoot.models.blocks import has_signed_thinking
from surefoot.models.client import Model, result_ids
from surefoot.models.failures import ModelError
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.calls.history import RECALLED
from surefoot.nodes.agent.prompt.compose import CORRECTED, compose, visible
from surefoot.nodes.agent.prompt.size import likely_tokens, most_tokens, scale_after
from surefoot.nodes.agent.state import AgentState, question_position
from surefoot.nodes.step import Step
from surefoot.runtime.streaming import Draft
from surefoot.runtime.tracing import Span
from surefoot.runtime.waiting import CancelError, Waiter
from surefoot.types.report import ModelCall, StepDetails, Usage
from surefoot.types.verdicts import Stop


class Replied(NamedTuple):
    """A turn's reply, and the update that takes it into the state."""

    reply: AIMessage
    update: dict[str, Any]


Asked = Replied | Stop | ModelError  # what can come of asking


async def ask_model(asker: "Asker") -> Asked:
    """The plain way to ask: one request."""
    request = compose(asker.agent.system, asker.messages, asker.background)
    reply = await asker.send(asker.model, request, asker.step.wait)
    if isinstance(reply, AIMessage):
        return Replied(reply, asker.taken_in(reply))
    return reply


class Asker:
    """Holds what the model may see in this step, and counts what asking it uses."""

    def __init__(self, state: AgentState, agent: Agent, step: Step, facts: Mapping[str, str]) -> None:
        self.state = state
        self.agent = agent
        self.step = step
        self.run = state["run"].copy()
        self.used = state["run_counters"].copy()
        self.model = agent.model(backup=self.run["backup"])
        self.tools = list(agent.toolbox.allowed)  # those that the model is offered
        question = question_position(state["messages"], self.run["question"])
        self.messages, self.background = visible(state, question, agent, facts)
        self.draft = Draft()
        self._own_messages = state["messages"][question:]
        self._paid: list[ModelCall] = []
        self._last_usage: Usage | None = None

    async def send(self, model: Model, request: list[BaseMessage], wait: Waiter) -> AIMessage | Stop | ModelError:
        """Make one request, if the budgets allow it."""
        if self.agent.name:  # the name is for other agents and for people: some servers refuse the field
            request = [_unnamed(message, self.agent.name) for message in request]
        most = most_tokens(model, self.agent.limits, self.run)
        stop = self._too_long(model, request, most) or self._over_budget(model, request)
        if stop:
            return stop

        self.draft.start()
        try:
            with self.step.span.child("chat", model.name) as span:
                span.asked(model.seller, request)
                pay_for = partial(self._pay_for, model, request, span, time.monotonic())
                reply = await self._reply_to(request, model, wait, on_cut=pay_for)
                usage = pay_for(reply)
        except CancelError:
            return Stop(reason="cancelled")
        except ModelError as failure:
            self.used["failures"] += failure.kind not in ("overflow", "adapted")
            return failure

        if most:
            self.run["scale"] = scale_after(request, model, usage["input_tokens"])
        self.used["turns"] += 1
        self.used["last_input_tokens"] = usage["input_tokens"]
        self.used["last_output_tokens"] = usage["output_tokens"]
        return reply

    def taken_in(self, reply: AIMessage) -> dict[str, Any]:
        """Show the rest of the reply, and give the update that makes it the run's latest."""
        reply.name = reply.name or self.agent.name
        self._keep_background_with(reply)
        self.draft.complete(reply)

        update: dict[str, Any] = {
            "messages": [reply],
            "run": {**self.run, "reply": reply.id, "judged": False, "stop": None, "room": None},
            "run_counters": {**self.used, "failures": 0, "shrinks": 0},
        }
        update["run"].pop("answer", None)
        for field in ("structured_response", "correction"):
            if self.state.get(field) is not None:
                update[field] = None
        if self.background.facts:
            update["facts"] = {**self.background.facts, **self.state.get("facts", {})}
        return update

    def details(self, **details: Unpack[StepDetails]) -> StepDetails:
        """What the step's record holds beside these: what was sent, and what was paid."""
        if "reply" in details or "error" in details:
            details["seen"] = len(self._own_messages)
        if len(self.background.facts) < len(self.state["recalled"].get("facts", ())):
            details["facts"] = list(self.background.facts)
        if self._last_usage:
            details["usage"] = self._last_usage
        if len(self._paid) > 1:
            details["model_calls"] = self._paid
        return details

    def _pay_for(self, model: Model, request: list[BaseMessage], span: Span, started: float, reply: AIMessage) -> Usage:
        usage = model.usage(request, reply, self.step.options.get(budgets.PRICES))
        span.replied(reply, usage)
        self._last_usage = usage
        self._paid.append(ModelCall(**usage, seconds=round(time.monotonic() - started, 4)))
        self.used = budgets.after_paying(self.used, usage)
        return usage

    async def _reply_to(
        self, request: list[BaseMessage], model: Model, wait: Waiter, on_cut: Callable[[AIMessage], object]
    ) -> AIMessage:
        """A call that the provider could not read is a bad reply, for the guard to send back."""
        seconds = min(self.agent.limits.timeout, budgets.seconds_left(self.agent, self.step))
        try:
            return await model.ask(request, wait, seconds, self.draft.show, result_ids(self._own_messages), on_cut)
        except ModelError as failure:
            if failure.kind != "unreadable":
                raise
            return AIMessage("", response_metadata={"flaws": {"ending": "unreadable"}})

    def _too_long(self, model: Model, request: list[BaseMessage], most: int | None) -> Stop | None:
        """Some servers drop the start of a long request in silence, so it is measured before it is sent."""
        tokens = likely_tokens(request, model, self.run) if most else 0
        if most is None or tokens <= most:
            return None
        self.run["too_long"] = tokens
        return Stop(say("details.too_long", tokens=tokens, most=most), reason="context_overflow")

    def _over_budget(self, model: Model, request: list[BaseMessage]) -> Stop | None:
        next_tokens, next_cost = 0, 0.0
        whole = budgets.whole_budget(self.agent, self.step)
        if min(whole.tokens, whole.cost) < math.inf:
            next_tokens = model.input_tokens(request)
            if not self.used["shrinks"]:  # unless it was shrunk, a request is no smaller than the one before
                next_tokens = max(next_tokens, self.used["last_input_tokens"])
            try:
                next_cost = budgets.likely_cost(model, next_tokens, self.used, self.agent, self.step)
            except InputError as error:  # the model is not the agent's own, and has no price
                return Stop(phrase_of(error), reason="cost_limit")
        return budgets.spent_budget(self.used, self.agent, self.step, next_tokens, next_cost)

    def _keep_background_with(self, reply: AIMessage) -> None:
        """Later requests must repeat it before this reply, in order to start as this one did."""
        passages = self.background.recalled.get("passages")
        if passages and not any(RECALLED in message.response_metadata for message in self._own_messages):
            reply.response_metadata[RECALLED] = {"question": self.run["question"], "passages": passages}
        if self.background.correction and has_signed_thinking(reply):
            reply.response_metadata[CORRECTED] = self.background.correction


def _unnamed(message: BaseMessage, name: str) -> BaseMessage:
    if message.type == "ai" and message.name == name:
        return message.model_copy(update={"name": None})
    return message
