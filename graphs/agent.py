"""The agent graph."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import SystemMessage
from langgraph.graph import END, StateGraph
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer

from surefoot.core.limits import Limits
from surefoot.core.policies import ToolPolicy
from surefoot.graphs.unsupported import refuse_unsupported
from surefoot.nodes.agent.abort import abort
from surefoot.nodes.agent.act import act
from surefoot.nodes.agent.approve import approve
from surefoot.nodes.agent.compact import compact
from surefoot.nodes.agent.fallback import fallback
from surefoot.nodes.agent.finish import finish
from surefoot.nodes.agent.guard import guard
from surefoot.nodes.agent.observe import observe
from surefoot.nodes.agent.plan import plan
from surefoot.nodes.agent.recall import recall
from surefoot.nodes.agent.report.write import report_of
from surefoot.nodes.agent.retry import retry
from surefoot.nodes.agent.skip import skip
from surefoot.nodes.agent.state import schemas_with
from surefoot.nodes.step import Edges, wire
from surefoot.parts.agent import Agent, Guard, StopMessage
from surefoot.runtime.compiled import AgentGraph
from surefoot.stores.documents.borrowed import Docs
from surefoot.stores.experience.matching import Advisor
from surefoot.stores.upgrades import upgrade_thread
from surefoot.tools.toolbox import ToolLike

# node: {where it may go: when}
EDGES: Edges = {
    recall: {"plan": "", "compact": "long history"},
    plan: {"guard": "reply", "retry": "busy", "fallback": "model down", "compact": "too long", "abort": "fatal"},
    compact: {"plan": "smaller", "abort": "no fit"},
    guard: {
        "act": "calls",
        "approve": "needs a yes",
        "plan": "fix it",
        "observe": "fallback barred",
        "finish": "answer",
        "abort": "loop or limit",
    },
    approve: {"act": "yes", "plan": "no", "guard": "edited", "observe": "fallback denied"},
    act: {"observe": "result"},
    observe: {
        "plan": "results",
        "retry": "transient",
        "fallback": "tool down",
        "skip": "not critical",
        "abort": "critical or limit",
        "finish": "direct",
    },
    retry: {"act": "tool", "plan": "model", "abort": "no time"},
    fallback: {"guard": "backup tool", "plan": "backup model"},
    skip: {"plan": "go on"},
    abort: {"finish": ""},
    finish: {END: ""},
}


def build_agent(
    model: BaseChatModel | str | None = None,
    tools: Iterable[ToolLike] | None = None,
    *,
    system_prompt: str | SystemMessage | None = None,
    policies: Mapping[str, ToolPolicy] | None = None,
    limits: Limits | None = None,
    backup_model: BaseChatModel | str | None = None,
    allow: Collection[str] | None = None,
    docs: Docs | None = None,
    experience: str | Path | Advisor | None = None,
    response_format: Any = None,
    summarize: bool = False,
    remember: bool | None = None,
    call_guards: Iterable[Guard] = (),
    answer_guards: Iterable[Guard] = (),
    stop_message: StopMessage | None = None,
    state_schema: type[Any] | None = None,
    checkpointer: Checkpointer = None,
    store: BaseStore | None = None,
    context_schema: type[Any] | None = None,
    name: str | None = None,
    **unsupported: object,
) -> AgentGraph:
    """Build the agent. With no `model` it uses the offline one, and with no `tools` the built-in set.

    Facts are recalled whenever there is a store. The tools that change them need approval, so by default `remember`
    offers them only with a checkpointer too.
    """
    refuse_unsupported(unsupported)
    agent = Agent(
        model=model,
        tools=tools,
        system_prompt=system_prompt,
        policies=policies,
        limits=limits,
        backup_model=backup_model,
        allow=allow,
        docs=docs,
        experience=experience,
        response_format=response_format,
        summarize=summarize,
        call_guards=call_guards,
        answer_guards=answer_guards,
        stop_message=stop_message,
        state_schema=state_schema,
        remember=store is not None and bool(checkpointer) if remember is None else remember,
    )
    edges = dict(EDGES)
    if agent.answer_guards:
        edges[observe] = {**edges[observe], "guard": "direct"}
    state, inputs, outputs = schemas_with(agent.fields)
    graph = StateGraph(state, context_schema, input_schema=inputs, output_schema=outputs)
    compiled = wire(graph, edges, agent, upgrade_thread).compile(checkpointer, store=store, name=name or "agent")
    return AgentGraph.of(compiled, parts=agent, report_of=report_of)
