"""The rule that keeps a corrected snippet from doing again what its first version did."""

from typing import Any

from surefoot.messages import say
from surefoot.nodes.agent.code.snippets import NAME, prefix_of
from surefoot.nodes.agent.guards.view import RunView
from surefoot.types.calls import IN_CODE, Call
from surefoot.types.verdicts import Reject, Verdict


def not_done_by_earlier_code(call: Call, run: RunView) -> Verdict:
    """Code that fails at item 25 is run again from item 1. Each such repeat gets the earlier result instead."""
    policy = run.toolbox.policy(call.tool)
    if policy.idempotent or policy.polled:
        return None
    closed = run.graph_state["closed_calls"]
    of_the_tool = [Call(**stored) for stored in closed if stored["tool"] == call.tool]
    same = [each for each in of_the_tool if run.toolbox.is_same_call(call.tool, call.args, each)]
    done = [each for each in same if each.outcome == "ok" and _author(each) != _author(call)]
    done = [each for each in done if not _was_moved_on_from(each, call, of_the_tool, closed)]
    repeats = sum(each.cause == "repeated_action" and _author(each) == _author(call) for each in same)
    if repeats < len(done):
        return Reject(done[repeats].result, reason="repeated_action", note=say("code.done_before"))
    return None


def _was_moved_on_from(earlier: Call, call: Call, of_the_tool: list[Call], closed: list[Any]) -> bool:
    """On, off and on again is no repeat: the first ended with no fault, and the tool was used in between."""
    author = _author(earlier)
    snippets = [Call(**stored) for stored in closed if stored["tool"] == NAME]
    outcomes = [each.outcome for each in snippets if prefix_of(each) == f"{author}_"]
    outcomes += [stored["outcome"] for stored in closed if author and stored["id"].startswith(f"{author}_")]
    later = [each for each in of_the_tool if each.turn > earlier.turn and each.outcome == "ok"]
    parties = {author, _author(call)} - {""}
    return set(outcomes) <= {"ok"} and any(_author(each) not in parties for each in later)


def _author(call: Call) -> str:
    """The snippet that made it, or nothing if the model did."""
    return call.id.rpartition("_")[0] if call.id.startswith(IN_CODE) else ""
