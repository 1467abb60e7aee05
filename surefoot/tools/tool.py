"""One tool, made ready to be offered, checked and run."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from langchain_core.messages import ToolCall
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.tools import Tool as SimpleTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_core.utils.pydantic import get_fields
from langgraph.errors import ParentCommand
from pydantic import Field

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.runtime.private_langchain import has_async_form
from surefoot.runtime.waiting import Waiter
from surefoot.text.strings import one_line
from surefoot.tools.as_json import returning_json
from surefoot.tools.injection import direct, injected_arguments
from surefoot.tools.offering import as_offered, is_recursive
from surefoot.tools.schemas import Checker
from surefoot.types.calls import Call
from surefoot.types.policies import ToolPolicy

ToolLike = BaseTool | Callable[..., Any]
Supply = Callable[[RunnableConfig], dict[str, Any]]
POLICY_KEY = "surefoot_policy"  # in a tool's metadata: the policy that it has unless the user gives another
ORIGIN_KEY = "surefoot_origin"  # likewise: see `Toolbox.origin_of_results`
OWN_WORDS_KEY = "surefoot_own_words"  # likewise: the model is meant to make up all its arguments
STAND_IN = "__surefoot_stand_in"  # a key of `configurable`: what takes the place of each tool, undo and reconcile
FOREIGN_KEY = "surefoot_foreign"  # likewise: somebody else chose its name, so it replaces no built-in tool


still_running: list[str] = []  # the keys of the calls that are in a thread now, abandoned ones too
REPORT_KEY = "surefoot_report"  # in an artifact: a sub-agent's report


@dataclass(frozen=True)
class SubAgent:
    """What the caller knows of an agent that is one of its tools. `agent_tool` fills it in."""

    tools: Mapping[str, "Tool"]  # its own, and those of its sub-agents
    has_effects: bool
    is_untrusted: bool
    uses_the_ledger: bool  # its calls get rows in the caller's
    tools_that_pause: list[str]
    unpriced_models: list[str]
    check_prices: Callable[[Any], None]  # given its caller's


class AgentTool(StructuredTool):
    agent: Any = Field(exclude=True, repr=False)


def as_tool(tool: ToolLike) -> BaseTool:
    if isinstance(tool, BaseTool):
        return tool
    if not callable(tool) or not hasattr(tool, "__name__") or isinstance(tool, type):
        raise InputError(say("setup.no_tool", given=one_line(repr(tool), 60)))
    _check_signature(tool)
    function: dict[str, Any] = {"coroutine" if inspect.iscoroutinefunction(tool) else "func": tool}
    try:
        if not inspect.getdoc(tool):
            return StructuredTool.from_function(**function, description=tool.__name__.replace("_", " "))
        return StructuredTool.from_function(**function, parse_docstring=True, error_on_invalid_docstring=False)
    except Exception as error:
        raise InputError(say("setup.cannot_make_a_tool", tool=tool.__name__, error=one_line(str(error), 200))) from None


def _check_signature(function: Callable[..., Any]) -> None:
    """LangChain would make a tool of these that no call can satisfy."""
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise InputError(say("setup.generator", tool=function.__name__))
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return
    for name, parameter in parameters.items():
        is_taken = name in ("args", "kwargs") or (name == "callbacks" and "allback" not in str(parameter.annotation))
        is_named = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if parameter.kind is parameter.POSITIONAL_ONLY or (is_named and (is_taken or name.startswith("_"))):
            raise InputError(say("setup.bad_parameter", name=name, tool=function.__name__))


def with_policy(tool: BaseTool, policy: ToolPolicy) -> BaseTool:
    return tool.model_copy(update={"metadata": {**(tool.metadata or {}), POLICY_KEY: policy}})


def function_schema(tool: BaseTool) -> dict[str, Any]:
    """A tool's name, description and parameters. A JSON Schema is kept exactly as it was written."""
    try:
        if isinstance(tool.args_schema, dict):
            parameters = {"type": "object", **tool.args_schema}
            return {"name": tool.name, "description": tool.description, "parameters": parameters}
        function: dict[str, Any] = convert_to_openai_tool(tool)["function"]
        own = tool.tool_call_schema
        if hasattr(own, "model_json_schema") and is_recursive(own.model_json_schema()):
            function["parameters"] = {"type": "object", **own.model_json_schema()}
        function["parameters"].setdefault("required", [])
    except Exception as error:
        raise InputError(say("setup.cannot_describe", tool=tool.name, error=one_line(str(error), 200))) from None
    return function


class Tool:
    """One tool, ready to be offered, checked and run."""

    def __init__(self, tool: BaseTool, policy: ToolPolicy, model_name: str) -> None:
        self.name, self.policy, self.model_name = tool.name, policy, model_name
        function = function_schema(tool)
        parameters = as_offered(function["parameters"])
        if any(name.startswith("v__") for name in parameters["properties"]) and getattr(tool, "func", None):
            _check_signature(tool.func)  # type: ignore[attr-defined]
        self.schema: dict[str, Any] = {
            "type": "function",
            "function": {**function, "name": model_name, "parameters": parameters},
        }
        self.checker = Checker(function["parameters"], tool.name)
        self.injected = injected_arguments(tool)
        self.given = tool
        self.agent: SubAgent | None = tool.agent if isinstance(tool, AgentTool) else None
        self.hidden = set() if isinstance(tool.args_schema, dict) else set(get_fields(tool.get_input_schema()))
        self.hidden -= parameters["properties"].keys()  # arguments that the model never sees
        self._tool = direct(tool)
        # LangChain shows the model a field's name, but validates by its alias.
        fields = getattr(tool.args_schema, "model_fields", {})
        self._aliases = {name: field.alias for name, field in fields.items() if field.alias not in (None, name)}
        properties = parameters["properties"].items()
        self._defaults = {
            key: part["default"] for key, part in properties if isinstance(part, dict) and "default" in part
        }
        if isinstance(tool, StructuredTool | SimpleTool):
            self._is_sync, self._is_async = tool.func is not None, tool.coroutine is not None
        else:
            self._is_async = has_async_form(tool)
            self._is_sync = not self._is_async  # where both exist, `_run` often only raises NotImplementedError

    def give_json(self) -> None:
        """For a tool whose result a rule's check or an undo reads."""
        self._tool = direct(returning_json(self.given))

    async def run(self, call: Call, hidden: Supply, config: RunnableConfig, wait: Waiter, seconds: float) -> Any:
        """Return what the tool returns, or raise what it raises. `hidden` gives the arguments that no model sees."""

        def enter(invoke: Callable[..., Any]) -> Any:
            args = json.loads(json.dumps(call.args, default=str))  # a tool may change its arguments, but not ours
            args |= {alias: args[name] for name, alias in self._aliases.items() if name in args}
            return invoke(ToolCall(name=self.name, args=args | hidden(config), id=call.id, type="tool_call"), config)

        def enter_thread() -> Any:
            still_running.append(call.key)
            try:
                return enter(self._tool.invoke)
            finally:
                still_running.remove(call.key)

        work = enter_thread if self._is_sync else None
        awork = partial(enter, self._tool.ainvoke) if self._is_async else None
        try:
            return await wait.call(seconds, work, awork)
        except ParentCommand as signal:  # a graph inside the tool has a command for this one
            return replace(signal.args[0], graph=None)

    def has_same_arguments(self, one: dict[str, Any], other: dict[str, Any]) -> bool:
        """Spelling out a default makes no other call."""
        return self.with_defaults(one) == self.with_defaults(other)

    def with_defaults(self, args: dict[str, Any]) -> dict[str, Any]:
        return self._defaults | args

    @property
    def has_effects(self) -> bool:
        """As its policy says. A sub-agent has side effects only if one of its tools has."""
        return self.policy.has_effects and (self.agent is None or self.agent.has_effects)

    @property
    def is_untrusted(self) -> bool:
        """Are its results outside text? A sub-agent's are, if it can read any."""
        return self.policy.untrusted or bool(self.agent and self.agent.is_untrusted)

    @property
    def needs_a_row(self) -> bool:
        """Is it bound by the ledger? A sub-agent is not, as each of its own calls is."""
        if self.agent and self.agent.uses_the_ledger:
            return False
        return not self.policy.idempotent or self.policy.undo is not None
