"""An agent as a tool of another agent."""

from typing import Annotated, Any

from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool
from pydantic import Field

from surefoot.core.calls import Call
from surefoot.core.errors import InputError
from surefoot.core.report import Report
from surefoot.core.text import check_name
from surefoot.runtime.compiled import AgentGraph

REPORT_KEY = "surefoot_report"  # in an artifact: the sub-agent's report
Task = Annotated[str, Field(min_length=1, description="What to do, with all that it takes. It sees nothing else.")]


class AgentTool(StructuredTool):
    agent: Any = Field(exclude=True, repr=False)


def agent_tool(agent: AgentGraph, name: str, description: str) -> BaseTool:
    """Make a tool that hands a task to a sub-agent, and returns its answer. The tool's one argument is `task`.

    The sub-agent gets what is left of the caller's budgets, and its calls and tokens count in the caller's report.

    Args:
        agent: What `build_agent` gave. It needs no checkpointer: it uses the caller's.
        name: The tool's name.
        description: When the model should use it.
    """
    if not isinstance(agent, AgentGraph):
        raise InputError("agent_tool takes what build_agent returned. Call any other graph from an ordinary tool.")
    if not isinstance(name, str) or not isinstance(description, str) or not description.strip():
        raise InputError('agent_tool needs a name and a description: agent_tool(agent, "research", "Use it to ...").')

    def delegate(task: Task, config: RunnableConfig) -> tuple[str, dict[str, Report]]:
        return _result(agent.invoke(_input(task, config), config))

    async def adelegate(task: Task, config: RunnableConfig) -> tuple[str, dict[str, Report]]:
        return _result(await agent.ainvoke(_input(task, config), config))

    check_name("A tool's name", name)
    return AgentTool.from_function(
        delegate, adelegate, name, description, response_format="content_and_artifact", agent=agent
    )


def _input(task: str, config: RunnableConfig) -> dict[str, Any]:
    """The message's id is the call's key, so a sub-agent that is started again finds its own rows in the ledger."""
    return {"messages": [HumanMessage(task, id=config.get("configurable", {}).get("idempotency_key"))]}


def _result(state: dict[str, Any]) -> tuple[str, dict[str, Report]]:
    return state["report"]["answer"], {REPORT_KEY: state["report"]}


def count_in(call: Call, report: Report) -> None:
    """Add what a sub-agent did and spent to the call that started it. If it stopped, that call has failed."""
    call.outcome = "ok" if report["status"] == "completed" else "error"
    call.cause = report["stop_reason"] or ""
    call.model_calls = [*call.model_calls, *report["metrics"]["model_calls"]]
    call.extra_calls += report["metrics"]["tool_calls"]
    for record in report["calls"]:
        inner = Call("", record["tool"], record["args"], call.turn, call.position, via=call.tool)
        inner = inner.ended(record["outcome"], record["result"], attempts=record["attempts"])
        call.inner = [*call.inner, inner.stored()]
