"""One tool, made ready to be offered, checked and run."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.tools import Tool as SimpleTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_core.utils.pydantic import get_fields
from pydantic import Field

from surefoot.errors import InputError
from surefoot.text.strings import one_line
from surefoot.tools.injection import direct, injected_arguments
from surefoot.tools.offering import as_offered, is_recursive
from surefoot.tools.schemas import Checker
from surefoot.types.policies import ToolPolicy

ToolLike = BaseTool | Callable[..., Any]
POLICY_KEY = "surefoot_policy"  # in a tool's metadata: the policy that it has unless the user gives another
FOREIGN_KEY = "surefoot_foreign"  # likewise: somebody else chose its name, so it replaces no built-in tool


REPORT_KEY = "surefoot_report"  # in an artifact: a sub-agent's report


@dataclass(frozen=True)
class SubAgent:
    """What the caller knows of an agent that is one of its tools. `agent_tool` fills it in."""

    tools: Mapping[str, "Tool"]  # its own, and those of its sub-agents
    has_effects: bool
    is_untrusted: bool
    uses_the_ledger: bool  # its calls get rows in the caller's
    tools_that_pause: list[str]
    check_prices: Callable[[], None]


class AgentTool(StructuredTool):
    agent: Any = Field(exclude=True, repr=False)


def as_tool(tool: ToolLike) -> BaseTool:
    if isinstance(tool, BaseTool):
        return tool
    if not callable(tool) or not hasattr(tool, "__name__") or isinstance(tool, type):
        raise InputError(
            f"A tool must be a named function or a LangChain tool, not {one_line(repr(tool), 60)}. "
            "Tools that run at the provider are not supported."
        )
    _check_signature(tool)
    function: dict[str, Any] = {"coroutine" if inspect.iscoroutinefunction(tool) else "func": tool}
    try:
        if not inspect.getdoc(tool):
            return StructuredTool.from_function(**function, description=tool.__name__.replace("_", " "))
        return StructuredTool.from_function(**function, parse_docstring=True, error_on_invalid_docstring=False)
    except Exception as error:
        raise InputError(f"Cannot make a tool of {tool.__name__}: {one_line(str(error), 200)}") from None


def _check_signature(function: Callable[..., Any]) -> None:
    """LangChain would make a tool of these that no call can satisfy."""
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise InputError(f"{function.__name__} is a generator, which is not supported as a tool. Return its result.")
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return
    for name, parameter in parameters.items():
        is_taken = name in ("args", "kwargs") or (name == "callbacks" and "allback" not in str(parameter.annotation))
        is_named = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if parameter.kind is parameter.POSITIONAL_ONLY or (is_named and (is_taken or name.startswith("_"))):
            raise InputError(
                f"The parameter {name} of {function.__name__} is not supported: "
                f"LangChain cannot pass a positional-only "
                "one, or one named args, kwargs, callbacks or with a leading underscore. Rename it."
            )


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
        raise InputError(f"Cannot describe the arguments of {tool.name}: {one_line(str(error), 200)}") from None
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
        self.tool = direct(tool)
        # LangChain shows the model a field's name, but validates by its alias.
        fields = getattr(tool.args_schema, "model_fields", {})
        self.aliases = {name: field.alias for name, field in fields.items() if field.alias not in (None, name)}
        properties = parameters["properties"].items()
        self._defaults = {
            key: part["default"] for key, part in properties if isinstance(part, dict) and "default" in part
        }
        if isinstance(tool, StructuredTool | SimpleTool):
            self.is_sync, self.is_async = tool.func is not None, tool.coroutine is not None
        else:
            self.is_async = type(tool)._arun is not BaseTool._arun
            self.is_sync = not self.is_async  # where both exist, `_run` often only raises NotImplementedError

    def has_same_arguments(self, one: dict[str, Any], other: dict[str, Any]) -> bool:
        """Spelling out a default makes no other call."""
        return self.with_defaults(one) == self.with_defaults(other)

    def with_defaults(self, args: dict[str, Any]) -> dict[str, Any]:
        return self._defaults | args

    @property
    def has_effects(self) -> bool:
        """Does it change anything? An idempotent tool is taken to only read, unless it is guarded like a write.

        This is the one definition of a side effect. Whether a call is safe to repeat is `policy.idempotent`.
        """
        if self.agent and not self.agent.has_effects:
            return False
        return not self.policy.idempotent or self.policy.needs_approval or self.policy.serial

    @property
    def is_untrusted(self) -> bool:
        """Are its results outside text? A sub-agent's are, if it can read any."""
        return self.policy.untrusted or bool(self.agent and self.agent.is_untrusted)

    @property
    def needs_a_row(self) -> bool:
        """Is it bound by the ledger? A sub-agent is not, as each of its own calls is."""
        return not self.policy.idempotent and not (self.agent and self.agent.uses_the_ledger)
