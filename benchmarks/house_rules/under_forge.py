"""The same tasks under forge, in its own environment: PYTHON -m benchmarks.house_rules.under_forge URL MODEL SET

It gets the rules as text, its prerequisites and its terminal tool. It has no check of a result, so the tool makes that.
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


async def attempt(task: Task, url: str, model: str) -> None:
    tools = {
        name: ToolDef(ToolSpec.from_json_schema(name, about, schema), partial(checked, task, name))
        for name, (about, schema) in task.tools.items()
    }
    tools[task.job.change].prerequisites = [{"tool": task.lookup, "match_arg": task.key}]
    workflow = Workflow("job", "", tools, [task.lookup], task.job.closing, task.rules_as_text)
    client = OpenAICompatClient(model, url, temperature=0, timeout=900)
    runner = WorkflowRunner(client, ContextManager(NoCompact(), 8192), max_iterations=MAX_TURNS)
    with suppress(ForgeError):
        await runner.run(workflow, task.question)


if __name__ == "__main__":
    for each in tasks_of(sys.argv[3]):
        asyncio.run(attempt(each, *sys.argv[1:3]))
        print(json.dumps(each.calls), flush=True)
