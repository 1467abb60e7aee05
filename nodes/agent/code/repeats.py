"""The rule that keeps a corrected snippet from doing again what its first version did."""

from surefoot.messages import say
from surefoot.nodes.agent.guards.view import RunView
from surefoot.types.calls import IN_CODE, Call
from surefoot.types.verdicts import Reject, Verdict


def not_done_by_earlier_code(call: Call, run: RunView) -> Verdict:
    """Code that fails at item 25 is run again from item 1. Each such repeat gets the earlier result instead."""
    policy = run.toolbox.policy(call.tool)
    if policy.idempotent or policy.polled:
        return None
    of_the_tool = [Call(**stored) for stored in run.graph_state["closed_calls"] if stored["tool"] == call.tool]
    same = [each for each in of_the_tool if run.toolbox.is_same_call(call.tool, call.args, each)]
    done = [each for each in same if each.outcome == "ok" and _author(each) != _author(call)]
    repeats = sum(each.cause == "repeated_action" and _author(each) == _author(call) for each in same)
    if repeats < len(done):
        return Reject(done[repeats].result, reason="repeated_action", note=say("code.done_before"))
    return None


def _author(call: Call) -> str:
    """The snippet that made it, or nothing if the model did."""
    return call.id.rpartition("_")[0] if call.id.startswith(IN_CODE) else ""
