"""LangGraph's own savers for MongoDB and Redis, against servers. The manual's table of checkpointers rests on this."""

import asyncio
import os
import threading
import uuid
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest

from surefoot import InputError, ToolPolicy, build_agent, open_threads, settle, unknown_calls
from surefoot.effects.event_log import EventLog
from surefoot.effects.probe import shortcomings
from surefoot.errors import Notice
from surefoot.runtime.waiting import SideLoop, run_blocking
from surefoot.testing import call
from tests.faults.test_ledger import PAYS, clerk
from tests.helpers import FAST, outcomes, question, thread, wait_for

pytestmark = [pytest.mark.savers, pytest.mark.filterwarnings("ignore::surefoot.errors.Notice")]
HOUR = 3600


def address(setting):
    return os.environ.get(setting) or pytest.skip(f"{setting} names no server")


class Database:
    """A database of its own for each test, and a way to run a graph on it."""

    def __init__(self, awaited, resources):
        self.awaited = awaited
        self.resources = resources
        self.name = f"test_{uuid.uuid4().hex}"
        self.loop = SideLoop()  # an async client belongs to one loop
        resources.callback(self.loop.stop)

    def wait(self, coroutine):
        return self.loop.submit(coroutine).result()

    def run(self, agent, given):
        if self.awaited:
            return self.wait(agent.ainvoke(given, thread()))
        return agent.invoke(given, thread())


class MongoDB(Database):
    def __init__(self, *arguments):
        from pymongo import MongoClient

        super().__init__(*arguments)
        self.client = self.resources.enter_context(MongoClient(address("TEST_MONGODB_URL")))
        self.resources.callback(self.client.drop_database, self.name)

    def saver(self, ttl=None):
        from langgraph.checkpoint.mongodb import MongoDBSaver

        return MongoDBSaver(self.client, self.name, ttl=ttl)

    def rows(self, namespace=""):
        collections = [self.client[self.name][name] for name in ("checkpoints", "checkpoint_writes")]
        query = {"checkpoint_ns": {"$regex": f"^{namespace}"}}
        return [(collection, row["_id"]) for collection in collections for row in collection.find(query)]

    def expire(self, rows):
        """Make the rows old, and wait until the server has deleted them."""
        for collection, row in rows:
            collection.update_one({"_id": row}, {"$set": {"created_at": datetime.now(UTC) - timedelta(days=1)}})
        wait_for(lambda: not any(collection.find_one(row) for collection, row in rows), seconds=130)


class Redis(Database):
    def __init__(self, *arguments):
        import redis

        from tests.redis_modules import with_modules

        super().__init__(*arguments)
        self.client = self.resources.enter_context(redis.Redis.from_url(address("TEST_REDIS_URL")))
        self.url = self.resources.enter_context(with_modules(address("TEST_REDIS_URL")))
        self.before = set(self.client.keys())
        self.resources.callback(lambda: [self.client.delete(key) for key in self.rows()])

    def saver(self, ttl=None, *, in_order=True):
        """`RedisSaver` loses a write that overtakes its checkpoint. Outside the test of that, the write waits."""
        from langgraph.checkpoint.redis import AsyncRedisSaver, RedisSaver

        class InOrder(RedisSaver):
            def put_writes(self, config, writes, task_id, task_path=""):
                if not config["configurable"].get("checkpoint_ns"):
                    wait_for(lambda: self.get_tuple(config))
                super().put_writes(config, writes, task_id, task_path)

        setting = ttl and {"default_ttl": ttl / 60}

        async def made():
            saver = AsyncRedisSaver(self.url, ttl=setting)
            await saver.asetup()
            return saver

        if self.awaited:
            return self.wait(made())
        saver = (InOrder if in_order else RedisSaver)(self.url, ttl=setting)
        saver.setup()
        return saver

    def rows(self, namespace=""):
        return [key for key in self.client.keys(f"*{namespace}*") if key not in self.before]

    def expire(self, rows):
        for key in rows:
            assert self.client.ttl(key) > 0
            self.client.pexpire(key, 1)
        wait_for(lambda: not self.client.exists(*rows))


@pytest.fixture(params=[MongoDB, Redis])
def kind(request):
    return request.param


@pytest.fixture(params=["sync", "async"])
def db(request, kind):
    with ExitStack() as resources:
        yield kind(request.param == "async", resources)


@pytest.fixture(params=["in the saver", "apart"])
def ledger(request):
    return open_threads() if request.param == "apart" else None


def worker(saver, tool, ledger=None):
    return build_agent(clerk(PAYS), [tool], checkpointer=saver, ledger=ledger, limits=FAST)


def flaky():
    """The first payment is made, but its reply is lost."""

    def pay(amount: int) -> str:
        pay.ran.append(amount)
        if len(pay.ran) == 1:
            raise TimeoutError
        return "paid"

    pay.ran = []
    return pay


@pytest.mark.parametrize("ttl", [None, HOUR])
def test_the_trial_finds_each_savers_faults_and_leaves_nothing(db, ttl):
    found = db.wait(shortcomings(db.saver(ttl), blocking=not db.awaited))
    expected = ["ledger.last_write_wins"] * isinstance(db, Redis) + ["ledger.expires"] * bool(ttl)
    assert [phrase.id for phrase in found] == expected
    assert not db.rows()


@pytest.mark.parametrize("ttl", [None, HOUR])
def test_each_question_pays_once_and_only_an_unfit_ledger_gets_a_warning(db, ttl, ledger, pay):
    saver = db.saver(ttl)
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(3):
            state = db.run(worker(saver, pay, ledger), question())
            assert outcomes(state["report"]) == ["ok"]
    assert [message.type for message in state["messages"]] == ["human", "ai", "tool", "ai"] * 3
    assert pay.ran == [1, 1, 1]
    assert unknown_calls(ledger or saver, "t") == []
    notices = [str(warning.message) for warning in caught if warning.category is Notice]
    is_unfit = ledger is None and (isinstance(db, Redis) or ttl is not None)
    loses_messages = isinstance(db, Redis) and not db.awaited
    assert ["ledger=" in notice for notice in notices] == [False] * loses_messages + [True] * is_unfit


@pytest.mark.parametrize("kind", [Redis])
def test_only_the_sync_redis_saver_loses_a_question_that_overtakes_its_checkpoint_and_it_gets_a_warning(db, pay):
    saver = db.saver(in_order=False)
    put, aput = saver.put, saver.aput

    def wait_for_its_writes(checkpoint, metadata):
        if metadata["source"] == "input":
            wait_for(lambda: db.rows(f"write_keys*{checkpoint['id']}"))

    def late(config, checkpoint, metadata, versions):
        wait_for_its_writes(checkpoint, metadata)
        return put(config, checkpoint, metadata, versions)

    async def alate(config, checkpoint, metadata, versions):
        await asyncio.to_thread(wait_for_its_writes, checkpoint, metadata)
        return await aput(config, checkpoint, metadata, versions)

    saver.put, saver.aput = late, alate
    agent = worker(saver, pay, open_threads())
    with warnings.catch_warnings(record=True, action="always") as caught:
        db.run(agent, question("First."))
        state = db.run(agent, question("Second."))
    asked = [message.text for message in state["messages"] if message.type == "human"]
    assert asked == (["First.", "Second."] if db.awaited else ["Second."])
    assert sum("can vanish" in str(warning.message) for warning in caught) == (not db.awaited)


def test_a_second_worker_that_resumes_a_live_run_does_not_pay_again(db, ledger):
    paying, resumed = threading.Event(), threading.Event()
    paid = []

    def pay(amount: int) -> str:
        paid.append(amount)
        paying.set()
        resumed.wait(30)
        return "paid"

    first, second = [worker(db.saver(), pay, ledger) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(db.run, first, question())]
        assert paying.wait(30)
        wait_for(lambda: second.get_state(thread()).next == ("act",))
        runs.append(pool.submit(db.run, second, None))
        wait_for(lambda: owners(ledger or second.checkpointer) == 2)
        resumed.set()
    assert outcomes(runs[1].result()["report"]) == ["ok"]
    assert paid == [1]


def test_a_worker_whose_run_was_taken_over_does_not_pay_too(db, ledger, pay):
    looking, taken = threading.Event(), threading.Event()

    def look() -> str:
        if not looking.is_set():
            looking.set()
            taken.wait(30)
        return "seen"

    options = {"policies": {"look": ToolPolicy(idempotent=True)}, "ledger": ledger}
    first, second = [
        build_agent(clerk(call("look"), PAYS), [look, pay], checkpointer=db.saver(), **options) for _ in range(2)
    ]
    with ThreadPoolExecutor() as pool:
        stale = pool.submit(db.run, first, question())
        assert looking.wait(30)
        wait_for(lambda: second.get_state(thread()).next == ("act",))
        db.run(second, None)
        taken.set()
        with pytest.raises(InputError, match="taken it over"):
            stale.result()
    assert pay.ran == [1]


@pytest.mark.parametrize("kind", [MongoDB])
def test_of_two_writers_at_the_same_moment_mongodb_keeps_both(db):
    saver, together = db.saver(), threading.Barrier(2, timeout=30)

    def work(name):
        seen = []
        log = EventLog(saver, "t", lambda event: seen.append(event["id"]))
        for _ in range(30):
            together.wait()
            asyncio.run(log.append({"type": name}, blocking=not db.awaited))
        together.wait()
        run_blocking(log.read(blocking=True))
        return seen

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(work, ["first", "second"])
    assert first == second
    assert len(first) == 60


@pytest.mark.parametrize("lost", ["the first page", "the whole ledger"])
def test_after_rows_have_expired_a_payment_needs_a_yes_until_the_gap_is_settled(db, lost):
    saver, pay = db.saver(HOUR), flaky()
    db.run(worker(saver, pay), question())
    for _ in range(8):
        db.run(build_agent(clerk(), [pay], checkpointer=saver), question("Hello."))
    assert [each["tool"] for each in unknown_calls(saver, "t")] == ["pay"]

    db.expire(db.rows("surefoot_ledger:0" if lost == "the first page" else "surefoot_ledger"))
    assert "__interrupt__" in db.run(worker(saver, pay), question("Try again."))
    assert pay.ran == [1]

    [gap] = unknown_calls(saver, "t")
    assert gap["tool"] == "*"
    settle(saver, "t", gap["id"], done=True)
    assert outcomes(db.run(worker(saver, pay), question("Pay another."))["report"]) == ["ok"]


def test_the_first_turn_expires_from_the_conversation_but_a_ledger_apart_remembers_its_call(db, ledger):
    saver, pay = db.saver(HOUR), flaky()
    db.run(worker(saver, pay, ledger), question("First."))
    first_turn = [row for row in db.rows() if "checkpoint_latest" not in str(row)]  # each turn renews that key
    db.run(build_agent(clerk(), [pay], checkpointer=saver, ledger=ledger), question("Second."))
    db.expire(first_turn)
    state = db.run(worker(saver, pay, ledger), question("Third."))
    assert [message.text for message in state["messages"] if message.type == "human"] == ["Second.", "Third."]
    assert "__interrupt__" in state
    assert pay.ran == [1]
    assert [each["tool"] for each in unknown_calls(ledger or saver, "t")] == ["pay" if ledger else "*"]


def test_a_thread_that_has_expired_whole_is_a_new_one_unless_its_ledger_is_apart(db, ledger):
    saver, pay = db.saver(HOUR), flaky()
    db.run(worker(saver, pay, ledger), question())
    db.expire(db.rows())
    db.run(worker(saver, pay, ledger), question("Try again."))
    assert pay.ran == ([1] if ledger else [1, 1])


def owners(saver):
    """How often the run was taken up."""
    events = []
    run_blocking(EventLog(saver, "t", events.append).read(blocking=True))
    return sum(event["type"] == "own" for event in events)
