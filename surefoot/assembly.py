"""Make the parts of an agent from options."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel

from surefoot import settings
from surefoot.config.choosing import Wanted, choose_tools
from surefoot.errors import InputError
from surefoot.graphs.agent import build_agent
from surefoot.messages import say
from surefoot.models.embeddings import embeddings_at
from surefoot.options import Options
from surefoot.stores.documents.folder import SAMPLES
from surefoot.stores.documents.retriever import Retriever
from surefoot.tools.loading import ToolsFile, load_tools
from surefoot.tools.mcp import mcp_tools


def model_for(options: Options, name: str | None = None) -> BaseChatModel | None:
    """None is the offline model."""
    if not options.live:
        return None
    from surefoot.models.live import model_at

    return model_at(options.endpoint(name))


def retriever_for(options: Options, *, embed: bool = True) -> Retriever:
    """Of the user's documents, or else of the samples."""
    embeddings: Embeddings | str | None = options.embeddings
    if options.live and not embeddings:
        embeddings = embeddings_at(settings.embedding_endpoint(options.endpoint())) if embed else None
    return Retriever(
        SAMPLES if options.docs is None else options.docs,
        embeddings=embeddings,
        home=settings.home() if options.save else None,
        top=options.top,
        threshold=options.threshold,
        chunk_size=options.chunk_size,
        chunk_overlap=options.chunk_overlap,
    )


def _tables_for(folder: str, options: Options) -> Any:
    from surefoot.stores.tables.catalog import Tables

    return Tables(folder, settings.home() if options.save else None)


def agent_arguments(options: Options, resources: ExitStack, *, with_models: bool = True) -> dict[str, Any]:
    """What `build_agent` needs, except for where it stores. Closing `resources` ends any MCP servers."""
    if options.web and not options.live:
        raise InputError(say("session.web_is_live"))
    limits = options.chosen_limits()
    file = ToolsFile() if options.tools is None else load_tools(Path(options.tools))
    own = list(file.tools)
    if options.mcp is not None:
        own += resources.enter_context(
            mcp_tools(options.mcp, trust=options.trust_mcp, timeout=max(limits.tool_timeout, 10))
        )
    has_samples = options.docs is None and options.tools is None and options.mcp is None and options.tables is None
    has_docs = options.docs is not None or has_samples
    if options.embeddings and not has_docs:
        raise InputError(say("session.embeddings_need_docs"))
    return {
        "model": model_for(options) if with_models else None,
        "backup_model": model_for(options, options.backup_model) if with_models and options.backup_model else None,
        "tools": choose_tools(own, Wanted(calculator=True, samples=has_samples, web=options.web)),
        # Nobody should pay for embedding the samples just by asking a live question.
        "docs": retriever_for(options, embed=with_models and not has_samples) if has_docs else None,
        "experience": options.experience,
        "policies": options.with_untrusted(file.policies or {}),
        "careful": options.careful,
        "required": [*file.required, *options.required()],
        "rollback": options.rollback or file.rollback,
        "tool_search": options.tool_search,
        "skills": options.skills,
        "tables": None if options.tables is None else _tables_for(options.tables, options),
        "files": options.files,
        "code": options.code,
        "call_guards": file.call_guards,
        "answer_guards": file.answer_guards,
        "middleware": file.middleware,
        "allow": options.allowed(),
        "limits": limits,
        "prices": options.prices() if with_models else None,
        "system_prompt": options.system,
        "summarize": options.live,
        "remember": options.save,
    }


def dry_run(question: str, options: Options) -> dict[str, Any]:
    """What a run would be given. No model is built, no tool is run and no file is written."""
    with ExitStack() as resources:
        arguments = agent_arguments(options, resources, with_models=False)
    return {
        "dry_run": True,
        "task": question,
        "live": options.live,
        "tools": list(build_agent(**arguments).parts.toolbox.allowed),
        "limits": asdict(arguments["limits"]),
    }
