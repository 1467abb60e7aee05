"""For a person: reverse what a run has changed."""

from langchain_core.runnables import RunnableConfig

from surefoot.effects.ledger import Ledger, Row, message_of
from surefoot.effects.ownership import Owner
from surefoot.effects.record import call_of, receipt_of
from surefoot.errors import InputError
from surefoot.graphs.compiled import AgentGraph
from surefoot.messages import say
from surefoot.runtime.invocation import Invocation
from surefoot.runtime.locks import locked
from surefoot.runtime.waiting import Waiter, run_blocking
from surefoot.stores.effects import open_ledger
from surefoot.tools.undoing import reverse, undo_for
from surefoot.types.decisions import checked_person
from surefoot.types.report import Effect, Signature, signature


def undo(agent: AgentGraph, config: RunnableConfig, *, by: str | None = None, run: str | None = None) -> list[Effect]:
    """Reverse the thread's last run that changed something. Returns that run's effects, as they stand afterwards.

    Doing it twice reverses nothing more. The model learns of it with the next question.

    Args:
        agent: What `build_agent` gave, with the thread's checkpointer. Its policies say how each call is undone.
        config: Names the thread.
        by: Who asks for it. The receipt names them, with the time.
        run: The id of the message that the run started from. If a later run has changed something, that is an error.
    """
    if not isinstance(agent, AgentGraph) or not isinstance(config, dict):
        raise InputError(say("rules.undo_needs_a_thread"))
    thread_id = Invocation(agent, config).thread_id
    if thread_id is None:
        raise InputError(say("rules.undo_needs_a_thread"))
    decided = signature(None if by is None else checked_person(by))
    with locked(agent.checkpointer, thread_id):
        ledger = open_ledger(agent.ledger or agent.checkpointer, thread_id)
        rows = last_changes(ledger)
        if run is not None and run not in {message_of(row.run) for row in rows}:
            raise InputError(say("rules.not_the_last_run"))
        run_blocking(_reverse_all(still_to_undo(rows, agent), agent, ledger, decided))
    return receipt_of(rows)


def last_changes(ledger: Ledger) -> list[Row]:
    """The tries of the last run in which one succeeded, or may have."""
    runs = [message_of(row.run) for row in ledger.tries if row.outcome in ("ok", "unknown")]
    return [row for row in ledger.tries if message_of(row.run) in runs[-1:]]


def still_to_undo(rows: list[Row], agent: AgentGraph) -> list[Row]:
    """An undo is tried again only if it is known that nothing came of it."""
    undoable = [row for row in rows if row.outcome == "ok" and row.tool in agent.parts.toolbox.undoable]
    return [row for row in undoable if row.undo is None or row.undo.may_start_again]


async def _reverse_all(rows: list[Row], agent: AgentGraph, ledger: Ledger, decided: Signature) -> None:
    if not rows:
        return
    owner, parts = await Owner.for_a_person(ledger), agent.parts
    for row in reversed(rows):
        call, tool = call_of(row), parts.toolbox.undoable[row.tool]
        await reverse(call, undo_for(call, row.run, decided), tool, parts.limits, owner, Waiter(blocking=True))
