"""Wire the node `undo` into the agent graph."""

from surefoot.config.agent import Agent
from surefoot.graphs.detours import Detour, answering, with_detours
from surefoot.messages import say
from surefoot.nodes.agent.undo import abort, must_not_complete, undo
from surefoot.nodes.step import Edges, with_edge


def with_undo(edges: Edges, agent: Agent) -> Edges:
    """Without `rollback=True` the node reverses nothing. It then only ends a run that a person has undone meanwhile."""
    agent.last_steps += 1
    detour = Detour("finish", must_not_complete, "undo", "half done", say("steps.half_done"))
    edges = with_detours(edges, {node: [detour] for node in answering(edges)})
    edges = {abort if node.__name__ == "abort" else node: targets for node, targets in edges.items()}
    return with_edge(edges, abort, "undo", "changes made") | {undo: {"finish": ""}}
