"""Send the requests of one `plan` step, each checked against the budgets and counted."""

import time
from collections.abc import Mapping, Sequence
from typing import Unpack

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, SystemMessage

from surefoot.core.report import ModelCall, StepDetails, StopReason
from surefoot.models.client import Model
from surefoot.models.failures import ModelError
from surefoot.nodes.agent.guards import budgets
from surefoot.nodes.agent.prompt.compose import background_of, compose
from surefoot.nodes.agent.prompt.window import visible_messages
from surefoot.nodes.agent.state import AgentState, Run, question_position
from surefoot.nodes.step import Step
from surefoot.parts.agent import Agent
from surefoot.runtime.streaming import Draft
from surefoot.runtime.waiting import Waiter


class BudgetSpent(BaseException):
    """The run may not ask the model again. This is no `Exception`, so that a hook's retry loop lets it through."""

    def __init__(self, reason: StopReason) -> None:
        self.reason = reason


class Asker:
    """Asks the model. `run` holds the counters so far."""

    def __init__(self, state: AgentState, agent: Agent, step: Step, facts: Mapping[str, str]) -> None:
        self.state = state
        self.agent = agent
        self.step = step
        self.run: Run = {**state["run"]}
        self.model = agent.model(backup=self.run["backup"])
        self.messages = visible_messages(state, agent.limits.max_history_tokens)
        self.draft = Draft()
        self._background = background_of(state, agent, facts)
        self._paid: list[ModelCall] = []

    async def ask(
        self, model: Model, system: SystemMessage | None, messages: Sequence[AnyMessage], wait: Waiter
    ) -> AIMessage:
        """Make one request. Raises `ModelError`, `CancelError` or `BudgetSpent`."""
        request = compose(system, messages, self._background)
        self._check_budget(model, request)
        self.draft.discard()
        seconds = min(self.agent.limits.timeout, budgets.seconds_left(self.agent, self.step))
        started = time.monotonic()
        try:
            reply = await model.ask(request, wait, seconds, self.draft.show)
        except ModelError as failure:
            if failure.kind != "unreadable":
                self.run["failures"] += failure.kind != "overflow"
                raise
            reply = AIMessage("", response_metadata={"flaws": {"ending": "unreadable"}})

        usage = model.usage(request, reply)
        self._paid.append(ModelCall(**usage, seconds=round(time.monotonic() - started, 4)))
        self.run["turns"] += 1
        self.run["tokens"] += usage["input_tokens"] + usage["output_tokens"]
        self.run["last_input_tokens"] = usage["input_tokens"]
        return reply

    def details(self, **details: Unpack[StepDetails]) -> StepDetails:
        """What the step's record holds beside these: what was sent, and what was paid."""
        if "reply" in details or "error" in details:
            messages = self.state["messages"]
            details["seen"] = len(messages) - question_position(messages, self.run["question"])
        if len(self._background.facts) < len(self.state["recalled"].get("facts", ())):
            details["facts"] = list(self._background.facts)
        if self._paid:
            last = self._paid[-1]
            details["usage"] = {
                "model": last["model"],
                "input_tokens": last["input_tokens"],
                "output_tokens": last["output_tokens"],
                "estimated": last["estimated"],
            }
        if len(self._paid) > 1:
            details["model_calls"] = self._paid
        return details

    def _check_budget(self, model: Model, request: list[BaseMessage]) -> None:
        next_tokens = 0
        if budgets.whole_budget(self.agent, self.step).tokens < float("inf"):
            next_tokens = model.input_tokens(request)
            if self.run["room"] is None:  # unless it was shrunk, a request is no smaller than the one before
                next_tokens = max(next_tokens, self.run["last_input_tokens"])
        spent = budgets.spent_budget(self.run, self.agent, self.step, next_tokens)
        if spent:
            raise BudgetSpent(spent)
