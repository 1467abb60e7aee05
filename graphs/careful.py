"""Wire a careful run's nodes into the agent graph. Each is a detour from an edge of the plain loop."""

from surefoot.config.agent import Agent
from surefoot.graphs.detours import Detour, with_detours
from surefoot.nodes.agent.careful.ask_which import ask_which, has_only_a_choice_to_report
from surefoot.nodes.agent.careful.narrow import can_help, is_in_a_loop, narrow
from surefoot.nodes.agent.careful.read_calls import has_written_calls, read_calls
from surefoot.nodes.agent.careful.review import review
from surefoot.nodes.agent.careful.rules import CAREFUL_RULES
from surefoot.nodes.agent.careful.wrap_up import can_save_something, was_asked_for_the_best_answer, wrap_up
from surefoot.nodes.agent.guard import guard
from surefoot.nodes.agent.plan import plan
from surefoot.nodes.agent.prompt.focus import FocusedAsker
from surefoot.nodes.agent.state import AgentState
from surefoot.nodes.step import Edges, Step, Via, handing, with_edge


def is_the_models_answer(state: AgentState, agent: Agent, step: Step) -> bool:
    """And not a tool's own words."""
    return bool(state["run"].get("answer")) and "handoff" not in state["run"]


# node: {where it may go: when}
EDGES: Edges = {
    read_calls: {"guard": "reply"},
    narrow: {"plan": "narrowed"},
    ask_which: {"guard": "question"},
    review: {"finish": "stands", "plan": "second chance", "abort": "best answer"},
    wrap_up: {"plan": "last request", "guard": "first answer", "abort": "no use"},
}
DETOURS: dict[str, list[Detour]] = {
    "plan": [
        Detour("guard", has_written_calls, "read_calls", "call as text"),
        Detour("abort", can_save_something, "wrap_up", "would stop"),
    ],
    "guard": [
        Detour("plan", was_asked_for_the_best_answer, "wrap_up", "would stop"),
        Detour("plan", has_only_a_choice_to_report, "ask_which", "several fit"),
        Detour("plan", can_help, "narrow", "stuck"),
        Detour("abort", is_in_a_loop, "narrow", "stuck"),
        Detour("abort", can_save_something, "wrap_up", "would stop"),
    ],
    "observe": [
        Detour("finish", is_the_models_answer, "review", "answer"),
        Detour("plan", can_help, "narrow", "stuck"),
        Detour("abort", can_save_something, "wrap_up", "would stop"),
    ],
    "review": [Detour("plan", can_help, "narrow", "stuck")],
}


def with_careful(edges: Edges, agent: Agent) -> Edges:
    """Give the agent the careful rules. Returns its edges with the detours, and those of the careful nodes."""
    agent.call_rules += CAREFUL_RULES
    edges = with_edge(edges, guard, "finish", Via("review", "answer"))
    return handing(with_detours(edges | EDGES, DETOURS), plan, asker_for=FocusedAsker)
