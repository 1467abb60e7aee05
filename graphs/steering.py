"""Wire the node `steer` into the agent graph."""

from surefoot.config.agent import Agent
from surefoot.nodes.agent.skip import skip
from surefoot.nodes.agent.steering import listening
from surefoot.nodes.agent.steering.steer import steer
from surefoot.nodes.step import Edges, Via

# The nodes that look for a message first, and go to `steer` if there is one.
LISTENING = {
    "plan": listening.before_a_request,
    "undo": listening.before_a_rollback,
    "finish": listening.before_the_end,
}


def with_steering(edges: Edges, agent: Agent) -> Edges:
    if listening.not_overtaken not in agent.call_rules:
        agent.call_rules.append(listening.not_overtaken)
    wired: Edges = {}
    for node, targets in edges.items():
        if node.__name__ in LISTENING:
            wired[LISTENING[node.__name__](node)] = targets | {"steer": "new message"}
        else:
            wired[listening.before_a_side_effect(node) if node.__name__ == "act" else node] = targets

    way_to_plan = edges[skip]["plan"]  # it leads through any `before_model` hooks, which must see the message too
    first = way_to_plan.node if isinstance(way_to_plan, Via) else "plan"
    return wired | {steer: {"plan": Via(first, "added")}}
