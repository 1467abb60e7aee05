"""`memory` and `threads`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import AGENT, By, Flags, Json, User, group, takes
from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.messages.labels import label
from surefoot.text.strings import message_text, one_line, whole_call_text

if TYPE_CHECKING:
    from surefoot.stores.facts import Facts

memory = group(say("help.group.memory"))
threads = group(say("help.group.threads"))
FactId = Annotated[str, typer.Option("--id", metavar="ID", help=say("help.fact_id"))]
Thread = Annotated[str, typer.Argument(help=say("help.thread_name"))]


def _facts(user: str) -> "Facts":
    from surefoot.runs.storage import existing_store
    from surefoot.stores.facts import Facts

    return Facts(existing_store("facts"), user)


@memory.command("set", help=say("help.command.memory.set"))
def set_fact(
    fact_id: FactId,
    content: Annotated[str, typer.Option(metavar="TEXT", help=say("help.fact"))],
    confirmed: Annotated[bool, typer.Option("--confirmed", help=say("help.confirmed"))] = False,
    ttl_days: Annotated[int, typer.Option(metavar="N", help=say("help.ttl_days"))] = 30,
    user: User = "default",
    json: Json = False,
) -> None:
    from surefoot.stores.facts import Facts, check_fact
    from surefoot.stores.opening import open_store

    check_fact(fact_id, content, ttl_days)
    if not confirmed and not terminal.confirm(say("runs.remember", name=fact_id, content=content)):
        raise InputError(say("runs.unconfirmed"))
    fact = Facts(open_store(), user).set(fact_id, content, ttl_days)
    terminal.show(
        asdict(fact), say("runs.remembered", name=fact.id, date=terminal.local_time(fact.expires_at)), json=json
    )


@memory.command("list", help=say("help.command.memory.list"))
def list_facts(
    expired: Annotated[bool, typer.Option("--expired", help=say("help.expired"))] = False,
    user: User = "default",
    json: Json = False,
) -> None:
    facts = _facts(user).list(expired=expired)
    rows = [[fact.id, terminal.local_time(fact.expires_at), fact.content] for fact in facts]
    nothing = say("runs.no_expired_facts") if expired else say("runs.no_facts")
    text = terminal.table([terminal.headings(say("runs.fact_columns")), *rows]) if rows else nothing
    terminal.show({"facts": [*map(asdict, facts)]}, text, json=json)


@memory.command("delete", help=say("help.command.memory.delete"))
def delete_fact(fact_id: FactId, user: User = "default", json: Json = False) -> None:
    if not _facts(user).delete(fact_id):
        raise InputError(say("runs.no_fact", name=fact_id))
    terminal.show({"deleted": fact_id}, say("runs.fact_deleted", name=fact_id), json=json)


@memory.command(help=say("help.command.memory.purge"))
def purge(user: User = "default", json: Json = False) -> None:
    count = _facts(user).purge()
    terminal.show({"purged": count}, say("runs.purged", count=count), json=json)


@threads.command("list", help=say("help.command.threads.list"))
def list_threads(json: Json = False) -> None:
    from surefoot.runs import storage

    found = storage.list_threads()
    rows = [
        [t["id"], terminal.local_time(t["updated_at"]), label("runs.status", t["status"]), one_line(t["answer"], 50)]
        for t in found
    ]
    text = terminal.table([terminal.headings(say("runs.thread_columns")), *rows]) if rows else say("runs.no_threads")
    terminal.show({"threads": found}, text, json=json)


@threads.command("show", help=say("help.command.threads.show"))
def show_thread(thread: Thread, json: Json = False) -> None:
    from langchain_core.messages import convert_to_openai_messages

    from surefoot.nodes.agent.state import summary_of
    from surefoot.runs import storage
    from surefoot.runs.receipt import effect_lines

    state = storage.read_thread(thread)
    lines: list[str] = [
        say("marks.about", subject=label("runs.role", each.type), text=message_text(each)) for each in state["messages"]
    ]
    kept = summary_of(state)
    summary = kept["text"] if kept else None
    lines += [say("runs.summary", summary=summary)] if summary else []
    effects = storage.thread_effects(thread)
    lines += effect_lines(effects, may_change=False)
    messages = convert_to_openai_messages(state["messages"])
    result = {"id": thread, "messages": messages, "summary": summary, "report": state.get("report"), "effects": effects}
    terminal.show(result, *lines, json=json)


@threads.command(
    "score", help=say("help.command.threads.score"), context_settings={"ignore_unknown_options": True}
)  # so that -1 is a bad score, not a flag
def score_thread(
    thread: Thread,
    score: Annotated[float, typer.Argument(help=say("help.score"))],
    family: Annotated[str | None, typer.Option(metavar="NAME", help=say("help.kind_of_task"))] = None,
    task: Annotated[str | None, typer.Option(metavar="ID", help=say("help.thread_task"))] = None,
    user: User = "default",
    json: Json = False,
) -> None:
    from surefoot.runs import scoring

    result = scoring.score_thread(thread, score, family, task, user)
    text = say("runs.thread_scored", **result) if family else say("runs.scored_unnamed", name=thread, score=score)
    terminal.show(result, text, json=json)


@threads.command("unknown", help=say("help.command.threads.unknown"))
def list_unknown(
    thread: Annotated[str | None, typer.Argument(help=say("help.any_thread"))] = None, json: Json = False
) -> None:
    from surefoot.runs import storage

    found = storage.list_unknown(thread)
    lines = [f"{call['thread_id']}  {call['id'][:8]}  {whole_call_text(call['tool'], call['args'])}" for call in found]
    hint = say("runs.how_to_settle")
    terminal.show({"unknown": found}, *lines, hint if found else say("runs.no_unknown_calls"), json=json)


@threads.command("waiting", help=say("help.command.threads.waiting"))
def list_waiting(json: Json = False) -> None:
    from surefoot.runs import storage

    found = storage.list_waiting()
    rows = [
        [each["thread_id"], each["user"], label("runs.waits_for", each["kind"]), each["id"][:8], _what_waits(each)]
        for each in found
    ]
    lines = [terminal.table([terminal.headings(say("runs.waiting_columns")), *rows]), say("runs.how_to_decide")]
    terminal.show({"waiting": found}, *(lines if found else [say("runs.nothing_waits")]), json=json)


def _what_waits(entry: dict[str, Any]) -> str:
    return whole_call_text(entry["tool"], entry["args"]) if "tool" in entry else one_line(str(entry["question"]))


@threads.command("settle", help=say("help.command.threads.settle"))
def settle_call(
    thread: Thread,
    call: Annotated[str, typer.Argument(metavar="ID", help=say("help.call_id"))],
    done: Annotated[bool, typer.Option("--done", help=say("help.done"))] = False,
    not_done: Annotated[bool, typer.Option("--not-done", help=say("help.not_done"))] = False,
    by: By = None,
    json: Json = False,
) -> None:
    from surefoot.runs import storage

    if done == not_done:
        raise InputError(say("runs.done_or_not"))
    storage.settle_call(storage.ledgers_holding(thread), thread, call, done=done, by=by)
    terminal.show(
        {"settled": call, "done": done},
        say("runs.settled_as_done" if done else "runs.settled_as_not_done", call=call),
        json=json,
    )


@threads.command("steer", help=say("help.command.threads.steer"))
def steer_run(
    thread: Thread,
    message: Annotated[list[str] | None, typer.Argument(help=say("help.message"))] = None,
    json: Json = False,
) -> None:
    from surefoot.runs.storage import ledgers_holding
    from surefoot.runtime.locks import is_free
    from surefoot.stores.steering import steer

    saver = ledgers_holding(thread)
    is_in_time = steer(saver, thread, terminal.question_from(message))
    if not is_in_time:
        text = say("runs.steered_late")
    else:
        text = say("runs.steered_while_paused") if is_free(saver, thread) else say("runs.steered")
    terminal.show({"id": thread, "in_time": is_in_time}, text, json=json)


@threads.command("undo", help=say("help.command.threads.undo"))
@takes({name: AGENT[name] for name in ("tools", "tool_timeout", "verbose")})
def undo_run(flags: Flags, thread: Thread, by: By = None, json: Json = False) -> None:
    from surefoot.options import Options
    from surefoot.runs.receipt import effect_lines
    from surefoot.runs.storage import threads_holding
    from surefoot.session import Session, open_agent

    stored = threads_holding(thread).options(thread) | flags
    needed = ("tools", "mcp", "trust_mcp", "limits", "tool_timeout", "user")  # no model is asked, so it needs no key
    options = Options.of({name: stored[name] for name in needed if name in stored})
    with terminal.reserved_stdout() as resources:
        agent = open_agent(options, resources)
        effects = Session(agent, thread, options.user, by).undo()
        lines = effect_lines(effects, may_change=False) or [say("rules.nothing_to_undo")]
        has_no_undo = any(effect["outcome"] == "ok" for effect in effects)
        terminal.show({"id": thread, "effects": effects}, *lines, *[say("rules.has_no_undo")] * has_no_undo, json=json)
    raise typer.Exit(1 if any(effect["outcome"] not in ("undone", "error") for effect in effects) else 0)


@threads.command("delete", help=say("help.command.threads.delete"))
def delete_thread(thread: Thread, json: Json = False) -> None:
    from surefoot.runs import storage

    storage.delete_thread(storage.threads_holding(thread), thread)
    text = say("runs.thread_deleted", thread=thread)
    terminal.show({"deleted": thread}, text, json=json)
