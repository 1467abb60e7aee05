"""Work out what a prune would delete, and then delete it. Each thread goes in one transaction, or not at all."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import Any

from langgraph.store.base import BaseStore, PutOp

from surefoot.messages import say
from surefoot.pruning.checkpoints import Cut, cut_of, has_foreign_lists, make_whole
from surefoot.pruning.threads import delete_if_old, is_older, latest_checkpoint, why_it_stays
from surefoot.runtime.locks import is_free
from surefoot.stores.items import EVERYTHING
from surefoot.stores.threads import Threads

RUNS_AT_ONCE = 200
Progress = Callable[[str, int, int], None]


@dataclass
class Plan:
    """What would be deleted. After `carry_out`, what was."""

    moment: datetime
    threads: list[str] = field(default_factory=list)
    cuts: list[Cut] = field(default_factory=list)
    runs: list[tuple[tuple[str, ...], dict[str, Any]]] = field(default_factory=list)  # each one's namespace and entry
    staying: dict[str, str] = field(default_factory=dict)  # the old threads that are left alone, and why

    def as_json(self) -> dict[str, Any]:
        return {
            "before": self.moment.isoformat(timespec="seconds"),
            "threads": self.threads,
            "runs": [entry["id"] for _, entry in self.runs],
            "checkpoints": {cut.thread_id: len(cut.old) for cut in self.cuts},
            "kept": self.staying,
        }


def plan_for_threads(threads: Threads | None, store: BaseStore, moment: datetime, progress: Progress) -> Plan:
    """The threads that nobody has used since that moment, and the runs from before it, of all users."""
    plan, needed = Plan(moment), set()
    for thread_id in _each_thread(threads, progress):
        assert threads is not None
        is_old = is_older(latest_checkpoint(threads, thread_id), moment)
        why = why_it_stays(threads, thread_id, moment)
        if why in ("waits", "unknown"):  # whoever decides there needs its runs
            needed.add(thread_id)
        if is_old and why:
            plan.staying[thread_id] = why
        elif is_old:
            plan.threads.append(thread_id)
    for namespace in store.list_namespaces(prefix=("surefoot", "*", "runs"), limit=EVERYTHING):
        entries = [item.value for item in store.search(namespace, limit=EVERYTHING)]
        old = [entry for entry in entries if datetime.fromisoformat(entry["saved_at"]) < moment]
        plan.runs += [(namespace, entry) for entry in old if entry["thread_id"] not in needed]
    return plan


def plan_for_checkpoints(threads: Threads | None, moment: datetime, progress: Progress) -> Plan:
    """Every thread stays, and loses only its checkpoints from before that moment."""
    plan = Plan(moment)
    for thread_id in _each_thread(threads, progress):
        assert threads is not None
        cut = cut_of(threads, thread_id, moment)
        if not cut.old:
            continue
        why = why_it_stays(threads, thread_id) or ("own_lists" if has_foreign_lists(threads, cut) else None)
        if why:
            plan.staying[thread_id] = why
        else:
            plan.cuts.append(cut)
    return plan


def carry_out(plan: Plan, threads: Threads | None, store: BaseStore, progress: Progress) -> Plan:
    """Gives what was really deleted: a thread that has come into use meanwhile stays."""
    done = Plan(plan.moment, staying=dict(plan.staying))
    if threads:
        _delete_threads(plan, done, threads, progress)
        _delete_checkpoints(plan, done, threads, progress)
    done.runs = [run for run in plan.runs if done.staying.get(run[1]["thread_id"]) not in ("waits", "unknown")]
    runs = iter(done.runs)
    while batch := list(islice(runs, RUNS_AT_ONCE)):
        places = [((*space[:-1], kind), entry["id"]) for space, entry in batch for kind in ("bodies", "runs")]
        store.batch([PutOp(space, key, None) for space, key in places])
    return done


def _delete_threads(plan: Plan, done: Plan, threads: Threads, progress: Progress) -> None:
    for number, thread_id in enumerate(plan.threads):
        progress(say("pruning.deleting"), number, len(plan.threads))
        why = delete_if_old(threads, thread_id, plan.moment)
        if why:
            done.staying[thread_id] = why
        else:
            done.threads.append(thread_id)


def _delete_checkpoints(plan: Plan, done: Plan, threads: Threads, progress: Progress) -> None:
    """A run that starts once the lists are whole reads no older checkpoint. One that started before might."""
    for number, planned in enumerate(plan.cuts):
        progress(say("pruning.deleting"), number, len(plan.cuts))
        cut = cut_of(threads, planned.thread_id, plan.moment)  # a run may have added a branch meanwhile
        if has_foreign_lists(threads, cut) or not make_whole(threads, cut):
            done.staying[cut.thread_id] = "own_lists"
        elif not is_free(threads, cut.thread_id):
            done.staying[cut.thread_id] = "in_use"
        else:
            threads.delete_checkpoints(cut.thread_id, cut.old, cut.first)
            done.cuts.append(cut)


def _each_thread(threads: Threads | None, progress: Progress) -> Iterator[str]:
    ids = sorted(threads.thread_ids()) if threads else []
    for number, thread_id in enumerate(ids):
        progress(say("pruning.looking"), number, len(ids))
        yield thread_id
