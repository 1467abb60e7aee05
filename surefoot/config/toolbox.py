"""The tools of one agent, each with its schema, its checker and its policy, prepared once."""

import copy
import functools
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from langchain_core.tools import BaseTool

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.models.replies import legal_name
from surefoot.tools.tool import ORIGIN_KEY, POLICY_KEY, AgentTool, Tool, ToolLike, as_tool
from surefoot.types.calls import Call
from surefoot.types.policies import THE_MODEL, ToolPolicy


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
                raise InputError(say("setup.same_name", name=name))
        check = functools.partial(check_tools, names)
        allow = [allow] if isinstance(allow, str) else allow
        check(say("setup.the_allow_list"), allow or ())
        sub_agents = [tool.agent for tool in given if isinstance(tool, AgentTool)]
        inside = {name: tool for sub_agent in reversed(sub_agents) for name, tool in sub_agent.tools.items()}
        check("policies", [name for name in policies if not (name in inside and _binds_sub_agents(policies[name]))])
        self.all: dict[str, Tool] = {}
        self._by_model_name: dict[str, Tool] = {}
        for tool in given:
            own = (tool.metadata or {}).get(POLICY_KEY) or ToolPolicy()
            policy = policies.get(tool.name) or ToolPolicy()
            if not isinstance(policy, ToolPolicy):
                raise InputError(say("setup.not_a_policy", tool=tool.name, given=type(policy).__name__))
            policy = policy.over(own)
            check(say("setup.the_fallback", tool=tool.name), {policy.fallback or THE_MODEL} - {THE_MODEL})
            legal = legal_name(tool.name)
            if legal != tool.name and (legal in names or legal in self._by_model_name):
                legal = legal_name(tool.name, unique=True)
            self.all[tool.name] = self._by_model_name[legal] = Tool(tool, policy, legal)
        self.allowed = {name: tool for name, tool in self.all.items() if allow is None or name in allow}
        for name in policies.keys() - self.all.keys():
            inside[name] = Tool(inside[name].given, policies[name].over(inside[name].policy), name)
        self.reachable = inside | self.all  # with the tools of sub-agents
        declared = {**policies, **{name: tool.policy for name, tool in self.all.items()}}
        self.rules = {name: policy.requires for name, policy in declared.items() if policy.requires}
        self.undoable = {name: tool for name, tool in (*inside.items(), *self.all.items()) if tool.policy.undo}
        checked = {rule.tool for rules in self.rules.values() for rule in rules if rule.check}
        for name in (checked | self.undoable.keys()) & self.all.keys():
            self.all[name].give_json()
        self.dispensable = _left_to_the_model(self.reachable)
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
        """A tool that is not known, such as one that a hook has brought, is taken to have side effects."""
        return name not in self.reachable or self.reachable[name].has_effects

    def is_untrusted(self, name: str) -> bool:
        return name in self.all and self.all[name].is_untrusted

    def origin_of_results(self, name: str) -> str:
        """Of a tool's results: "the tool", "earlier result" if it shows one again, or "none" if they prove nothing."""
        metadata = self.all[name].given.metadata if name in self.all else None
        return str((metadata or {}).get(ORIGIN_KEY, "the tool"))

    def may_give_outside_text(self, name: str) -> bool:
        return self.is_untrusted(name) or (self.has_untrusted and self.origin_of_results(name) == "earlier result")

    def is_agent(self, name: str) -> bool:
        return name in self.reachable and self.reachable[name].agent is not None

    def identity(self, call: Call) -> list[Any]:
        """What a call has in common with every repeat of it."""
        asked = call.original or {"tool": call.tool, "args": call.args}  # a hook may add something new each time
        tool = self.all.get(asked["tool"])
        args = tool.with_defaults(asked["args"]) if tool else asked["args"]
        if self.policy(call.tool).polled:  # one reply may hold it twice
            return [asked["tool"], args, call.position]
        return [asked["tool"], args]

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
        toolbox.reachable = self.reachable | toolbox.all
        if tool.name in self.allowed or not self.has_allow_list:
            toolbox.allowed = self.allowed | {tool.name: toolbox.all[tool.name]}
        return toolbox

    def why_not(self, name: str) -> str:
        """Why a tool that is not allowed cannot be called, in words for the model."""
        choices = ", ".join(tool.model_name for tool in self.allowed.values()) or "none"
        if name in self.all:
            return say("calls.not_allowed", tool=name, tools=choices)
        return say("calls.no_such_tool", tool=name, tools=choices)


def _binds_sub_agents(policy: object) -> bool:
    """The rest of a policy must be given to the agent that has the tool."""
    return isinstance(policy, ToolPolicy) and policy.sets_only("requires", "undo")


def _left_to_the_model(tools: Mapping[str, Tool]) -> set[str]:
    """The tools that the model may answer without. There are none where a tool has that fallback's name."""
    names = {name for name, tool in tools.items() if tool.policy.fallback == THE_MODEL and THE_MODEL not in tools}
    for name in sorted(names):
        if tools[name].has_effects:
            raise InputError(say("setup.model_cannot_stand_in", tool=name))
    return names


def check_tools(known: Collection[str], setting: str, names: Iterable[str]) -> None:
    """Raise `InputError` if a setting names a tool that is not known."""
    for name in names:
        if name not in known:
            raise InputError(say("setup.not_a_tool", setting=setting, name=name, tools=", ".join(known) or "none"))
