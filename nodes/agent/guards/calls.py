"""Rules on one call: may it run, and does it need a person's yes?"""

from collections.abc import Sequence

from surefoot.effects.ledger import Row
from surefoot.nodes.agent.calls.history import latest_turns_first
from surefoot.nodes.agent.guards import budgets
from surefoot.nodes.agent.guards.view import RunView
from surefoot.types.calls import Call, Stored
from surefoot.types.verdicts import INVALID, Ask, BadValue, Reject, Verdict

ALREADY_DONE = "Not run again: this exact call has just succeeded, and the above is its result. Use it."
IN_DOUBT = "an earlier attempt may already have taken effect"
NEEDS_APPROVAL = "it needs approval"


def known_tool(call: Call, run: RunView) -> Verdict:
    """The tool must exist, and be on the allow-list."""
    if call.tool in run.toolbox.allowed:
        return None
    return Reject(run.toolbox.why_not(call.tool))


def offered_tool(call: Call, run: RunView) -> Verdict:
    """The model may call only the tools that it was offered. Middleware may have hidden some, or added its own."""
    offered = run.counters.get("offered")
    is_models_choice = not call.earlier and not call.approved  # not a fallback, nor a person's edit
    if not is_models_choice:
        return known_tool(call, run)
    is_wrapped = bool(run.agent.middleware.hooks["wrap_tool_call"])
    if offered is not None and call.tool not in offered and (call.tool in run.toolbox.all or not is_wrapped):
        return Reject(f"Error: {call.tool} is not available now. The tools are: {', '.join(offered) or 'none'}.")
    if is_wrapped and not run.toolbox.has_allow_list:
        return None  # if a hook has to bring the tool, the call is checked then
    return known_tool(call, run)


def valid_arguments(call: Call, run: RunView) -> Verdict:
    """The arguments must fit the tool's schema."""
    tool = run.toolbox.allowed.get(call.tool)
    problems = tool.checker.problems(call.args) if tool else None
    if problems:
        return BadValue(
            f"Error: invalid arguments for {call.tool}: {problems}. Fix them and call again.", cause=INVALID
        )
    return None


def not_done_already(call: Call, run: RunView) -> Verdict:
    """A side effect that has just succeeded is not repeated. The model gets the earlier result."""
    if not _has_effects(call, run):
        return None
    for turn in latest_turns_first(run.graph_state):
        for earlier in _same_as(call, turn, run):
            if earlier.outcome == "ok" or earlier.cause == "repeated_action":
                return Reject(earlier.result, reason="repeated_action", note=ALREADY_DONE)
        # The calls of one turn ran side by side, so each is "just before". A turn in which nothing ran does not count.
        if turn[0].turn != call.turn and any(earlier.outcome != "rejected" for earlier in turn):
            break
    return None


def not_asked_twice(call: Call, run: RunView) -> Verdict:
    """One reply may not hold the same side effect twice."""
    if _has_effects(call, run) and _same_as(call, run.admitted, run):
        return Reject("Not run twice: this reply holds the same call already. Use its result.")
    return None


def needs_a_yes(call: Call, run: RunView) -> Verdict:
    """Ask a person if the policy says so, or while any call of this tool has an unknown outcome."""
    policy = run.toolbox.policy(call.tool)
    if not policy.idempotent and (unknown_rows(call, run) or _is_unknown_to_this_run(call, run)):
        if run.step.checkpointer is None:
            return Reject(f"Error: not run: the outcome is unknown, as {IN_DOUBT}. Ask the user to check.")
        return Ask(IN_DOUBT)
    if policy.needs_approval:
        return Ask(NEEDS_APPROVAL)
    return None


def unknown_rows(call: Call, run: RunView) -> list[Row]:
    """The open rows of the call's tool, from any run of the thread and with any arguments."""
    if run.step.ledger is None:
        return []
    return [row for row in run.step.ledger.unknown() if row.call["tool"] == call.tool]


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


def _was_run_again(row: Row, later: Sequence[Stored]) -> bool:
    return any(stored.get("key") == row.key and stored["outcome"] != "rejected" for stored in later)


def within_call_budget(call: Call, run: RunView) -> Verdict:
    """The run must have a call left for this one."""
    if len(run.admitted) < budgets.left(run.counters, run.agent, run.step).calls:
        return None
    return Reject("Not run: the run has used all its tool calls.", reason="tool_limit")


def _has_effects(call: Call, run: RunView) -> bool:
    policy = run.toolbox.policy(call.tool)
    return not policy.idempotent and not policy.polled


def _same_as(call: Call, others: Sequence[Call], run: RunView) -> list[Call]:
    return [other for other in others if run.toolbox.is_same_call(call.tool, call.args, other)]
