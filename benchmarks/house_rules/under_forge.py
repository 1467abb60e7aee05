"""The same tasks under forge, in its own environment: PYTHON -m benchmarks.house_rules.under_forge URL MODEL SET WAY

It gets the rules as text, its prerequisites and its terminal tool. It has no check of a result, so the tool makes that.
Its own nudge after a text reply names no tool, so the way "forge, nudged" gives it one that names the closing step.
"""

import asyncio
import json
import sys
from contextlib import suppress
from functools import partial

from forge import ContextManager, NoCompact, OpenAICompatClient, ToolDef, ToolSpec, Workflow, WorkflowRunner
from forge.errors import ForgeError, ToolResolutionError

from benchmarks.house_rules.tasks import MAX_TURNS, Task, tasks_of


def checked(task: Task, tool: str, /, **args: object) -> str:
    if tool == task.job.change and args.get(task.key) == "B42":
        raise ToolResolutionError(task.condition)
    return task.run(tool, **args)


async def attempt(task: Task, url: str, model: str, way: str) -> None:
    tools = {
        name: ToolDef(ToolSpec.from_json_schema(name, about, schema), partial(checked, task, name))
        for name, (about, schema) in task.tools.items()
    }
    tools[task.job.change].prerequisites = [{"tool": task.lookup, "match_arg": task.key}]
    workflow = Workflow("job", "", tools, [task.lookup], task.job.closing, task.rules_as_text)
    client = OpenAICompatClient(model, url, temperature=0, timeout=900)
    nudge = f"Now call {task.job.closing}, with what has happened." if way == "forge, nudged" else None
    runner = WorkflowRunner(client, ContextManager(NoCompact(), 8192), max_iterations=MAX_TURNS, retry_nudge=nudge)
    with suppress(ForgeError):
        await runner.run(workflow, task.question)


if __name__ == "__main__":
    url, model, name, way = sys.argv[1:]
    for each in tasks_of(name):
        asyncio.run(attempt(each, url, model, way))
        print(json.dumps(each.calls), flush=True)
