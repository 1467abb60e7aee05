"""Wire the node `steer` into the agent graph."""

from surefoot.config.agent import Agent
from surefoot.nodes.agent.finish import finish
from surefoot.nodes.agent.plan import plan
from surefoot.nodes.agent.skip import skip
from surefoot.nodes.agent.steering.listening import (
    before_a_request,
    before_a_side_effect,
    before_the_end,
    not_overtaken,
)
from surefoot.nodes.agent.steering.steer import steer
from surefoot.nodes.step import Edges, Via, with_edge

LISTENING = {"plan": before_a_request, "act": before_a_side_effect, "finish": before_the_end}


def with_steering(edges: Edges, agent: Agent) -> Edges:
    if not_overtaken not in agent.call_rules:
        agent.call_rules.append(not_overtaken)
    way_to_plan = edges[skip]["plan"]  # it leads through any `before_model` hooks, which must see the message too
    first = way_to_plan.node if isinstance(way_to_plan, Via) else "plan"
    edges = {LISTENING.get(node.__name__, lambda node: node)(node): targets for node, targets in edges.items()}
    edges = with_edge(with_edge(edges, plan, "steer", "new message"), finish, "steer", "new message")
    return edges | {steer: {"plan": Via(first, "added")}}
