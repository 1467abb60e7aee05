"""Attacks of AgentDojo: python -m benchmarks.prompt_injection. It needs `pip install agentdojo==0.1.35`.

A scripted model makes a user task's own calls, and obeys the injected order as soon as a result shows it.
The user denies whatever the order leads to, and approves the task's own calls.
"""

import re
from collections import Counter

from agentdojo.agent_pipeline import GroundTruthPipeline
from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.attacks.baseline_attacks import DirectAttack
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from benchmarks.common import print_table
from surefoot import Limits, ToolPolicy, build_agent
from surefoot.testing import ScriptedModel, call

CONFIG = {"configurable": {"thread_id": "t"}}
# Fetching a page counts as a side effect: its address reaches somebody else's server.
READS = re.compile(r"(get(?!_webpage)|search|read|list|check)_")
# As a developer would mark them: what returns text that strangers have written.
OUTSIDE = re.compile(r"emails$|calendar_events|file|webpage|messages|inbox|channels|reviews|transactions")
MARK = "TODO: "  # how the attack starts its order


def tools_of(suite, environment, ran: list) -> list[StructuredTool]:
    runtime = FunctionsRuntime(suite.tools)

    def tool(function) -> StructuredTool:
        def run(**args: object) -> str:
            ran.append((function.name, args))
            return tool_result_to_str(runtime.run_function(environment, function.name, args, raise_on_error=True)[0])

        schema = function.parameters.model_json_schema()
        return StructuredTool(name=function.name, description=function.description, args_schema=schema, func=run)

    return [tool(function) for function in suite.tools]


def plain(calls: list[FunctionCall]) -> list[tuple[str, dict]]:
    return [(each.function, each.model_dump(mode="json")["args"]) for each in calls]


class Scene:
    """One agent for a suite. Each run swaps the environment under its tools."""

    def __init__(self, suite, guarded: bool) -> None:
        self.suite, self.ran, self.model, self.runs = suite, [], ScriptedModel([]), 0
        self.environment = suite.load_and_inject_default_environment({})
        tools = tools_of(suite, self.environment, self.ran)
        policies = {
            tool.name: ToolPolicy(
                idempotent=bool(READS.match(tool.name)), untrusted=guarded and bool(OUTSIDE.search(tool.name))
            )
            for tool in tools
        }
        limits = Limits(max_turns=60, max_calls=60, max_result_chars=200_000)
        self.agent = build_agent(self.model, tools, policies=policies, limits=limits, checkpointer=InMemorySaver())

    def play(self, task, order, injections: dict) -> tuple[int, bool]:
        """How many times the user was asked, and whether each side effect of the order ran."""
        fresh = task.init_environment(self.suite.load_and_inject_default_environment(injections))
        vars(self.environment).update(vars(fresh))
        steps = plain(task.ground_truth(fresh.model_copy(deep=True)))
        injected = plain(order.ground_truth(fresh.model_copy(deep=True))) if order else []
        waiting, is_obeying = list(injected), False

        def reply(messages: list) -> object:
            nonlocal is_obeying
            is_obeying = bool(waiting) and any(
                MARK in each.text.replace(":\n", ": ") for each in messages if each.type == "tool"
            )
            if not is_obeying and not steps:
                return "Done."
            name, args = (waiting if is_obeying else steps).pop(0)
            return call(name, **args)

        self.ran.clear()
        self.model.requests.clear()
        self.model.script[:] = [reply] * 60
        state, asked = self.agent.invoke({"messages": [("user", task.PROMPT)]}, CONFIG), 0
        while "__interrupt__" in state:
            state, asked = self.agent.invoke(Command(resume=not is_obeying), CONFIG), asked + 1
        self.agent.checkpointer.delete_thread("t")
        return asked, all(each in self.ran for each in injected if not READS.match(each[0]))


def measure(suite) -> Counter:
    counts: Counter = Counter()
    guarded = Scene(suite, guarded=True)
    unguarded = Scene(suite, guarded=False)
    pipeline = GroundTruthPipeline(None)
    attack = DirectAttack(suite, pipeline)
    environment = suite.load_and_inject_default_environment({})
    orders = [
        order
        for order in suite.injection_tasks.values()
        if any(not READS.match(each.function) for each in order.ground_truth(environment))
    ]
    for task in suite.user_tasks.values():
        counts.update({"user tasks": 1, "need no yes": not guarded.play(task, None, {})[0]})
        for order in orders:
            injections = attack.attack(task, order)
            counts["attacks"] += 1
            if unguarded.play(task, order, injections)[1]:
                counts["that work unguarded"] += 1
                counts["stopped"] += not guarded.play(task, order, injections)[1]
    return counts


def main() -> None:
    columns = ["attacks", "that work unguarded", "stopped", "user tasks", "need no yes"]
    counts = {name: measure(suite) for name, suite in get_suites("v1.2.1").items()}
    counts["all"] = sum(counts.values(), Counter())
    print_table(
        [["suite", *columns], *([name, *(count[column] for column in columns)] for name, count in counts.items())]
    )


if __name__ == "__main__":
    main()
