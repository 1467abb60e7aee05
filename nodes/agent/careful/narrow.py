"""narrow: limit the next request to what can help now.

A small model that sees its own failure apologises and stops, even once it has what was missing. So the failure is left
out, and only the lookups are offered. A request is never narrowed to a tool with side effects.
"""

from typing import Any

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import say
from surefoot.nodes.agent.calls.closing import closing
from surefoot.nodes.agent.calls.history import closed_calls, unjudged_calls
from surefoot.nodes.agent.careful import chances, lookups
from surefoot.nodes.agent.careful.notes import noting
from surefoot.nodes.agent.guards.view import RunView
from surefoot.nodes.agent.prompt.focus import focused
from surefoot.nodes.agent.state import AgentState, stopping
from surefoot.nodes.step import Step
from surefoot.text.strings import call_text, one_line
from surefoot.types.report import Focus
from surefoot.types.verdicts import INVENTED, Stop

MAX_INVENTED = 2  # turns whose calls are sent back, before the model can only ask the user
MAX_MOVED_CHARS = 8000  # of results that are put before the question
LOOP = "loop"  # the cause of a call that was returned unrun
TRY_ANOTHER_WAY = "Not run: you keep making this call. Try another way, or answer with what you have."


def narrow(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Set the focus of the next request, which `plan` then sends."""
    if is_in_a_loop(state, agent, step):
        return _out_of_the_loop(state, agent, step)
    focus = _focus(RunView(state, agent, step))
    if focus.get("tools"):
        why = say("steps.offering_only", tools=", ".join(focus["tools"]))
    elif "tools" in focus:
        why = say("steps.offering_no_tools")
    elif "note" in focus:
        why = say("steps.lookups_first")
    else:
        why = say("steps.leaving_out")
    return step.go("plan", why, {"run": focused(noting(state["run"], helped=True), focus)})


def can_help(state: AgentState, agent: Agent, step: Step) -> bool:
    return bool(_focus(RunView(state, agent, step))) and chances.has_steps_left(agent, step)


def is_in_a_loop(state: AgentState, agent: Agent, step: Step) -> bool:
    """Is the guard about to stop a loop, and may the model have a second chance?"""
    is_loop = state["run"]["stop"] == stopping(Stop(reason="repeated_action"))
    return is_loop and chances.may_give(chances.IN_A_LOOP, state, agent, step)


def _out_of_the_loop(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Return the calls unrun, and ask again without their tools."""
    calls = [call.ended("rejected", TRY_ANOTHER_WAY, cause=LOOP) for call in unjudged_calls(state, agent.toolbox)]
    repeated = {call.tool for call in calls}
    update = closing(calls) | chances.given(chances.IN_A_LOOP, state)
    others = [name for name in agent.toolbox.allowed if name not in repeated]
    update["run"] = focused(update["run"], {"tools": others})
    return step.go("plan", say("steps.second_chance", why=say("steps.in_a_loop")), update)


def _focus(run: RunView) -> Focus:
    """How the next request should differ from the usual one. Mostly it need not."""
    if _may_start_afresh(run):
        calls = closed_calls(run.graph_state)
        found = [f"{call_text(call.tool, call.args)} gave: {call.result}" for call in calls if call.outcome == "ok"]
        return {"hidden": [call.id for call in calls], "note": "\n".join([*found, "Nothing has been changed yet."])}

    failed = lookups.failed_last(run)
    if not failed:
        hidden = [call.id for call in lookups.made_up_for(run)]
        return {"hidden": hidden} if hidden else {}

    is_second_chance = run.graph_state.get("correction") is not None
    stuck = [call for call in failed if is_second_chance or run.toolbox.has_effects(call.tool)]
    untried = lookups.untried(stuck, run)
    if untried:
        note = f"A first try failed. {one_line(stuck[0].result, 300)}"
        return {"tools": untried, "hidden": [call.id for call in failed], "note": note}
    sent_back = {call.turn for call in closed_calls(run.graph_state) if call.cause == INVENTED}
    if len(sent_back) >= MAX_INVENTED and failed[0].turn in sent_back:
        return {"tools": []}
    return {}


def _may_start_afresh(run: RunView) -> bool:
    """Is this a second chance for a model that has only looked things up?

    After a result, a small model wants to answer. Given the same results before the question, it acts on them.
    Outside text is never moved there, and neither a real failure nor a person's no is left out.
    """
    kinds = run.control["sent_back"][-1:] if run.graph_state.get("correction") else []
    if kinds not in ([chances.FALSE_CLAIM], [chances.STOPPED_SHORT]):
        return False
    calls = [call for call in closed_calls(run.graph_state) if not lookups.lacks_a_value(call)]
    for call in calls:
        if call.outcome != "ok" or run.toolbox.has_effects(call.tool) or run.toolbox.is_untrusted(call.tool):
            return False
    return 0 < sum(len(call.result) for call in calls) <= MAX_MOVED_CHARS
