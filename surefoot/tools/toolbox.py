"""The tools of one agent, each with its schema, its checker and its policy, prepared once."""

import copy
import functools
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.tools import Tool as SimpleTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_core.utils.pydantic import get_fields

from surefoot.core.calls import Call
from surefoot.core.errors import InputError
from surefoot.core.policies import ToolPolicy
from surefoot.core.text import one_line
from surefoot.models.replies import legal_name
from surefoot.tools.delegation import AgentTool
from surefoot.tools.injection import direct, injected_arguments
from surefoot.tools.offering import as_offered, is_recursive
from surefoot.tools.schemas import Checker

ToolLike = BaseTool | Callable[..., Any]
POLICY_KEY = "surefoot_policy"  # in a tool's metadata: the policy that it has unless the user gives another
FOREIGN_KEY = "surefoot_foreign"  # likewise: somebody else chose its name, so it replaces no built-in tool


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
        self.agent = tool.agent if isinstance(tool, AgentTool) else None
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
    def needs_a_row(self) -> bool:
        """Is it bound by the ledger? A sub-agent is not, as each of its own calls is."""
        is_sub_agent = self.agent is not None and self.agent.checkpointer is not False
        return not self.policy.idempotent and not is_sub_agent


class Toolbox:
    """All the tools of one agent, and which of them are allowed."""

    def __init__(
        self,
        tools: Iterable[ToolLike],
        policies: Mapping[str, ToolPolicy] | None = None,
        allow: Collection[str] | None = None,
    ) -> None:
        given = [as_tool(tool) for tool in tools]
        names = [tool.name for tool in given]
        policies = policies or {}
        for name in names:
            if names.count(name) > 1:
                raise InputError(f"Two tools are named {name!r}. Rename one.")
        check = functools.partial(_check_names, names)
        allow = [allow] if isinstance(allow, str) else allow
        check("The allow-list", allow or ())
        check("policies", policies)
        self.all: dict[str, Tool] = {}
        self._by_model_name: dict[str, Tool] = {}
        for tool in given:
            own = (tool.metadata or {}).get(POLICY_KEY) or ToolPolicy()
            policy = policies.get(tool.name) or ToolPolicy()
            if not isinstance(policy, ToolPolicy):
                raise InputError(f"The policy of {tool.name} must be a ToolPolicy, not {type(policy).__name__}.")
            policy = policy.over(own)
            check(f"The fallback of {tool.name}", [policy.fallback] if policy.fallback else ())
            legal = legal_name(tool.name)
            if legal != tool.name and (legal in names or legal in self._by_model_name):
                legal = legal_name(tool.name, unique=True)
            self.all[tool.name] = self._by_model_name[legal] = Tool(tool, policy, legal)
        self.allowed = {name: tool for name, tool in self.all.items() if allow is None or name in allow}
        self.has_allow_list = allow is not None
        self.model_names = {name: tool.model_name for name, tool in self.all.items()}
        self.has_untrusted = any(map(self.is_untrusted, self.all))
        self.direct = {tool.name for tool in given if tool.return_direct}

    def own_name(self, model_name: str) -> str:
        return self._by_model_name[model_name].name if model_name in self._by_model_name else model_name

    def decoded(self, name: str, args: dict[str, Any]) -> dict[str, Any]:
        """A call's arguments, with those decoded that the model sent as JSON strings."""
        return self.all[name].checker.decoded(args) if name in self.all else args

    def policy(self, name: str) -> ToolPolicy:
        return self.all[name].policy if name in self.all else ToolPolicy()

    def has_effects(self, name: str) -> bool:
        """Does the tool change anything? An idempotent one is taken to only read, unless it is guarded like a write."""
        tool = self._anywhere(name)
        if tool is None:
            return True
        if tool.agent and not any(map(tool.agent.parts.toolbox.has_effects, tool.agent.parts.toolbox.allowed)):
            return False
        return not tool.policy.idempotent or tool.policy.needs_approval or tool.policy.serial

    def is_untrusted(self, name: str) -> bool:
        """Are its results outside text? A sub-agent's are, if it can read any."""
        tool = self.all.get(name)
        return tool is not None and (
            tool.policy.untrusted or bool(tool.agent and tool.agent.parts.toolbox.has_untrusted)
        )

    def is_agent(self, name: str) -> bool:
        tool = self._anywhere(name)
        return tool is not None and tool.agent is not None

    def _anywhere(self, name: str) -> Tool | None:
        """The tool of this name, here or in a sub-agent."""
        if name in self.all:
            return self.all[name]
        inner = (tool.agent.parts.toolbox._anywhere(name) for tool in self.all.values() if tool.agent)
        return next(filter(None, inner), None)

    def is_same_call(self, tool: str, args: dict[str, Any], earlier: Call) -> bool:
        """Would calling this tool with these arguments repeat an earlier call?"""
        if earlier.original == {"tool": tool, "args": args}:
            return True
        if tool not in earlier.tools or earlier.cause == "malformed_output":  # its arguments could not be read
            return False
        if tool in self.all:
            return self.all[tool].has_same_arguments(args, earlier.args)
        return args == earlier.args

    def is_same_use(self, one: Call, other: Call) -> bool:
        """Do these two run the same tool with the same arguments, whatever they were before?"""
        if one.tool != other.tool:
            return False
        if one.tool in self.all:
            return self.all[one.tool].has_same_arguments(one.args, other.args)
        return one.args == other.args

    def with_tool(self, tool: BaseTool) -> "Toolbox":
        """These tools and one that a hook has brought. A policy and the allow-list go by its name."""
        known = self.all.get(tool.name)
        if known and known.given is tool:
            return self
        policy = known.policy if known else (tool.metadata or {}).get(POLICY_KEY) or ToolPolicy()
        toolbox = copy.copy(self)
        toolbox.all = self.all | {tool.name: Tool(tool, policy, legal_name(tool.name))}
        if tool.name in self.allowed or not self.has_allow_list:
            toolbox.allowed = self.allowed | {tool.name: toolbox.all[tool.name]}
        return toolbox

    def why_not(self, name: str) -> str:
        """Why a tool that is not allowed cannot be called, in words for the model."""
        choices = ", ".join(tool.model_name for tool in self.allowed.values()) or "none"
        if name in self.all:
            return f"Error: permission_denied: {name} is not allowed in this run. Allowed tools: {choices}."
        return f"Error: there is no tool named {name!r}. The tools are: {choices}."


def _check_names(known: list[str], owner: str, names: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(
                f"{owner} names {name!r}, which is not a tool. The tools are: {', '.join(known) or 'none'}."
            )
