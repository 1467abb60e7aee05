"""write: put the documents and their evidence into the folder, each file whole or not at all."""

from typing import Any

from langgraph.constants import END
from langgraph.types import Command

from surefoot.nodes.distill.state import Distiller, DistillState
from surefoot.nodes.step import Step
from surefoot.stores.experience.folder import ExperienceFolder


async def write(state: DistillState, distiller: Distiller, step: Step) -> Command[Any]:
    if (folder := distiller.folder) is None:
        return step.go(END, "no folder was named, so nothing is written")
    if not await step.wait.call(None, lambda: _written(state, folder)):
        return step.go("merge", "another process has changed the folder")
    documents = [{**each, "path": str(folder.path_of(each))} for each in state["documents"]]
    return step.go(END, f"{len(documents)} document(s) written", {"documents": documents})


def _written(state: DistillState, folder: ExperienceFolder) -> bool:
    with folder.writing():
        if folder.stamp(state["evidence"]) != state["stamp"]:
            return False
        for document in state["documents"]:
            folder.write(document, state["evidence"][document["task_family"]])
        for family in (family for family, runs in state["evidence"].items() if not runs):
            folder.remove(family)
        if "ungrouped" in state or folder.has_been_grouped():
            placed = [run for runs in state["evidence"].values() for run in runs]
            folder.set_aside(state.get("ungrouped", ()), placed)
    return True
