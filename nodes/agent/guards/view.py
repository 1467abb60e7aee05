"""What a guard may know about the run."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage

from surefoot.config.agent import Agent
from surefoot.config.toolbox import Toolbox
from surefoot.nodes.agent.calls.history import by_turn, closed_calls, latest_reply
from surefoot.nodes.agent.calls.sources import recent, sources_of
from surefoot.nodes.agent.calls.thread import calls_of_the_thread
from surefoot.nodes.agent.state import AgentState, text_of
from surefoot.nodes.step import Step
from surefoot.origins.sources import TRUSTED, Source
from surefoot.origins.tracing import Origin, explained, origins_of
from surefoot.runtime.copies import copied
from surefoot.tools.tool import OWN_WORDS_KEY
from surefoot.types.calls import Call

MAX_QUESTION_CHARS = 4000


class RunView:
    """The second argument of a guard. `messages`, `state` and the calls are copies, so changing them changes nothing.

    The other attributes serve the built-in rules.
    """

    def __init__(
        self, state: AgentState, agent: Agent, step: Step, admitted: Sequence[Call] = (), toolbox: Toolbox | None = None
    ) -> None:
        self.graph_state = state
        self.control = state["run"]
        self.counters = state["run_counters"]
        self.agent = agent
        self.toolbox = toolbox or agent.toolbox
        (self.answer_format,) = state.get("answer_format") or [agent.answer_format]
        self.step = step
        self.admitted = list(admitted)  # the calls of this turn that have passed already
        self._traced: tuple[Call | None, list[Origin]] = (None, [])

    @cached_property
    def messages(self) -> tuple[AnyMessage, ...]:
        """The whole conversation, up to the reply that is being judged."""
        messages = list(self.graph_state["messages"])
        is_mid_turn = any(call.get("stage") in ("queued", "held") for call in self.graph_state["open_calls"].values())
        while is_mid_turn and messages[-1].type == "tool":  # this turn's results so far are in `calls`
            messages.pop()
        return tuple(copied(messages))

    @cached_property
    def state(self) -> Mapping[str, Any]:
        """The messages, and the fields of your `state_schema` and your middleware."""
        return MappingProxyType(copied(self.agent.fields.visible(self.graph_state)))

    @property
    def context(self) -> Any:
        """What was passed to `invoke` as `context`."""
        return self.step.runtime.context

    @cached_property
    def calls(self) -> tuple[Call, ...]:
        """The earlier calls of this run. Those of this turn that have passed, but not yet run, have no `outcome`."""
        return tuple(copied([*self.ended_calls, *self.admitted]))

    @cached_property
    def thread_calls(self) -> tuple[Call, ...]:
        """Like `calls`, but of the whole thread: with those of earlier runs, and in a sub-agent those of its caller."""
        return tuple(copied([*self.ended_on_the_thread, *self.admitted]))

    @cached_property
    def ended_on_the_thread(self) -> list[Call]:
        return calls_of_the_thread(self.graph_state, self.toolbox, self.step)

    @cached_property
    def reply(self) -> AIMessage:
        """The reply that is being judged."""
        return latest_reply(self.graph_state) or AIMessage("")

    @cached_property
    def turns(self) -> list[list[Call]]:
        """The calls that have ended, turn by turn."""
        return by_turn(closed_calls(self.graph_state))

    @cached_property
    def question(self) -> str:
        """The start of the user's message."""
        return text_of(self.graph_state, self.control["question"])[:MAX_QUESTION_CHARS]

    @property
    def ended_calls(self) -> list[Call]:
        """The same, in one list."""
        return [call for turn in self.turns for call in turn]

    @cached_property
    def sources(self) -> list[Source]:
        return sources_of(self.graph_state, self.agent)

    def origins(self, call: Call) -> list[Origin]:
        """Where each of the call's values came from."""
        if self._traced[0] is not call:  # several rules may ask about the same call
            self._traced = (call, self._trace(call))
        return self._traced[1]

    def _trace(self, call: Call) -> list[Origin]:
        tool = self.toolbox.all.get(call.tool)
        if tool and OWN_WORDS_KEY in (tool.given.metadata or {}):
            return []
        function = tool.schema["function"] if tool else {"parameters": {}}
        schema = function["parameters"] | {"title": function.get("description")}  # it may name the unit of an amount
        nearby = recent(self.sources, self.agent)
        origins = explained(origins_of(call.args, schema, nearby), nearby)
        if nearby is self.sources or all(origin["origin"] in TRUSTED for origin in origins):
            return origins
        return explained(origins_of(call.args, schema, self.sources), self.sources)

    def fresh(self) -> "RunView":
        """A view with copies of its own, so that one guard cannot mislead the next."""
        return RunView(self.graph_state, self.agent, self.step, self.admitted, self.toolbox)
