"""`memory` and `threads`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import Json, User, group
from surefoot.errors import InputError
from surefoot.text.strings import message_text, one_line, whole_call_text

if TYPE_CHECKING:
    from surefoot.stores.facts import Facts

memory = group("The facts that the agent remembers about you.")
threads = group("Stored conversations.")
FactId = Annotated[str, typer.Option("--id", metavar="ID", help="The fact's name.")]
Thread = Annotated[str, typer.Argument(help="The thread's name.")]


def _facts(user: str) -> "Facts":
    from surefoot.runs.storage import existing_store
    from surefoot.stores.facts import Facts

    return Facts(existing_store("facts"), user)


@memory.command("set")
def set_fact(
    fact_id: FactId,
    content: Annotated[str, typer.Option(metavar="TEXT", help="The fact.")],
    confirmed: Annotated[bool, typer.Option("--confirmed", help="Say yes without being asked.")] = False,
    ttl_days: Annotated[int, typer.Option(metavar="N", help="Days until it expires, from 1 to 365.")] = 30,
    user: User = "default",
    json: Json = False,
) -> None:
    """Remember a fact, or replace the one with this id."""
    from surefoot.stores.facts import Facts, check_fact
    from surefoot.stores.opening import open_store

    check_fact(fact_id, content, ttl_days)
    if not confirmed and not (terminal.is_interactive() and terminal.confirm(f"Remember {fact_id}: {content}?")):
        raise InputError("Nothing was saved, as a fact needs your yes. Add --confirmed to give it.")
    fact = Facts(open_store(), user).set(fact_id, content, ttl_days)
    terminal.show(asdict(fact), f"Remembered {fact.id} until {terminal.local_time(fact.expires_at)}.", json=json)


@memory.command("list")
def list_facts(
    expired: Annotated[bool, typer.Option("--expired", help="Show the expired ones instead.")] = False,
    user: User = "default",
    json: Json = False,
) -> None:
    """Show the facts."""
    facts = _facts(user).list(expired=expired)
    rows = [[fact.id, terminal.local_time(fact.expires_at), fact.content] for fact in facts]
    nothing = "No expired facts." if expired else "No facts."
    text = terminal.table([["id", "expires", "content"], *rows]) if rows else nothing
    terminal.show({"facts": [*map(asdict, facts)]}, text, json=json)


@memory.command("delete")
def delete_fact(fact_id: FactId, user: User = "default", json: Json = False) -> None:
    """Delete a fact. Threads and saved runs that mention it stay."""
    if not _facts(user).delete(fact_id):
        raise InputError(f"There is no fact {fact_id!r}. See `surefoot memory list`.")
    terminal.show({"deleted": fact_id}, f"Deleted {fact_id}.", json=json)


@memory.command()
def purge(user: User = "default", json: Json = False) -> None:
    """Remove the expired facts."""
    count = _facts(user).purge()
    terminal.show({"purged": count}, f"Removed {count} expired fact(s).", json=json)


@threads.command("list")
def list_threads(json: Json = False) -> None:
    """Show the threads, the newest first."""
    from surefoot.runs import storage

    found = storage.list_threads()
    rows = [[t["id"], terminal.local_time(t["updated_at"]), t["status"], one_line(t["answer"], 50)] for t in found]
    text = terminal.table([["thread", "updated", "status", "last answer"], *rows]) if rows else "No threads."
    terminal.show({"threads": found}, text, json=json)


@threads.command("show")
def show_thread(thread: Thread, json: Json = False) -> None:
    """Show a thread's whole history."""
    from langchain_core.messages import convert_to_openai_messages

    from surefoot.nodes.agent.state import summary_of
    from surefoot.runs import storage

    state, lines = storage.read_thread(thread), []
    for message in state["messages"]:
        lines.append(f"{message.type}: {message_text(message)}")
    kept = summary_of(state)
    summary = kept["text"] if kept else None
    lines += [f"\nSummary of the older messages: {summary}"] if summary else []
    messages = convert_to_openai_messages(state["messages"])
    result = {"id": thread, "messages": messages, "summary": summary, "report": state.get("report")}
    terminal.show(result, "\n".join(lines), json=json)


@threads.command("score", context_settings={"ignore_unknown_options": True})  # so that -1 is a bad score, not a flag
def score_thread(
    thread: Thread,
    score: Annotated[float, typer.Argument(help="From 0 to 1, by a person or an outside verifier.")],
    family: Annotated[str, typer.Option(metavar="NAME", help="The kind of task.")],
    task: Annotated[str | None, typer.Option(metavar="ID", help="The task. Default: what the user said.")] = None,
    user: User = "default",
    json: Json = False,
) -> None:
    """Score a whole conversation, as it stands now. `runs export` then gives it as one run."""
    from surefoot.runs import scoring

    result = scoring.score_thread(thread, score, family, task, user)
    terminal.show(result, "Thread {thread_id} has the score {score:g} in {task_family}.".format(**result), json=json)


@threads.command("unknown")
def list_unknown(
    thread: Annotated[str | None, typer.Argument(help="The thread's name. Without one, all threads.")] = None,
    json: Json = False,
) -> None:
    """Show the calls that may or may not have taken effect. Until settled, their tools need a yes on that thread."""
    from surefoot.runs import storage

    found = storage.list_unknown(thread)
    lines = [f"{call['thread_id']}  {call['id'][:8]}  {whole_call_text(call['tool'], call['args'])}" for call in found]
    hint = "Check each one. Then: surefoot threads settle THREAD ID --done, or --not-done"
    terminal.show({"unknown": found}, "\n".join([*lines, hint]) if found else "No unknown calls.", json=json)


@threads.command("settle")
def settle_call(
    thread: Thread,
    call: Annotated[str, typer.Argument(metavar="ID", help="The call's id, from `threads unknown`.")],
    done: Annotated[bool, typer.Option("--done", help="It took effect.")] = False,
    not_done: Annotated[bool, typer.Option("--not-done", help="It did not.")] = False,
    json: Json = False,
) -> None:
    """Record whether an unknown call took effect."""
    from surefoot.runs import storage

    if done == not_done:
        raise InputError("Say what you found: give one of --done and --not-done.")
    storage.settle_call(thread, call, done=done)
    terminal.show({"settled": call, "done": done}, f"Settled {call} as {'done' if done else 'not done'}.", json=json)


@threads.command("delete")
def delete_thread(thread: Thread, json: Json = False) -> None:
    """Delete a thread and its ledger. Its saved runs stay."""
    from surefoot.runs import storage

    storage.delete_thread(thread)
    text = f"Deleted {thread}. To erase its saved runs too: surefoot runs delete --thread {thread}"
    terminal.show({"deleted": thread}, text, json=json)
