"""Load the user's tools, policies, guards and middleware from a Python file."""

import contextlib
import importlib.machinery
import importlib.util
import sys
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from langchain_core.tools import BaseTool

from surefoot.errors import InputError
from surefoot.messages import joined, phrase_of, say
from surefoot.text.secrets import redact_error
from surefoot.text.strings import one_line
from surefoot.tools.tool import as_tool
from surefoot.types.policies import ToolPolicy


@dataclass(frozen=True)
class ToolsFile:
    """What a `--tools` file holds, each under its name in capitals."""

    tools: list[BaseTool] = field(default_factory=list)
    policies: dict[str, ToolPolicy] = field(default_factory=dict)
    call_guards: list[Any] = field(default_factory=list)
    answer_guards: list[Any] = field(default_factory=list)
    middleware: list[Any] = field(default_factory=list)
    required: list[str] = field(default_factory=list)
    rollback: bool = False


def load_tools(path: Path, *, needs_tools: bool = True) -> ToolsFile:
    """Run the file, and take what it defines. Without `TOOLS`, every LangChain tool in it is taken."""
    path = path.expanduser().absolute()
    module = run_file(path)
    lists = {}
    for name in ("TOOLS", "CALL_GUARDS", "ANSWER_GUARDS", "MIDDLEWARE", "REQUIRED"):
        value = getattr(module, name, [])
        if not isinstance(value, list | tuple):
            raise InputError(say("tools.not_a_list", name=name, file=path.name))
        lists[name.lower()] = list(value)
    if not hasattr(module, "TOOLS"):
        found = {id(value): value for value in vars(module).values() if isinstance(value, BaseTool)}
        lists["tools"] = list(found.values())
    if needs_tools and not any(lists.values()):
        raise InputError(say("tools.no_tools", file=path.name))

    policies = getattr(module, "POLICIES", {})
    if not isinstance(policies, dict):
        raise InputError(say("tools.bad_policies", file=path.name))
    lists["tools"] = [as_tool(tool) for tool in lists["tools"]]
    return ToolsFile(policies=policies, rollback=getattr(module, "ROLLBACK", False), **lists)


class _UncachedLoader(importlib.machinery.SourceFileLoader):
    """Writes no bytecode beside the user's file, where a quick second edit could go unnoticed."""

    def set_data(self, *_: Any, **__: Any) -> None:
        pass


def run_file(path: Path) -> ModuleType:
    """Run a user's Python file. Raises `InputError` with the line on which it failed."""
    if not path.is_file():
        raise InputError(say("files.no_such_file", path=path))
    name = f"surefoot_tools_{path.stem.replace('.', '_')}"  # its own name might shadow a real module
    loader = _UncachedLoader(name, str(path))
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, loader, origin=str(path)))
    module.__file__ = str(path)
    sys.modules[name] = module  # pydantic and dataclasses look annotations up there
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            loader.exec_module(module)
    except (Exception, SystemExit) as error:
        where = where_it_failed(error, path)
        advice = say("tools.save_as_utf8") if "decode" in where or "UTF-8" in where else say("tools.fix_the_file")
        raise InputError(say("tools.cannot_import", where=where, advice=advice)) from None
    return module


def where_it_failed(error: BaseException, path: Path) -> str:
    """The user's file, its line and the error."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    line = lines[-1] if lines else getattr(error, "lineno", "?")
    whole = joined([type(error).__name__, phrase_of(error)], ": ")
    safe = one_line(redact_error(whole), 300)
    cause = whole if safe == whole else safe  # an error of Surefoot's own then keeps its id
    return say("tools.where_it_failed", file=path.name, line=line, cause=cause)
