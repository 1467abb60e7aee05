"""Rules on one call: may it run, and does it need a person's yes?"""

from collections.abc import Sequence
from itertools import takewhile

from surefoot.effects.ledger import ANY_TOOL, Row
from surefoot.messages import say
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.calls.history import DONE_BEFORE, changes_inside, latest_turns_first, settled_unseen
from surefoot.nodes.agent.guards.view import RunView
from surefoot.types.calls import Call, Stored
from surefoot.types.report import STANDS
from surefoot.types.verdicts import INVALID, Ask, BadValue, Reject, Verdict


def known_tool(call: Call, run: RunView) -> Verdict:
    """The tool must exist, and be on the allow-list."""
    if call.tool in run.toolbox.allowed:
        return None
    return Reject(run.toolbox.why_not(call.tool))


def valid_arguments(call: Call, run: RunView) -> Verdict:
    """The arguments must fit the tool's schema."""
    tool = run.toolbox.allowed.get(call.tool)
    problems = tool.checker.problems(call.args) if tool else None
    if problems:
        return BadValue(say("calls.invalid_arguments", tool=call.tool, problems=problems), cause=INVALID)
    return None


def not_done_already(call: Call, run: RunView) -> Verdict:
    """A call that has just succeeded is not run again, unless that is safe. The model gets the earlier result."""
    if not _may_not_repeat(call, run):
        return None
    for earlier in _same_as(call, _done_by_others(call, run), run):
        if earlier.outcome in STANDS:
            return Reject(earlier.result, reason="repeated_action", note=say("calls.done_by_another_agent"))
    for turn in latest_turns_first(run.graph_state):
        for earlier in _same_as(call, turn, run):
            if earlier.outcome == "error" and changes_inside(earlier, turn, run.toolbox):
                return Reject(earlier.result, reason="repeated_action", note=say("calls.partly_done"))
            if earlier.outcome == "ok" or earlier.cause == "repeated_action":
                return Reject(earlier.result, reason="repeated_action", note=say("calls.already_done"))
        # The calls of one turn ran side by side, so each is "just before". A turn in which nothing ran does not count.
        if turn[0].turn != call.turn and any(earlier.outcome != "rejected" for earlier in turn):
            break
    return None


def _done_by_others(call: Call, run: RunView) -> list[Call]:
    """For this question: by a sub-agent of the same caller that then failed, or by an agent that has handed over.

    This agent has seen the latter. Once it has used the tool itself, a repeat may be meant, as when it undoes a change.
    """
    closed = run.graph_state["closed_calls"]
    before_a_handoff = list(takewhile(lambda stored: not stored.get("turn"), closed))
    own = closed[len(before_a_handoff) :] if before_a_handoff else []
    if any(stored["tool"] == call.tool and stored["outcome"] == "ok" for stored in own):
        before_a_handoff = []
    return [Call(**stored) for stored in (*before_a_handoff, *run.step.options.get(DONE_BEFORE, ()))]


def not_asked_twice(call: Call, run: RunView) -> Verdict:
    """One reply may not hold such a call twice."""
    if _may_not_repeat(call, run) and _same_as(call, run.admitted, run):
        return Reject(say("calls.asked_twice"))
    return None


def needs_a_yes(call: Call, run: RunView) -> Verdict:
    """Ask a person if the policy says so, or while any call of this tool has an unknown outcome."""
    policy = run.toolbox.policy(call.tool)
    tools_in_doubt = set() if policy.idempotent else {row.tool for row in unknown_rows(call, run)}
    if tools_in_doubt == {ANY_TOOL}:
        return Ask(say("asks.gap"))
    if tools_in_doubt or (not policy.idempotent and _is_unknown_to_this_run(call, run)):
        if run.step.checkpointer is None:
            return Reject(say("calls.in_doubt"))
        return Ask(say("asks.in_doubt"))
    if not policy.idempotent and _was_found_done_since(call, run):
        return Ask(say("asks.in_doubt_and_done"))
    if policy.needs_approval:
        return Ask(say("asks.needs_approval"))
    return None


def unknown_rows(call: Call, run: RunView) -> list[Row]:
    """The open rows of the call's tool or its undo, from any run and with any arguments. A gap is one too."""
    if run.step.ledger is None:
        return []
    return [row for row in run.step.ledger.unknown() if row.tool in (call.tool, ANY_TOOL)]


def _is_unknown_to_this_run(call: Call, run: RunView) -> bool:
    """A call may have no open row: there is no checkpointer, it is a sub-agent, or another process has finished it."""
    closed = run.graph_state["closed_calls"]
    rows = run.step.ledger.rows if run.step.ledger else {}
    for position, stored in enumerate(closed):
        if stored["outcome"] == "unknown" and call.tool in (stored["tool"], stored.get("via")):
            row = rows.get(stored.get("key", ""))
            if row is None or not (row.is_settled or _was_run_again(row, closed[position + 1 :])):
                return True
    return False


def _was_found_done_since(call: Call, run: RunView) -> bool:
    """The model may be trying again what it takes for unknown, and what has since been settled as done."""
    done = [row for row in settled_unseen(run.graph_state, run.step.ledger) if row.state == "done"]
    if run.toolbox.is_agent(call.tool):
        return any(row.path != run.step.owner.path for row in done)
    return any(row.call["tool"] == call.tool for row in done)


def _was_run_again(row: Row, later: Sequence[Stored]) -> bool:
    return any(stored.get("key") == row.key and stored["outcome"] != "rejected" for stored in later)


def within_call_budget(call: Call, run: RunView) -> Verdict:
    """The run must have a call left for this one, unless it was admitted and counted before."""
    if call.key or len(run.admitted) < budgets.left(run.counters, run.agent, run.step).calls:
        return None
    return Reject(say("calls.no_calls_left"), reason="tool_limit")


def _may_not_repeat(call: Call, run: RunView) -> bool:
    policy = run.toolbox.policy(call.tool)
    return not policy.idempotent and not policy.polled


def _same_as(call: Call, others: Sequence[Call], run: RunView) -> list[Call]:
    return [other for other in others if run.toolbox.is_same_call(call.tool, call.args, other)]
