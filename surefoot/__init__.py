"""Surefoot: a tool-using agent that always ends with an honest report.

The names load on first use, so that `surefoot --help` need not import LangGraph.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from surefoot.moved import OldPaths

if TYPE_CHECKING:
    from surefoot.errors import InputError, TransientError
    from surefoot.evals.cases.evaluation import evaluate
    from surefoot.evals.learning import learn
    from surefoot.graphs.agent import build_agent
    from surefoot.graphs.delegation import agent_tool
    from surefoot.graphs.distill import build_distiller
    from surefoot.graphs.rag import build_rag
    from surefoot.graphs.undoing import undo
    from surefoot.models.live import chat_model
    from surefoot.rules.trial import try_rules
    from surefoot.runs.replay import replay
    from surefoot.runs.save import open_runs, save_run
    from surefoot.stores.documents.retriever import Retriever
    from surefoot.stores.effects import settle, unknown_calls
    from surefoot.stores.facts import Facts
    from surefoot.stores.opening import open_store, open_threads
    from surefoot.stores.steering import steer
    from surefoot.tools.calculator import calculator
    from surefoot.tools.mcp import mcp_tools
    from surefoot.tools.web import web_search
    from surefoot.types.limits import Limits
    from surefoot.types.policies import ToolPolicy
    from surefoot.types.rules import Requires
    from surefoot.types.verdicts import Ask, Reject, Stop

__version__ = "0.1.0"

sys.meta_path.append(OldPaths())
__all__ = [
    "Ask",
    "Facts",
    "InputError",
    "Limits",
    "Reject",
    "Requires",
    "Retriever",
    "Stop",
    "ToolPolicy",
    "TransientError",
    "agent_tool",
    "build_agent",
    "build_distiller",
    "build_rag",
    "calculator",
    "chat_model",
    "evaluate",
    "learn",
    "mcp_tools",
    "open_runs",
    "open_store",
    "open_threads",
    "replay",
    "save_run",
    "settle",
    "steer",
    "try_rules",
    "undo",
    "unknown_calls",
    "web_search",
]

_MODULES = {
    "Ask": "types.verdicts",
    "Reject": "types.verdicts",
    "Stop": "types.verdicts",
    "InputError": "errors",
    "Limits": "types.limits",
    "ToolPolicy": "types.policies",
    "TransientError": "errors",
    "agent_tool": "graphs.delegation",
    "build_agent": "graphs.agent",
    "Retriever": "stores.documents.retriever",
    "build_distiller": "graphs.distill",
    "build_rag": "graphs.rag",
    "calculator": "tools.calculator",
    "chat_model": "models.live",
    "Facts": "stores.facts",
    "evaluate": "evals.cases.evaluation",
    "learn": "evals.learning",
    "mcp_tools": "tools.mcp",
    "web_search": "tools.web",
    "open_runs": "runs.save",
    "open_store": "stores.opening",
    "open_threads": "stores.opening",
    "replay": "runs.replay",
    "save_run": "runs.save",
    "settle": "stores.effects",
    "unknown_calls": "stores.effects",
    "steer": "stores.steering",
    "try_rules": "rules.trial",
    "undo": "graphs.undoing",
    "Requires": "types.rules",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'surefoot' has no attribute {name!r}")
    return getattr(import_module(f"surefoot.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
