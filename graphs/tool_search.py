"""Wire `tool_search=True` into an agent. It adds no node: a found tool takes the same path as any other."""

from collections.abc import Collection
from functools import partial

from surefoot.config.agent import Agent
from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.nodes.agent.guards.judging import Rule
from surefoot.nodes.agent.guards.view import RunView
from surefoot.nodes.agent.tool_search.finding import Catalog
from surefoot.nodes.agent.tool_search.hiding import hiding
from surefoot.types.calls import Call
from surefoot.types.verdicts import Reject, Verdict


def hide_tools(agent: Agent, catalog: Catalog, shown: Collection[str]) -> None:
    """The options' own tools stay in sight, and so do those that are required."""
    if "use_tool" in agent.toolbox.all:
        raise InputError(say("setup.same_name", name="use_tool"))
    hidden = [tool for name, tool in agent.toolbox.allowed.items() if name not in (*shown, *agent.required)]
    catalog.fill([tool.schema["function"] for tool in hidden])
    rule: Rule = _names_a_tool
    agent.call_rules.insert(1, rule)  # once the call is known to be readable
    if not agent.main.offline:  # the offline rules search for nothing, and cost no tokens
        agent.make_models_by(partial(hiding, set(catalog.functions)))


def _names_a_tool(call: Call, run: RunView) -> Verdict:
    """The usual refusal lists every tool, which here may be thousands."""
    if call.tool == "use_tool":
        return Reject(say("calls.bad_use_tool"))
    if call.tool not in run.toolbox.allowed and not run.agent.spends_within(call.tool):  # else a hook may bring it
        return Reject(say("calls.not_found_by_search", tool=call.tool))
    return None
