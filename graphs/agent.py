"""The agent graph."""

import inspect
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import SystemMessage
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, StateGraph
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer

from surefoot.config.agent import Agent, Guard, StopMessage, checked_flag, checked_limits
from surefoot.config.unsupported import refuse_unsupported
from surefoot.errors import InputError
from surefoot.graphs.compiled import AgentGraph
from surefoot.graphs.option_tools import OptionTools
from surefoot.models.prices import Prices, check_names
from surefoot.nodes.agent.abort import abort
from surefoot.nodes.agent.act import act
from surefoot.nodes.agent.approve import approve
from surefoot.nodes.agent.compact import compact
from surefoot.nodes.agent.fallback import fallback
from surefoot.nodes.agent.finish import finish
from surefoot.nodes.agent.guard import guard
from surefoot.nodes.agent.guards.citations import cites_real_passages
from surefoot.nodes.agent.guards.rules import call_rules
from surefoot.nodes.agent.observe import observe
from surefoot.nodes.agent.plan import plan
from surefoot.nodes.agent.recall import recall
from surefoot.nodes.agent.retry import retry
from surefoot.nodes.agent.skip import skip
from surefoot.nodes.agent.state import schemas_with
from surefoot.nodes.step import Edges, wire, with_edge
from surefoot.runtime.private_langchain import AGENT_NAME
from surefoot.stores.documents.borrowed import Docs
from surefoot.stores.experience.matching import Advisor
from surefoot.stores.upgrades import upgrade_input
from surefoot.tools.tool import ToolLike
from surefoot.types.limits import Limits
from surefoot.types.policies import ToolPolicy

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
        "approve": "needs a yes",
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
    prices: Prices | None = None,
    backup_model: BaseChatModel | str | None = None,
    allow: Collection[str] | None = None,
    docs: Docs | None = None,
    embeddings: Embeddings | str | None = None,
    experience: str | Path | Advisor | None = None,
    response_format: Any = None,
    summarize: bool = False,
    careful: bool = False,
    remember: bool | None = None,
    required: Iterable[str] | None = (),
    rollback: bool = False,
    tool_search: bool = False,
    skills: str | Path | Sequence[str | Path] | None = None,
    tables: str | Path | None = None,
    files: str | Path | None = None,
    code: bool = False,
    attachments: str | Path | None = None,
    call_guards: Iterable[Guard] = (),
    answer_guards: Iterable[Guard] = (),
    stop_message: StopMessage | None = None,
    middleware: Iterable[Any] | None = (),
    state_schema: type[Any] | None = None,
    checkpointer: Checkpointer = None,
    ledger: BaseCheckpointSaver[Any] | None = None,
    store: BaseStore | None = None,
    context_schema: type[Any] | None = None,
    name: str | None = None,
    debug: bool = False,
    **unsupported: object,
) -> AgentGraph:
    """Build the agent: a compiled graph that takes `{"messages": [...]}`, and always ends with a `report`.

    Args:
        model: A LangChain chat model, or a name such as "openai:gpt-5.4-mini". Without one, offline rules answer.
        tools: Functions or LangChain tools. Without them, the built-in set is used. Pass `[]` for none.
        system_prompt: Replaces the default one.
        policies: By a tool's name, how it is guarded and recovered. A tool without one has side effects.
        limits: How much one run may spend.
        prices: By a model's name, dollars for a million `input`, `output` and `cached` tokens. Most hosted models
            need none.
        backup_model: Serves the rest of a run when the model stays down.
        allow: The names of the only tools that may run.
        docs: A folder, a `Retriever` or a LangChain retriever, to answer from and to cite.
        embeddings: Search a `docs` folder by meaning too: a LangChain embedding model, or "local".
        experience: A folder that `surefoot distill` wrote.
        response_format: The shape of a structured answer, or one of LangChain's strategies.
        summarize: Fold the messages that leave the window into a summary.
        careful: Send invented values back, read calls written as text, flag false claims, and give a model that gives
            up, loops or claims too much a second chance. This may cost more requests.
        remember: Offer the tools that change facts. By default they are offered with a store and a checkpointer.
        required: The tools that must each succeed in a run before it completes.
        rollback: When a run stops, or would complete half done, reverse its changes by their tools' `undo`.
        tool_search: Show the model only a few tools, and let it find the others with `find_tools`.
        skills: A folder of Agent Skills, or several. The prompt lists them, and `read_skill` gives the rest.
        tables: A folder of CSV files and workbooks, for the model to query with SQL.
        files: A folder that the model may write tables and charts to. It needs `tables`.
        code: Let the model run Python in a sandbox, where its tools are functions. Each call is guarded as usual.
        attachments: A further folder, whose documents are searched and whose tables are queried beside the others.
        call_guards: Functions `(call, run)` that return `Ask`, `Reject`, `Stop`, or None to allow the call.
        answer_guards: Functions `(answer, run)` that return `Reject`, `Stop`, or None to allow the answer.
        stop_message: What the user is told when a run stops: a text, or a function of the report.
        middleware: LangChain's `AgentMiddleware` objects.
        state_schema: A `TypedDict` with further fields for the state.
        checkpointer: Keeps threads, and lets a run pause and be steered.
        ledger: Another checkpointer to keep the ledger of side effects in, where the thread's own cannot hold it.
        store: Keeps facts.
        context_schema: The type of the `context` that is passed to `invoke`.
        name: The graph's name, which its replies bear too.
        debug: Print each update of the state.
        unsupported: The other arguments of `create_agent` are accepted while they are empty.
    """
    tools, middleware, required, call_guards, answer_guards = map(
        _reusable, (tools, middleware, required, call_guards, answer_guards)
    )
    rebuilt = partial(build_agent, **{name: value for name, value in locals().items() if name in _PARAMETERS})
    refuse_unsupported(unsupported)
    if not isinstance(ledger, BaseCheckpointSaver | None):
        raise InputError("ledger must be a checkpointer, such as open_threads().")
    if remember is None:
        remember = store is not None and bool(checkpointer)  # those tools need approval, so a run must be able to pause
    hooks = _hooks_of(middleware)
    limits = checked_limits(limits)
    options = OptionTools(limits, skills, tool_search)
    if attachments is not None:
        options.add_attachments(attachments)
    options.add_tables(tables, files, limits)
    if checked_flag("code", code):
        options.add_code()
    agent = Agent(
        model=model,
        tools=tools,
        system_prompt=system_prompt,
        policies=policies,
        limits=limits,
        prices=prices,
        backup_model=backup_model,
        allow=allow,
        docs=docs,
        embeddings=embeddings,
        experience=experience,
        response_format=response_format,
        summarize=summarize,
        careful=careful,
        call_guards=call_guards,
        answer_guards=answer_guards,
        stop_message=stop_message,
        state_schemas=[*(hooks.schemas if hooks else ()), *filter(None, [state_schema])],
        more_tools=hooks.tools if hooks else (),
        option_tools=options.tools,
        instructions=options.instructions,
        searching=options.searching,
        name=name,
        remember=remember,
    )
    if not (hooks and hooks.hooks["wrap_model_call"]):  # which may bring models of their own
        check_names(agent.prices, agent.paid_models())
    agent.rolls_back = checked_flag("rollback", rollback)
    agent.call_rules = call_rules(agent)
    agent.answer_rules = [cites_real_passages] if agent.retriever else []

    edges = _with_options(EDGES, agent, hooks, required, code=code)
    options.wire(agent, hooks.tools if hooks else ())

    def compiled_on(checkpointer: Checkpointer) -> AgentGraph:
        state, inputs, outputs = schemas_with(agent.fields)
        graph = StateGraph(state, context_schema, input_schema=inputs, output_schema=outputs)
        wired = _steerable(edges, agent) if checkpointer or ledger else edges
        wire(graph, wired, agent, partial(upgrade_input, agent.toolbox))
        transformers = hooks.transformers if hooks else []
        compiled = graph.compile(
            checkpointer, store=store, name=name or "agent", debug=debug, transformers=transformers
        )
        built = AgentGraph.of(compiled, parts=agent, ledger=ledger, compiled_on=compiled_on, rebuilt=rebuilt)
        return built.with_config(metadata={AGENT_NAME: name} if name else {})

    return compiled_on(checkpointer)


_PARAMETERS = set(inspect.signature(build_agent).parameters) - {"unsupported"}


def _reusable(given: Any) -> Any:
    """A generator could be read only once."""
    return list(given) if isinstance(given, Iterator) else given


def _steerable(edges: Edges, agent: Agent) -> Edges:
    from surefoot.graphs.steering import with_steering

    return with_steering(edges, agent)


def _hooks_of(middleware: Iterable[Any] | None) -> Any:
    if not middleware:
        return None
    from surefoot.nodes.agent.middleware.hooks import Middleware

    return Middleware(middleware)


def _with_options(edges: Edges, agent: Agent, hooks: Any, required: Iterable[str] | None, *, code: bool) -> Edges:
    """Wire in each option that was asked for. The plain loop knows of none of them."""
    if agent.limits.keep_results:
        from surefoot.nodes.agent.kept.keeping import keep_whole

        agent.shorten = keep_whole
    if agent.call_guards:
        edges = with_edge(edges, observe, "guard", "next in line")
    if agent.answer_guards:
        edges = with_edge(edges, observe, "guard", "direct")
    if any(tool.policy.serial for tool in agent.toolbox.all.values()):
        edges = with_edge(edges, observe, "act", "next in line")
    if any(tool.policy.reconcile for tool in agent.toolbox.reachable.values()):
        from surefoot.nodes.agent.reconcile import with_reconcile

        edges = with_reconcile(edges)
    if agent.answer_format or hooks:  # a hook may ask for a format
        from surefoot.nodes.agent.structured import with_structured_answers

        edges = with_structured_answers(edges, agent)
    if agent.careful:
        from surefoot.graphs.careful import with_careful

        edges = with_careful(edges, agent)
    if agent.toolbox.rules:
        from surefoot.graphs.rules import with_requires

        edges = with_requires(edges, agent)
    if required:
        from surefoot.graphs.rules import with_required

        edges = with_required(edges, agent, required)
    if agent.rolls_back or agent.toolbox.undoable:
        from surefoot.graphs.rollback import with_undo

        edges = with_undo(edges, agent)
    if agent.toolbox.dispensable:
        from surefoot.graphs.disclosing import with_disclose

        edges = with_disclose(edges, agent)
    if code:
        from surefoot.graphs.code import with_code

        edges = with_code(edges, agent)
    if hooks:
        from surefoot.graphs.middleware import with_middleware

        edges = with_middleware(edges, agent, hooks)
    return edges
