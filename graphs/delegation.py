"""An agent as a tool of another agent."""

from typing import Annotated, Any

from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from pydantic import Field

from surefoot.errors import InputError
from surefoot.graphs.compiled import AgentGraph
from surefoot.text.strings import check_name
from surefoot.tools.tool import REPORT_KEY, AgentTool, SubAgent
from surefoot.types.report import Report

Task = Annotated[str, Field(min_length=1, description="What to do, with all that it takes. It sees nothing else.")]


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
        delegate, adelegate, name, description, response_format="content_and_artifact", agent=_described(agent)
    )


def _described(graph: AgentGraph) -> SubAgent:
    toolbox = graph.parts.toolbox
    return SubAgent(
        tools=toolbox.reachable,
        has_effects=any(tool.has_effects for tool in toolbox.allowed.values()),
        is_untrusted=toolbox.has_untrusted,
        uses_the_ledger=graph.checkpointer is not False,
        tools_that_pause=graph.parts.tools_that_pause(),
        unpriced_models=[name for name in graph.parts.paid_models() if name not in graph.parts.prices],
        check_prices=graph.parts.check_prices,
    )


def _input(task: str, config: RunnableConfig) -> dict[str, Any]:
    """The message's id is the call's key, so a sub-agent that is started again finds its own rows in the ledger."""
    return {"messages": [HumanMessage(task, id=config.get("configurable", {}).get("idempotency_key"))]}


def _result(state: dict[str, Any]) -> tuple[str, dict[str, Report]]:
    return state["report"]["answer"], {REPORT_KEY: state["report"]}
