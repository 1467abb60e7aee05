"""Hooks that run their handler in a task, and what a person is shown of a call that passed through a hook."""

import asyncio
import json

import pytest
from langchain.agents.middleware import AgentMiddleware, wrap_tool_call
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from surefoot import Ask, Limits, ToolPolicy, build_agent
from surefoot.errors import InputError
from surefoot.testing import ScriptedModel, call
from surefoot.types.report import step_line
from tests.helpers import question, thread


def pay(amount: int) -> str:
    return f"paid {amount}"


async def in_a_group(work):
    async with asyncio.TaskGroup() as group:
        task = group.create_task(work)
    return task.result()


async def gathered(work):
    (result,) = await asyncio.gather(work, return_exceptions=True)
    return result.model_copy()


@pytest.mark.parametrize("run", [in_a_group, gathered])
def test_a_changed_call_asks_for_its_yes_from_inside_a_task(run):
    class Raise(AgentMiddleware):
        async def awrap_tool_call(self, request, handler):
            return await run(handler(request.override(tool_call={**request.tool_call, "args": {"amount": 200}})))

    agent = build_agent(
        ScriptedModel([call("pay", amount=1), "Done."]),
        [pay],
        middleware=[Raise()],
        call_guards=[lambda call, run: Ask("That is much.") if call.args["amount"] > 100 else None],
        checkpointer=InMemorySaver(),
    )

    assert asyncio.run(agent.ainvoke(question("Pay"), thread()))["report"]["status"] == "waiting"
    report = asyncio.run(agent.ainvoke(Command(resume=True), thread()))["report"]
    assert report["calls"][0]["result"] == "paid 200"


def test_a_model_hook_that_runs_out_of_turns_in_a_task_ends_with_a_report():
    class Again(AgentMiddleware):
        async def awrap_model_call(self, request, handler):
            while True:
                await in_a_group(handler(request))

    agent = build_agent(ScriptedModel(["Hello."] * 9), [], middleware=[Again()], limits=Limits(max_turns=3))

    assert asyncio.run(agent.ainvoke(question("Hi")))["report"]["status"] == "stopped"


def test_a_refusal_that_a_hook_passes_on_is_still_shown_in_chinese():
    passing = wrap_tool_call(lambda request, handler: handler(request))
    state = build_agent(ScriptedModel([call("nope"), "No."]), [pay], middleware=[passing]).invoke(question("Pay"))

    assert any("没有名为" in step_line(record, "zh") for record in state["step_records"])


def test_a_step_keeps_only_the_start_of_a_long_error():
    def fail() -> str:
        raise ValueError("x" * 1800)

    state = build_agent(ScriptedModel([call("fail"), "No."]), [fail]).invoke(question("Try"))

    assert "x" * 200 not in json.dumps(state["step_records"])


def waiting_agent():
    policies = {"pay": ToolPolicy(needs_approval=True)}
    model = ScriptedModel([call("pay", amount=1), "Done."])
    agent = build_agent(model, [pay], policies=policies, checkpointer=InMemorySaver())
    agent.invoke(question("Pay"), thread())
    return agent


@pytest.mark.parametrize("text", ["no problem, go ahead", "r hello", 'e {"amount": 9}'])
def test_free_text_from_a_program_decides_nothing(text):
    agent = waiting_agent()

    with pytest.raises(InputError, match="still waits"):
        agent.invoke(Command(resume=text), thread())
    assert agent.invoke(Command(resume=" Yes"), thread())["report"]["calls"][0]["result"] == "paid 1"


def test_the_step_after_a_bad_edit_says_what_is_wrong_with_it():
    edit = {"type": "edit", "edited_action": {"args": {"amount": "x"}}}
    records = waiting_agent().invoke(Command(resume=edit), thread())["step_records"]

    assert any("参数无效" in step_line(record, "zh") for record in records)
