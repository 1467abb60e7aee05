"""Wire declared rules into the agent graph: `ToolPolicy(requires=)` and `required=`."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from surefoot.config.agent import Agent
from surefoot.config.toolbox import check_tools
from surefoot.errors import InputError
from surefoot.graphs.detours import Detour, answering, with_detours
from surefoot.messages import say
from surefoot.nodes.agent.observe import observe
from surefoot.nodes.agent.plan import plan
from surefoot.nodes.agent.prompt.focus import FocusedAsker
from surefoot.nodes.agent.rules.look_up import lacking_lookups, look_up
from surefoot.nodes.agent.rules.remind import lacks_a_step, remind, waits_for_the_others
from surefoot.nodes.agent.rules.requires import meets_its_callers_rules, meets_its_rules
from surefoot.nodes.step import Edges, handing, with_edge
from surefoot.rules.rulebook import Rulebook
from surefoot.rules.soundness import check_rules


def with_requires(edges: Edges, agent: Agent) -> Edges:
    """Give the agent and its sub-agents the rule, and lead from `guard` to the node that makes lookups."""
    book = Rulebook.of(agent.toolbox)
    check_rules(book)
    agent.call_rules.append(partial(meets_its_rules, book))
    agent.rules_for_sub_agents.append(partial(meets_its_callers_rules, replace(book, offered=())))

    edges = with_edge(edges, observe, "guard", "next in line") | {look_up: {"guard": "lookup", "abort": "no time"}}
    needs_one = Detour("observe", lambda *given: bool(lacking_lookups(*given)), "look_up", "lookup first")
    return with_detours(edges, {"guard": [needs_one]})


def with_required(edges: Edges, agent: Agent, required: Iterable[str]) -> Edges:
    """Lead each answer to `remind` while a step is missing."""
    agent.required = _checked(required, agent)
    agent.call_rules.append(waits_for_the_others)
    agent.last_steps += 1

    detour = Detour("finish", lacks_a_step, "remind", "step missing", say("steps.step_missing"))
    edges = with_detours(edges, {node: [detour] for node in answering(edges)})
    edges = with_edge(edges, observe, "guard", "next in line") | {remind: {"plan": "told", "abort": "no use"}}
    return handing(edges, plan, asker_for=FocusedAsker)


def _checked(required: object, agent: Agent) -> list[str]:
    names = [required] if isinstance(required, str) else required
    if isinstance(names, Iterable):
        names = list(names)
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(say("rules.bad.required"))
    toolbox = agent.toolbox
    callable_tools = [name for name in toolbox.reachable if name in toolbox.allowed or name not in toolbox.all]
    check_tools(callable_tools, "required", names)
    return list(dict.fromkeys(names))
