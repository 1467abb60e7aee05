"""merge: once every run is extracted, join the evidence with that in the folder, and group it into candidates."""

from collections import defaultdict
from typing import Any

from langgraph.types import Command

from surefoot.messages import say
from surefoot.nodes.distill.candidates import candidates
from surefoot.nodes.distill.extract import next_wave
from surefoot.nodes.distill.state import Distiller, DistillState
from surefoot.nodes.step import Step
from surefoot.stores.experience.evidence import Evidence, identity


async def merge(state: DistillState, distiller: Distiller, step: Step) -> Command[Any]:
    done = state["extractions"]
    if not any(each.get("fatal") for each in done.values()) and (wave := next_wave(state["runs"], done, step)):
        await step.wait.sleep(max(each.get("wait", 0) for each in done.values()))
        return step.go("extract", f"{len(wave)} more run(s)", sends=wave)
    update = await step.wait.call(None, lambda: _merged(state, distiller))
    update["failed"] = {each["evidence"]["id"]: each["failure"] for each in done.values() if "failure" in each}
    update["failed"] |= {run["id"]: say("experience.not_tried") for run in state["runs"][len(done) :]}
    return step.go("vet", f"{sum(map(len, update['candidates'].values()))} candidate(s)", update)


def _merged(state: DistillState, distiller: Distiller) -> dict[str, Any]:
    new = defaultdict(list, {family: list(runs) for family, runs in state.get("regrouped", {}).items()})
    for _, extraction in sorted(state["extractions"].items()):
        new[extraction["family"]].append(extraction["evidence"])
    folder = distiller.folder
    named = {identity(run): family for family, runs in new.items() for run in runs if "grouped" not in run}
    for family in folder.grouped_families(named) if folder else ():
        new.setdefault(family, [])
    stamp = folder.stamp(new) if folder else []
    stored: dict[str, Any] = {
        family: folder.stored(family) if folder else {"evidence": [], "document": None} for family in new
    }
    verify = state.get("verify", False)
    evidence = {family: joined(stored[family]["evidence"], runs, verify=verify) for family, runs in new.items()}
    for family, runs in evidence.items():  # a run that was grouped moves to the family that a person names for it
        runs[:] = [run for run in runs if "grouped" not in run or named.get(identity(run), family) == family]
    return {
        "stamp": stamp,
        "before": {family: each["document"] for family, each in stored.items()},
        "evidence": evidence,
        "candidates": {name: candidates(name, runs) for name, runs in evidence.items()},
    }


def joined(old: list[Evidence], new: list[Evidence], *, verify: bool) -> list[Evidence]:
    """A run that is known keeps its date and its round: giving it again verifies nothing."""
    runs, latest = {run["id"]: run for run in old}, max((run["round"] for run in old), default=0)
    for run in new:
        if known := runs.get(run["id"]):
            runs[run["id"]] = {**known, **run, "date": known["date"], "round": known["round"]}
            if "grouped" not in known or "grouped" not in run:  # a person has named this family for it
                runs[run["id"]].pop("grouped", None)
        else:
            runs[run["id"]] = {**run, "round": latest + bool(verify and old)}
    return [runs[run_id] for run_id in sorted(runs)]
