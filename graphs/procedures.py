"""Wire `follow=True` into the agent graph."""

from surefoot.graphs.detours import Detour, with_detours
from surefoot.nodes.agent.plan import plan
from surefoot.nodes.agent.procedures.follow import declined, follow, has_a_lookup
from surefoot.nodes.agent.prompt.focus import FocusedAsker
from surefoot.nodes.step import Edges, handing


def with_follow(edges: Edges) -> Edges:
    """Lead to `follow` before a request that the recalled procedure can narrow, and after one that it did in vain."""
    next_step = Detour("plan", has_a_lookup, "follow", "procedure")
    detours = {"recall": [next_step], "observe": [next_step], "plan": [Detour("guard", declined, "follow", "declined")]}
    return handing(
        with_detours(edges | {follow: {"plan": "narrowed", "abort": "limit"}}, detours), plan, asker_for=FocusedAsker
    )
