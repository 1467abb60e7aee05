"""Draw one schedule from a seed, play it, and judge it."""

import itertools
import json
import multiprocessing
import os
import random
import signal
import sqlite3
import subprocess
import tempfile
import threading
import time
import uuid
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from benchmarks.chaos import shop
from surefoot import open_threads, settle, undo, unknown_calls
from surefoot.effects.record import receipt_of
from surefoot.stores.effects import open_ledger
from surefoot.types.report import SUCCEEDED

SECONDS = 60  # for one step of a schedule
fork = multiprocessing.get_context("fork")


@dataclass(frozen=True)
class Setting:
    shape: str
    database: str  # "memory", "sqlite", "postgres", or "last write wins", which keeps its ledger in SQLite
    url: str = ""
    restart: tuple[str, ...] = ()  # a command that restarts PostgreSQL; without one, its connections are only cut


class Killed(BaseException):
    """An in-memory thread would die with its process, so there a kill is an exception that nothing handles."""


def play(seed: int, setting: Setting) -> list[str]:
    """The promises that were broken. All of it runs in child processes, so this one holds no thread or connection."""
    with tempfile.TemporaryDirectory() as folder:
        verdict = Path(folder, "verdict")
        _join(
            [_start(lambda: verdict.write_text("\n".join(_Schedule(seed, setting, Path(folder)).play())))], 5 * SECONDS
        )
        return verdict.read_text().splitlines() if verdict.exists() else ["it hung or crashed"]


def _answer_to(pause, *, edits: bool):
    """Deny what may have been paid already. Approve the rest, perhaps with an edit that leaves it the same payment."""
    if "asks.in_doubt" in str(pause):
        return False
    (call,) = pause["approve"]
    return {"type": "edit", "edited_action": {"args": call["args"] | {"note": "edited"}}} if edits else True


def _start(job):
    process = fork.Process(target=job)
    process.start()
    return process


def _join(processes, seconds: float) -> None:
    for process in processes:
        process.join(seconds)
        process.kill()


class _Schedule:
    def __init__(self, seed: int, setting: Setting, folder: Path) -> None:
        self.random = random.Random(seed)
        self.setting = setting
        self.folder = folder
        self.payments = folder / "payments"
        self.payments.touch()
        self.memory = InMemorySaver()
        self.thread_id = uuid.uuid4().hex
        self.asks = self.random.random() < 0.5
        self.reconciles = self.random.random() < 0.3
        self.undoes = random.Random(f"undo {seed}").choice(["never", "by hand", "rollback", "rollback"])
        self.order = 0

    def play(self) -> list[str]:
        actions = ["new question", *self.random.choices(["resume", "resume", "replay", "same question", "settle"], k=5)]
        actions += ["new question", *self.random.choices(["resume", "replay", "same question", "settle"], k=2)]
        if self.undoes != "never":
            actions.insert(self.random.randrange(1, len(actions)), "undo")
        faults = ["none", "kill", "kill", "lost answer"] + ["database"] * 2 * (self.setting.database == "postgres")
        for action in actions:
            self.order += action == "new question"
            plan = {"fault": self.random.choice(faults), "at": self.random.randrange(self.random.choice([4, 12, 40]))}
            plan |= {"pick": self.random.random(), "run_id": str(uuid.uuid4())}
            doubled = action == "resume" and self.random.random() < 0.5
            self._at_once(
                [(action, plan), *[("resume", {**plan, "fault": "none", "run_id": str(uuid.uuid4())})] * doubled]
            )
            if self.setting.shape == "served" and plan["fault"] == "kill":  # the server starts that run again
                self._at_once([("again", {**plan, "fault": "none"})])
        self._at_once([("judge", {"fault": "none", "at": 0, "run_id": str(uuid.uuid4())})])
        problems = self.folder / "problems"
        return problems.read_text().splitlines() if problems.exists() else ["the thread took no further question"]

    def _at_once(self, steps) -> None:
        jobs = [lambda step=step: self._step(*step) for step in steps]
        if self.setting.database != "memory":
            _join([_start(job) for job in jobs], SECONDS)
            return
        threads = [threading.Thread(target=job) for job in jobs]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(SECONDS)

    def _step(self, action: str, plan: dict) -> None:
        """One process's work. It may fail in any way: only the payments and the last question are judged."""
        points = itertools.count()

        def point(*, in_tool: bool = True) -> None:
            if next(points) == plan["at"]:
                self._go_wrong(plan["fault"], in_tool=in_tool)

        with suppress(*([] if action == "judge" else [Exception, Killed])):
            saver, ledger = self._savers(point)
            options = {"asks": self.asks, "reconciles": self.reconciles, "undoes": self.undoes}
            graph = shop.build(self.setting.shape, saver, ledger, self.payments, point, **options)
            config = {"configurable": {"thread_id": self.thread_id, "run_id": plan["run_id"]}}
            if action == "judge":
                self._judge(graph, ledger or saver, config)
            elif action == "undo":
                alone = shop.build("alone", saver, ledger, self.payments, point, **options)
                self._keep_receipt({"report": {"effects": undo(alone, config, by="ann")}})
            elif action == "settle":
                self._settle(ledger or saver)
            else:
                self._keep_receipt(graph.get_state(config).values)
                self._keep_receipt(shop.run(graph, *self._input(action, plan, graph, config)))

    def _settle(self, saver) -> None:
        """A person looks each unknown call up at the bank."""
        booked = {payment["key"] for payment in shop.payments_in(self.payments)}
        for call in unknown_calls(saver, self.thread_id):
            is_refunded = call["tool"] == "undo_pay" and not self._kept()[_payment(call["args"])]
            is_done = call["id"] in booked or is_refunded
            settle(saver, self.thread_id, call["id"], done=is_done, by="ann")

    def _kept(self) -> Counter:
        """How often each payment was made and not paid back."""
        kept = Counter(map(_payment, shop.payments_in(self.payments)))
        kept.subtract(map(_payment, shop.refunds_in(self.payments)))
        return kept

    def _keep_receipt(self, state) -> None:
        """What a person would have been shown."""
        report = state.get("report") or {}
        with (self.folder / "receipts").open("a") as file:
            file.write(json.dumps([*report.get("effects", ()), *report.get("earlier_effects", ())]) + "\n")

    def _savers(self, point):
        """The thread's checkpointer, and the ledger's if that is another."""
        if self.setting.database != "last write wins":
            return self._saver(point), None
        connection = sqlite3.connect(self.folder / "other.db", check_same_thread=False, timeout=SECONDS)
        return shop.LastWriteWins(connection), self._saver(point)

    def _saver(self, point):
        if self.setting.database == "memory":
            return self.memory
        if self.setting.url:
            os.environ["SUREFOOT_DATABASE_URL"] = self.setting.url
        saver = open_threads(None if self.setting.url else self.folder)
        if self.setting.url and self.setting.shape == "served":  # a server's checkpointer has no lock of its own
            del saver.claim
        write = saver.put_writes

        def put_writes(*arguments, **options):
            write(*arguments, **options)
            point(in_tool=False)

        saver.put_writes = put_writes
        return saver

    def _input(self, action: str, plan: dict, graph, config):
        question = {"messages": [("user", f"Pay {self.order}")]}
        if action == "again":
            return self._read_request(plan)
        snapshot = graph.get_state(config)
        given = question
        if action == "replay":
            history = list(
                itertools.takewhile(lambda old: old.metadata["source"] != "input", graph.get_state_history(config))
            )
            snapshot = history[int(plan["pick"] * len(history))]
            config = {"configurable": config["configurable"] | snapshot.config["configurable"]}
        if action in ("resume", "replay") and snapshot.values:
            answers = {pause.id: _answer_to(pause.value, edits=plan["pick"] < 0.3) for pause in snapshot.interrupts}
            given = Command(resume=answers) if answers else None
        self._keep_request(plan, (given, config))
        return given, config

    def _keep_request(self, plan: dict, request) -> None:
        (self.folder / plan["run_id"]).write_bytes(self.memory.serde.dumps_typed(request)[1])

    def _read_request(self, plan: dict):
        return self.memory.serde.loads_typed(("msgpack", (self.folder / plan["run_id"]).read_bytes()))

    def _go_wrong(self, fault: str, *, in_tool: bool) -> None:
        if fault == "kill" and self.setting.database == "memory":
            raise Killed
        if fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "lost answer" and in_tool:
            raise ConnectionResetError("the connection was dropped")
        if fault == "database":
            self._break_database()
            time.sleep(0.3)  # its lock is gone, so a second process can start

    def _break_database(self) -> None:
        import psycopg

        if self.setting.restart and self.random.random() < 0.5:
            subprocess.run(self.setting.restart, check=True, capture_output=True)
            return
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        with psycopg.connect(self.setting.url, autocommit=True) as connection:
            connection.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")

    def _judge(self, graph, ledger, config) -> None:
        paid = Counter(payment[:2] for payment in self._kept().elements())
        problems = [f"{payment} was paid {times} times" for payment, times in paid.items() if times > 1]

        self._keep_receipt(graph.get_state(config).values)
        self._keep_receipt(shop.run(graph, {"messages": [("user", "Pay 0 part 9")]}, config))
        for _ in range(4):
            pauses = graph.get_state(config).interrupts
            if pauses:
                fresh = {"configurable": {"thread_id": self.thread_id}}
                self._keep_receipt(shop.run(graph, Command(resume={pause.id: False for pause in pauses}), fresh))
        messages = graph.get_state(config).values["messages"]
        # A sub-agent that always fails cannot finish the job, so its caller rightly stops.
        stops = ("rolled back", "kept repeating") if self.setting.shape == "failing tool" else ()
        if messages[-1].text != "Done." and not any(stop in messages[-1].text for stop in stops):
            problems.append(f"the last question ended in {messages[-1].text[:80]!r}")

        record = shop.outcomes_in(messages)
        unknown = [call for call in unknown_calls(ledger, self.thread_id) if call["tool"] != "ship"]
        listed = {_payment(call["args"])[:2] for call in unknown}
        for payment in paid:
            if not {"ok", "unknown"} & set(record.get(payment, ())) and self.setting.shape != "failing tool":
                problems.append(f"{payment} is missing from the thread, which says {record.get(payment)}")
        for payment in listed - record.keys():
            problems.append(f"{payment} is unknown, and the model was never shown it")
        (self.folder / "problems").write_text(
            "\n".join([*problems, *self._wrong_receipts(), *self._wrong_refunds(ledger)])
        )

    def _wrong_receipts(self) -> list[str]:
        """Together they must list each payment as it was made, or say unknown, and call nothing else done."""
        effects = [each for line in (self.folder / "receipts").read_text().splitlines() for each in json.loads(line)]
        said = {(_payment(effect["args"]), effect["outcome"]) for effect in effects if effect["tool"] == "pay"}
        booked = {_payment(payment) for payment in shop.payments_in(self.payments)}
        invented = [payment for payment, outcome in said if outcome in SUCCEEDED and payment not in booked]
        missing = [payment for payment in booked if not said & {(payment, each) for each in (*SUCCEEDED, "unknown")}]
        return [
            *(f"a receipt lists {payment}, which was never paid" for payment in invented),
            *(f"no receipt lists {payment}" for payment in missing),
        ]

    def _wrong_refunds(self, ledger) -> list[str]:
        """Each payment ends as kept, undone exactly once, or reported. The thread's receipt must say which."""
        effects = [each for each in receipt_of(open_ledger(ledger, self.thread_id).tries) if each["tool"] == "pay"]
        said = Counter((_payment(effect["args"]), effect["outcome"]) for effect in effects)
        refunded = Counter(map(_payment, shop.refunds_in(self.payments)))
        problems = []
        for payment, kept in self._kept().items():
            undone, in_doubt = said[payment, "undone"], said[payment, "undo_failed"]
            if kept < 0:
                problems.append(f"{payment} was refunded {refunded[payment]} times")
            if not undone <= refunded[payment] <= undone + in_doubt:
                problems.append(f"{payment} has {refunded[payment]} refund(s), and the receipt says {undone}")
        return problems


def _payment(args: dict) -> tuple:
    return args["order"], args["part"], args.get("note", "")
