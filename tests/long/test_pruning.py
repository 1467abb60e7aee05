"""`surefoot prune` deletes what is old, and nothing that is still needed."""

import operator
import shutil
import threading
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import pytest
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from typing_extensions import TypedDict

from surefoot import InputError, Limits, ToolPolicy, build_agent, open_runs, open_threads, save_run, steer
from surefoot.runs.storage import read_thread, thread_effects
from surefoot.runtime.locks import locked
from surefoot.stores.threads import Threads
from surefoot.testing import ScriptedModel, call
from tests.helpers import ROOT, ask, question, restore_postgres, start, thread, wait_for

pytestmark = pytest.mark.thorough
ALL = ("prune", "--older-than", "0s")


def pay(amount: int) -> str:
    if amount == 13:
        raise ConnectionError
    return "paid " * amount


def paying(*amounts, **options):
    script = [step for amount in amounts for step in (call("pay", amount=amount), "Done.")]
    return build_agent(ScriptedModel(script), [pay], **{"checkpointer": open_threads(), **options})


def run(name, *amounts, user="default", **options):
    agent = paying(*amounts, **options)
    for _ in amounts:
        save_run(agent, agent.invoke(question(), thread(name, user_id=user)))
    return agent


def since(moment):
    return f"{(datetime.now(UTC) - moment).total_seconds():.3f}s"


def test_it_shows_first_and_deletes_only_after_a_yes(cli, database):
    run("old", 2000, 3000)
    run("anns", 1, user="Ann")
    for arguments, stdin in [((), ""), (("--yes", "--dry-run"), ""), ((), "n\n")]:
        shown = cli(*ALL, *arguments, stdin=stdin, terminal=bool(stdin)).out
        assert "Threads: 2. Saved runs: 3." in shown
        assert "thread old" in shown
        assert len(open_threads().thread_ids()) == 2

    assert cli("prune", "--older-than", "1 day", "--yes", "--json").json["threads"] == []
    assert cli(*ALL, "--json", stdin="y\n", terminal=True).json["freed_bytes"] > 50_000
    assert open_threads().thread_ids() == []
    assert open_runs().entries() == open_runs(user="Ann").entries() == []


def test_what_is_still_needed_stays(cli, database):
    run("waits", 1, policies={"pay": ToolPolicy(needs_approval=True)})
    run("unknown", 13)
    run("unread", 1)
    steer(open_threads(), "unread", "One more thing.")
    run("busy", 1)
    ask(paying(1, checkpointer=InMemorySaver(), ledger=open_threads()), config=thread("elsewhere"))
    ask(paying(1, ledger=InMemorySaver()), config=thread("apart"))
    StateGraph(MessagesState).add_node("n", lambda state: {}).add_edge(START, "n").compile(open_threads()).invoke(
        question(), thread("foreign")
    )

    with locked(open_threads(), "busy"):
        done = cli(*ALL, "--yes", "--json").json
    assert done["threads"] == []
    reasons = {"waits": "waits", "unknown": "unknown", "unread": "unread", "busy": "in_use"}
    assert done["kept"] == reasons | {"apart": "no_ledger", "foreign": "foreign"}
    assert len(thread_effects("elsewhere")) == 1
    assert {entry["thread_id"] for entry in open_runs().entries()} == {"waits", "unknown"}


def test_old_checkpoints_go_and_every_state_that_stays_is_the_same(cli, database, monkeypatch):
    agent = run("t", 1, 5000, 3, limits=Limits.long())
    early = [each for each in agent.get_state_history(thread()) if not each.next][-1].config
    moment = datetime.now(UTC)
    ask(paying(4), config=early)  # a branch from a checkpoint that goes
    head = next(each for each in agent.get_state_history(thread()) if len(each.values["messages"]) == 12).config
    ask(paying(5), config=head)
    before = {each.config["configurable"]["checkpoint_id"]: each.values for each in agent.get_state_history(thread())}
    effects = thread_effects("t")

    monkeypatch.setattr("surefoot.pruning.ages.moment_before", lambda age: moment)
    gone = cli(*ALL, "--checkpoints", "--yes", "--json").json["checkpoints"]["t"]
    after = {each.config["configurable"]["checkpoint_id"]: each.values for each in paying().get_state_history(thread())}
    assert len(after) == len(before) - gone < len(before) / 2
    assert after.items() <= before.items()
    assert thread_effects("t") == effects
    with pytest.raises(InputError, match="pruned"):
        ask(paying(6), config=early)
    assert len(open_runs().entries()) == 3

    script = [call("read_result", id=read_thread("t")["messages"][6].tool_call_id, start=24_990), "Done."]
    later = build_agent(ScriptedModel(script), [], limits=Limits.long(), checkpointer=open_threads())
    assert ask(later, config=thread())["calls"][0]["result"].startswith("paid paid \n")


def test_the_checkpoints_of_a_parent_graph(cli, database):
    def parent():
        graph = StateGraph(MessagesState).add_node("agent", paying(1, checkpointer=None))
        return graph.add_edge(START, "agent").compile(open_threads())

    for _ in range(2):
        before = parent().invoke(question(), thread())
    cli(*ALL, "--checkpoints", "--yes")
    assert parent().get_state(thread()).values == before
    assert open_threads().sql("SELECT count(*) FROM checkpoints WHERE checkpoint_ns NOT LIKE ?", "surefoot%") == [1]
    assert len(parent().invoke(question(), thread())["messages"]) == 12


def test_a_delta_channel_of_the_users_is_not_emptied(cli):
    class State(TypedDict):
        notes: Annotated[list, DeltaChannel(lambda old, writes: list(map(operator.itemgetter(0), writes)) + old)]

    agent = paying(1, state_schema=State)
    agent.invoke(question() | {"notes": ["mine"]}, thread())
    assert cli(*ALL, "--checkpoints", "--yes", "--json").json["kept"] == {"t": "own_lists"}
    assert agent.get_state(thread()).values["notes"] == ["mine"]


def test_a_prune_that_dies_before_it_deletes_has_changed_no_state(cli, database, monkeypatch):
    run("t", 1, 2)
    before = read_thread("t")
    with monkeypatch.context() as patch:
        patch.setattr(Threads, "_after_deleting", lambda *given: [("DELETE FROM no_such_table", [[]])])
        patch.setattr(type(open_threads()), "_after_deleting", Threads._after_deleting)
        cli(*ALL, "--checkpoints", "--yes", status=2)
    assert len(list(paying().get_state_history(thread()))) > 10
    assert read_thread("t") == before
    cli(*ALL, "--checkpoints", "--yes")
    assert len(list(paying().get_state_history(thread()))) == 1
    assert read_thread("t") == before


@pytest.mark.parametrize("sample", ["1", "2"])
def test_the_threads_of_earlier_releases(cli, database, sample, monkeypatch):
    folder = ROOT / "tests/formats" / sample
    if database == "sqlite":
        shutil.copytree(folder, ".surefoot")
    else:
        restore_postgres(folder / "postgres.sql.gz")
    before = {name: read_thread(name) for name in open_threads().thread_ids()}
    assert cli(*ALL, "--yes", "--json").json["kept"] == dict.fromkeys(before, "waits")
    monkeypatch.setattr("surefoot.pruning.plan.why_it_stays", lambda *given: None)
    assert cli(*ALL, "--checkpoints", "--yes", "--json").json["checkpoints"]
    assert {name: read_thread(name) for name in before} == before


@pytest.mark.parametrize("age", ["90", "3m", "-1d", "d", "1e9d", "999y", "90d; rm"])
def test_an_unclear_age_is_refused(cli, age):
    assert "such as 90d" in cli.refuses("prune", f"--older-than={age}")


def test_where_there_is_nothing_it_creates_nothing(cli):
    assert "Nothing from before" in cli("prune", "--older-than", "90D", "--yes").out
    assert not Path(".surefoot").exists()


def test_beside_live_runs_and_killed_at_any_moment(database):
    for number in range(12):
        run(f"old {number}", *range(100, 104))
    before = read_thread("old 0")["messages"]
    done, reports = threading.Event(), []

    def work():
        while not done.is_set():
            reports.append(ask(paying(1), config=thread("live")))
            time.sleep(0.02)

    def count():
        return open_threads().sql("SELECT count(*) FROM checkpoints WHERE thread_id LIKE ?", "old%")[0]

    worker = threading.Thread(target=work)
    worker.start()
    try:
        for _ in range(3):
            process, was = start(*ALL, "--checkpoints", "--yes"), count()
            wait_for(lambda: count() < was or process.poll() is not None)  # noqa: B023
            process.kill()
            process.communicate()
            assert {len(read_thread(f"old {number}")["messages"]) for number in range(12)} == {16}
        assert start(*ALL, "--checkpoints", "--yes").wait() == 0
        assert worker.is_alive()
    finally:
        done.set()
        worker.join()
    assert read_thread("old 0")["messages"] == before
    assert len(read_thread("live")["messages"]) == 4 * len(reports) == 4 * len(thread_effects("live"))
