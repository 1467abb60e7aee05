"""Wire `ToolPolicy(fallback="model")` into the agent graph."""

from surefoot.config.agent import Agent
from surefoot.graphs.detours import Detour, answering, with_detours
from surefoot.nodes.agent.disclose import disclose, lacked_a_tool
from surefoot.nodes.agent.fallback import fallback
from surefoot.nodes.step import Edges, with_edge


def with_disclose(edges: Edges, agent: Agent) -> Edges:
    """Let `fallback` leave a call to the model, and lead the answer that follows through `disclose`."""
    agent.last_steps += 1
    detour = Detour("finish", lacked_a_tool, "disclose", "without a tool")
    edges = with_detours(edges, {node: [detour] for node in answering(edges)})
    return with_edge(edges, fallback, "observe", "model answers") | {disclose: {"finish": ""}}
