"""The ledger on checkpointers that fall short: a loss is noticed, and a fault is named. These imitate the real ones."""

import asyncio
import sqlite3
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver

from surefoot import build_agent, open_threads, settle, unknown_calls
from surefoot.effects.event_log import PAGE_SIZE, EventLog
from surefoot.effects.pages import Pages
from surefoot.effects.probe import shortcomings, warn_if_unfit
from surefoot.errors import Notice, UnwritableError
from surefoot.runtime.waiting import run_blocking
from tests.faults.test_ledger import PAYS, clerk, failing_once
from tests.helpers import FAST, ask, outcomes, question, thread, write


class Other(InMemorySaver):
    """As good as its parent, but Surefoot does not know it."""


class Expiring(InMemorySaver):
    ttl = 60


class LastWriteWins(InMemorySaver):
    def put_writes(self, config, writes, task_id, task_path=""):
        place = tuple(config["configurable"][name] for name in ("thread_id", "checkpoint_ns", "checkpoint_id"))
        self.writes[place].pop((task_id, 0), None)
        super().put_writes(config, writes, task_id, task_path)


class RefusesTheLoser(InMemorySaver):
    def put_writes(self, config, writes, task_id, task_path=""):
        place = tuple(config["configurable"][name] for name in ("thread_id", "checkpoint_ns", "checkpoint_id"))
        if (task_id, 0) in self.writes[place]:
            raise KeyError("duplicate key")
        super().put_writes(config, writes, task_id, task_path)


class DropsWrites(InMemorySaver):
    def put_writes(self, config, writes, task_id, task_path=""):
        pass


class ForgetsEarlyWrites(InMemorySaver):
    def put(self, config, checkpoint, *rest):
        self.writes.pop(
            (config["configurable"]["thread_id"], config["configurable"]["checkpoint_ns"], checkpoint["id"]), None
        )
        return super().put(config, checkpoint, *rest)


class OneNamespace(InMemorySaver):
    def put(self, config, *rest):
        return super().put(self.flat(config), *rest)

    def put_writes(self, config, *rest):
        super().put_writes(self.flat(config), *rest)

    def get_tuple(self, config):
        return super().get_tuple(self.flat(config))

    def flat(self, config):
        return {"configurable": config["configurable"] | {"checkpoint_ns": ""}}


class CannotList(InMemorySaver):
    list = BaseCheckpointSaver.list


def expire(saver, *, pages=(), positions=()):
    """As in MongoDB, a page and each of its events go by themselves."""
    for page in pages:
        saver.storage["t"].pop(f"surefoot_ledger:{page}", None)
    for position in positions:
        page, place = divmod(position, PAGE_SIZE)
        for (_, namespace, _), writes in saver.writes.items():
            if namespace == f"surefoot_ledger:{page}":
                writes.pop((f"00000000-0000-6000-8000-{place:012}", 0), None)


class Process:
    """One process's view of the log."""

    def __init__(self, saver):
        self.events = []
        self.log = EventLog(saver, "t", self.events.append)

    def write(self, *names):
        for name in names:
            run_blocking(self.log.append({"type": "note", "name": name}, blocking=True))
        return self

    def read(self):
        run_blocking(self.log.read(blocking=True))
        return self

    def expect(self, length):
        run_blocking(self.log.expect(length, blocking=True))
        return self

    @property
    def seen(self):
        return [event.get("name", "gap") for event in self.events]

    @property
    def ids(self):
        return [event["id"] for event in self.events]


def filled(saver, length):
    Process(saver).write(*range(length))
    return saver


def counted(saver, monkeypatch):
    calls = Counter()

    def counting(name, method):
        def call(*arguments, **options):
            calls[name] += 1
            return method(*arguments, **options)

        return call

    for name in ("put", "put_writes", "put_if_first", "get_tuple", "list", "delete_thread"):
        if hasattr(saver, name):
            monkeypatch.setattr(saver, name, counting(name, getattr(saver, name)))
    return calls


def found(saver):
    return [phrase.id.removeprefix("ledger.") for phrase in run_blocking(shortcomings(saver, blocking=True))]


def stock_sqlite():
    return SqliteSaver(sqlite3.connect(":memory:", check_same_thread=False))


@pytest.mark.parametrize("kind", [InMemorySaver, Other])
@pytest.mark.parametrize(
    ("pages", "positions"),
    [([0], []), ([0, 1, 2], []), ([1], []), ([1, 2], []), ([], [0]), ([], [3, 12]), ([], [6, 7]), ([1], [7])],
)
def test_a_loss_is_one_gap_and_the_rest_is_read_in_order(kind, pages, positions):
    saver = filled(kind(), 27)
    expire(saver, pages=pages, positions=positions)
    left = [n for n in range(27) if n // PAGE_SIZE not in pages and n not in positions]

    reader = Process(saver).read().read()
    assert reader.seen == [*left, "gap"]
    assert reader.log.length == 27  # it stored nothing

    writer = Process(saver).expect(27).write("new")
    assert writer.seen == [*left, "gap", "new"]
    assert reader.read().ids == writer.ids
    assert Process(saver).write("later").seen == [*left, "gap", "new", "later"]


@pytest.mark.parametrize("kind", [InMemorySaver, Other, CannotList])
@pytest.mark.parametrize("lost", [range(PAGE_SIZE), range(6, PAGE_SIZE), [2]])
def test_a_writer_that_expects_nothing_uses_no_position_twice(kind, lost):
    saver = filled(kind(), 10)
    expire(saver, pages=[0] if 0 in lost else [], positions=lost)
    writer = Process(saver).write("new")
    assert writer.seen[-4:] == [8, 9, "gap", "new"]
    assert writer.log.length == 12


@pytest.mark.parametrize("kind", [InMemorySaver, Other])
@pytest.mark.parametrize("kept", [0, 5, 8, 26])
def test_fewer_events_than_expected_are_a_gap_for_everyone(kind, kept):
    saver = filled(kind(), 27)
    expire(saver, pages=[page for page in range(4) if page * PAGE_SIZE >= kept], positions=range(kept, 27))
    first = Process(saver).expect(27)
    assert first.seen == [*range(kept), "gap"]
    assert first.log.length == 28
    assert Process(saver).expect(27).ids == first.ids
    assert Process(saver).write("new").seen == [*range(kept), "gap", "new"]


def test_events_that_outlive_their_page_are_found_before_anything_is_written():
    saver = filled(Other(), 4)
    expire(saver, pages=[0], positions=[0])
    assert Process(saver).write("new").seen == [1, 2, 3, "gap", "new"]


def test_a_further_loss_is_a_further_gap():
    saver = filled(Other(), 12)
    expire(saver, positions=[0])
    first = Process(saver).expect(12).events[-1]
    expire(saver, positions=[1])
    gaps = [event for event in Process(saver).expect(13).events if event["type"] == "gap"]
    assert [gap["lost"] for gap in gaps] == [[[0, 1]], [[0, 2]]]
    assert gaps[0]["id"] == first["id"] != gaps[1]["id"]


@pytest.mark.parametrize("length", [3, PAGE_SIZE])
def test_a_worker_that_slept_while_rows_expired_does_not_write_in_their_place(length):
    saver = Expiring()
    found(saver)
    sleeper = Process(saver).write(*range(length))
    Process(saver).write(*range(length, 26))
    expire(saver, pages=[0, 1, 2], positions=range(24))
    assert sleeper.write("woke").seen == [*range(length), 24, 25, "gap", "woke"]
    assert Process(saver).read().seen == [24, 25, "gap", "woke"]


def test_a_gap_that_cannot_be_stored_is_applied_all_the_same(monkeypatch):
    def refuse(*arguments):
        raise UnwritableError("The disk is full.")

    saver = filled(InMemorySaver(), 2)
    monkeypatch.setattr(saver, "put", refuse)
    monkeypatch.setattr(saver, "put_writes", refuse)
    process = Process(saver).expect(20)
    assert process.seen == [0, 1, "gap"]
    monkeypatch.undo()
    assert process.write("new").seen == [0, 1, "gap", "new"]
    assert Process(saver).read().ids == process.ids


@given(st.lists(st.tuples(st.integers(1, 12), st.integers(0, 30)), max_size=4))
def test_however_the_oldest_rows_expire_no_position_is_used_twice_and_all_agree(rounds):
    saver, length, expired, positions = Other(), 0, 0, []
    for count, more in rounds:
        writer = Process(saver).expect(length).write(*range(count))
        assert Process(saver).read().ids == writer.ids
        assert ("gap" in writer.seen) == (expired > 0)
        positions += [event["position"] for event in writer.events[-count:]]
        length = writer.log.length
        expired = min(expired + more, length)
        expire(saver, pages=range(-(-expired // PAGE_SIZE)), positions=range(expired))
    assert len(set(positions)) == len(positions)


def test_a_read_that_sees_a_later_event_but_not_yet_an_earlier_one_is_no_gap(monkeypatch):
    saver = filled(Other(), 3)
    whole = saver.get_tuple

    def torn(config):
        monkeypatch.setattr(saver, "get_tuple", whole)
        saved = whole(config)
        return saved._replace(pending_writes=saved.pending_writes[::2])

    monkeypatch.setattr(saver, "get_tuple", torn)
    assert Process(saver).read().seen == [0, 1, 2]


def test_a_page_that_another_process_has_only_just_started_is_no_gap():
    saver = filled(Other(), PAGE_SIZE)
    run_blocking(Pages(saver, "t").create(1, blocking=True))
    assert Process(saver).expect(PAGE_SIZE).write("new").seen == [*range(PAGE_SIZE), "new"]


def test_a_writer_that_runs_ahead_of_a_reader_makes_no_gap(monkeypatch):
    saver = filled(Other(), 3)
    listed = saver.list

    def overtaken(*arguments, **options):
        monkeypatch.setattr(saver, "list", listed)
        pages = list(listed(*arguments, **options))
        Process(saver).write(*range(3, 20))
        return pages

    monkeypatch.setattr(saver, "list", overtaken)
    assert Process(saver).read().seen == list(range(20))


def test_writers_side_by_side_agree_and_see_no_gap(database):
    def work(worker):
        saver = open_threads()
        for number in range(6):
            Process(saver).write((worker, number, 1), (worker, number, 2))
            assert "gap" not in Process(saver).read().seen

    open_threads()
    with ThreadPoolExecutor() as pool:
        list(pool.map(work, range(4)))
    seen = Process(open_threads()).read().seen
    assert len({tuple(name) for name in seen}) == len(seen) == 48


@pytest.mark.parametrize(("kind", "each"), [(open_threads, 1), (stock_sqlite, 2), (InMemorySaver, 2), (Other, 2)])
def test_an_event_costs_a_write_and_at_most_one_read(kind, each, monkeypatch):
    saver = kind()
    process = Process(saver).write("first")
    calls = counted(saver, monkeypatch)
    for number in range(2 * PAGE_SIZE):
        process.expect(process.log.length).write(number)
    assert calls.pop("put") == 2
    assert calls.total() == each * 2 * PAGE_SIZE


@pytest.mark.parametrize("kind", [LastWriteWins, RefusesTheLoser])
def test_writers_that_take_turns_lose_nothing(kind):
    saver = kind()
    found(saver)
    first, second = Process(saver), Process(saver)
    for number in range(0, 20, 2):
        first.write(number)
        second.write(number + 1)
    assert first.read().seen == second.seen == list(range(20))


def test_an_event_that_was_overwritten_is_a_gap():
    saver = LastWriteWins()
    first = Process(saver).write("mine")
    run_blocking(Pages(saver, "t").write(0, {"type": "note", "id": "theirs"}, blocking=True))
    assert first.read().seen == ["mine", "gap"]


@pytest.mark.parametrize("kind", [DropsWrites, OneNamespace])
def test_a_checkpointer_that_cannot_keep_the_log_is_an_error_and_no_endless_loop(kind):
    with pytest.raises(UnwritableError):
        filled(kind(), PAGE_SIZE + 1)


@pytest.mark.parametrize(
    ("kind", "faults"),
    [
        (Other, []),
        (CannotList, []),
        (RefusesTheLoser, []),
        (LastWriteWins, ["last_write_wins"]),
        (DropsWrites, ["not_read_back"]),
        (OneNamespace, ["mixes_namespaces"]),
        (Expiring, ["expires"]),
    ],
)
def test_a_trial_names_each_fault_and_leaves_nothing(kind, faults):
    saver = kind()
    assert found(saver) == faults
    assert not saver.storage
    assert not saver.writes
    assert len(asyncio.run(shortcomings(kind(), blocking=False))) == len(faults)


@pytest.mark.parametrize("ttl", [None, {}, {"refresh_on_read": True}, {"default_ttl": -1}])
def test_a_setting_by_which_nothing_expires_is_no_fault(ttl):
    saver = Other()
    saver.ttl_config = ttl
    assert found(saver) == []


@pytest.mark.parametrize("kind", [InMemorySaver, open_threads, stock_sqlite])
def test_a_checkpointer_that_is_known_is_not_tried(kind, monkeypatch):
    saver = kind()
    calls = counted(saver, monkeypatch)
    assert found(saver) == []
    assert not calls


def test_many_threads_make_one_trial_and_one_warning(monkeypatch):
    saver = LastWriteWins()
    calls = counted(saver, monkeypatch)
    with warnings.catch_warnings(record=True, action="always") as caught, ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: run_blocking(warn_if_unfit(saver, blocking=True)), range(8)))
    assert calls["put"] == 2
    assert [warning.category for warning in caught] == [Notice]
    assert "ledger=" in str(caught[0].message)
    assert "two workers" in str(caught[0].message)


@pytest.mark.parametrize("method", ["get_tuple", "delete_thread"])
def test_a_trial_that_fails_says_so_and_is_made_again(method, monkeypatch):
    def fail(*arguments):
        raise ConnectionError("redis://:secret@127.0.0.1")

    saver = Other()
    monkeypatch.setattr(saver, method, fail)
    [phrase] = run_blocking(shortcomings(saver, blocking=True))
    assert "ConnectionError" in phrase
    assert "secret" not in phrase
    assert not saver.storage
    monkeypatch.undo()
    assert found(saver) == []


def test_an_unknown_call_that_has_expired_does_not_run_again_until_the_gap_is_settled():
    saver, pay = Other(), failing_once(TimeoutError())
    agent = build_agent(clerk(PAYS), [pay], checkpointer=saver, limits=FAST)
    assert outcomes(ask(agent, config=thread())) == ["unknown"]
    expire(saver, pages=[0], positions=range(PAGE_SIZE))
    assert "__interrupt__" in agent.invoke(question("Try again."), thread())
    assert len(pay.keys) == 1

    [gap] = unknown_calls(saver, "t")
    assert gap["tool"] == "*"
    settle(saver, "t", gap["id"], done=True)
    assert outcomes(ask(agent, "Pay another.", thread())) == ["ok"]


def test_an_agent_warns_of_its_checkpointer_unless_the_ledger_is_kept_apart(pay):
    with pytest.warns(Notice, match="ledger="):
        ask(build_agent(clerk(PAYS), [pay], checkpointer=LastWriteWins()), config=thread())
    with warnings.catch_warnings(action="error", category=Notice):
        ask(build_agent(clerk(PAYS), [pay], checkpointer=LastWriteWins(), ledger=InMemorySaver()), config=thread())


@pytest.mark.parametrize("awaited", [False, True])
@pytest.mark.parametrize(("kind", "count"), [(ForgetsEarlyWrites, 1), (Other, 0), (LastWriteWins, 0)])
def test_a_checkpointer_that_can_lose_a_message_gets_one_warning_wherever_the_ledger_is(kind, count, awaited):
    saver = kind()
    agent = build_agent(clerk(), [], checkpointer=saver, ledger=InMemorySaver())
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(2):
            asyncio.run(agent.ainvoke(question(), thread())) if awaited else agent.invoke(question(), thread())
    assert ["can vanish" in str(each.message) for each in caught if each.category is Notice] == [True] * count
    assert set(saver.storage) == {"t"}


def test_doctor_tries_the_store_and_leaves_no_thread(database, cli):
    threads = open_threads()
    store = {"sqlite": "SQLite", "postgres": "PostgreSQL"}[database]
    assert cli("doctor", "--json").json["ledger"] == {"store": store, "fit": True, "shortcomings": []}
    assert not threads.thread_ids()


def test_doctor_makes_no_store(cli):
    assert "SQLite is fit" in cli("doctor").out
    assert not Path(".surefoot").exists()


def test_doctor_says_why_a_store_is_not_fit(cli):
    write(".surefoot/threads.db", "This is no database. " * 100)
    out = cli("doctor").out
    assert "SQLite is not fit" in out
    assert "threads.db" in out
