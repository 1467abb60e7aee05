"""The rule against going round in circles."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage

from surefoot.config.toolbox import Toolbox
from surefoot.nodes.agent.calls.history import calls_in
from surefoot.nodes.agent.guards.form import readable_call
from surefoot.nodes.agent.guards.view import RunView
from surefoot.types.calls import IN_CODE, Call
from surefoot.types.verdicts import OVERTAKEN, Stop, Verdict

LOOP_LENGTH = 3


def no_loop(reply: AIMessage, run: RunView) -> Verdict:
    """Stop a model that asks to go round again. A reply with an answer or a new call has left the loop by itself."""
    if any((call["id"] or "").startswith(IN_CODE) for call in reply.tool_calls):  # code loops by design
        return None
    if run.agent.limits.loop != "same_call" and _last_result_is_new(run):
        return None
    asked = calls_in(reply, run.counters["turns"], run.toolbox)
    asked = [call for call in asked if readable_call(call, run) is None]
    turns = [turn for turn in run.turns if turn[0].turn != run.counters["turns"]]  # a hook may have answered some
    turns = [own for turn in turns if (own := [call for call in turn if call.cause != OVERTAKEN])]
    if not asked or not turns:
        return None
    is_loop = _repeats_last_turn if run.agent.limits.loop == "same_call" else _repeats_results
    if is_loop(asked, turns, run.toolbox):
        return Stop(reason="repeated_action")
    return None


def _last_result_is_new(run: RunView) -> bool:
    """A quick way out for the usual case: the last turn had one call, and no other call gave its result."""
    calls = run.graph_state["closed_calls"]
    if len(calls) < LOOP_LENGTH:
        return True
    results = [call.get("result", "") for call in calls]
    before, last = calls[-2:]
    is_alone = before.get("turn") != last.get("turn") != run.counters["turns"]
    return is_alone and results.count(results[-1]) == 1


def _repeats_last_turn(asked: Sequence[Call], turns: list[list[Call]], toolbox: Toolbox) -> bool:
    """The classroom's rule: the same call twice in a row."""
    own = [call for call in turns[-1] if not call.via]
    return any(_repeats(call, own, toolbox) for call in asked)


def _repeats_results(asked: Sequence[Call], turns: list[list[Call]], toolbox: Toolbox) -> bool:
    """The default rule: each of the last few calls repeated an earlier call and its result, and now more repeats."""
    past = [call for turn in turns for call in turn]
    if len(past) <= LOOP_LENGTH:
        return False
    for position in range(len(past) - LOOP_LENGTH, len(past)):
        call = past[position]
        with_same_result = [earlier for earlier in past[:position] if earlier.result == call.result]
        if not _repeats(call, with_same_result, toolbox):
            return False
    return all(_repeats(call, past, toolbox) for call in asked)


def _repeats(call: Call, past: Sequence[Call], toolbox: Toolbox) -> bool:
    """Asking a polled tool again is how it is used, so that is no repeat."""
    tool = call.tools[0]
    if toolbox.policy(tool).polled:
        return False
    return any(toolbox.is_same_call(tool, call.args, earlier) for earlier in past)
