"""What a `Requires` means. A live run and a trial on recorded runs both ask here, so they cannot disagree."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from surefoot.config.toolbox import Toolbox
from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.runtime.copies import copied
from surefoot.text.strings import was_cut
from surefoot.types.calls import Call
from surefoot.types.policies import ToolPolicy
from surefoot.types.report import STANDS, SUCCEEDED
from surefoot.types.rules import Requires

Values = dict[str, Any]  # of a rule's `same` arguments, in one call
Parameters = Mapping[str, Any]  # a tool's JSON Schema


class Standing(NamedTuple):
    """How the thread stands with one rule."""

    found: Call | None  # the newest success of the required tool
    outdated_by: Call | None = None  # a side effect that has made it stale

    @property
    def is_met(self) -> bool:
        return self.found is not None and self.outdated_by is None


@dataclass(frozen=True)
class Rulebook:
    """The rules, and what must be known of the tools to apply them. Each mapping goes by a tool's name."""

    rules: Mapping[str, Sequence[Requires]]
    policies: Mapping[str, ToolPolicy]
    parameters: Mapping[str, Parameters]
    offered: Collection[str]  # the tools that Surefoot may call itself
    has_effects: Callable[[str], bool]
    is_agent: Callable[[str], bool] = lambda tool: False

    @classmethod
    def of(cls, toolbox: Toolbox) -> "Rulebook":
        policies = {name: tool.policy for name, tool in toolbox.reachable.items()}
        parameters = {name: tool.schema["function"]["parameters"] for name, tool in toolbox.reachable.items()}
        return cls(toolbox.rules, policies, parameters, toolbox.allowed, toolbox.has_effects, toolbox.is_agent)

    def arguments_of(self, call: Call) -> dict[str, Any]:
        """With the defaults of those that it leaves out."""
        properties = self.parameters.get(call.tool, {}).get("properties", {})
        defaults = {name: part["default"] for name, part in properties.items() if "default" in _as_dict(part)}
        return defaults | call.args

    def values_for(self, rule: Requires, call: Call) -> Values:
        arguments = self.arguments_of(call)
        return {name: arguments[name] for name in rule.same if name in arguments}

    def can_look_up(self, rule: Requires, values: Values) -> bool:
        """Is the required tool safe to call, with nothing but these values?"""
        needs = self.parameters.get(rule.tool, {}).get("required", ())
        return rule.tool in self.offered and self._is_idempotent(rule.tool) and values.keys() >= set(needs)

    def is_step(self, call: Call, rule: Requires, values: Values) -> bool:
        """Is it the call that the rule asks for? It is also if a fallback served it, or a hook changed it."""
        forms = [call.but(**call.original)] if call.original else []
        for form in (call, *forms):
            if rule.tool in form.tools:
                own = self.values_for(rule, form)
                if all(_is_same(own.get(name), values.get(name)) for name in rule.same):
                    return True
        return False

    def outdates(self, call: Call, rule: Requires, values: Values) -> bool:
        """Would this call make the rule's lookup stale? A required step that is no lookup never goes stale."""
        if not self.has_effects(call.tool) or call.tool == rule.tool or not self._is_idempotent(rule.tool):
            return False
        if not values:  # nothing says what the result is about, so it is read again only where that is free
            return rule.check is not None and self.can_look_up(rule, values)
        if self.is_agent(call.tool):  # once it has reported, its own calls stand for it
            return call.outcome in (None, "unknown")
        if any(name in call.args and not _is_same(call.args[name], value) for name, value in values.items()):
            return False
        return any(_is_same(leaf, part) for leaf in _leaves(call.args) for part in _leaves(values))

    def standing(self, rule: Requires, values: Values, earlier: Sequence[Call]) -> Standing:
        """`earlier` are the calls of the thread that have ended, oldest first."""
        for position in reversed(range(len(earlier))):
            found = earlier[position]
            if rule.check and found.attempts and found.outcome == "error" and self.is_step(found, rule, values):
                break  # the newest result is an error, and no older one speaks for it
            if found.outcome in STANDS and self.is_step(found, rule, values):
                beside = [call for call in earlier[:position] if call.turn == found.turn and not found.via]
                ran = [call for call in (*beside, *earlier[position + 1 :]) if call.outcome in (*SUCCEEDED, "unknown")]
                return Standing(found, next((call for call in ran if self.outdates(call, rule, values)), None))
        return Standing(None)

    def given_to_the_check(self, found: Call, call: Call) -> list[Any]:
        """Its two arguments. Part of a result is not judged, as the rest might say otherwise."""
        if was_cut(found.result):
            raise InputError(say("rules.result_was_cut"))
        return [found.parsed_result, copied(self.arguments_of(call))]

    def _is_idempotent(self, tool: str) -> bool:
        return tool in self.policies and self.policies[tool].idempotent


def _as_dict(schema: object) -> Mapping[str, Any]:
    return schema if isinstance(schema, dict) else {}  # JSON Schema allows `true` for "anything"


def _is_same(one: object, other: object) -> bool:
    """One tool may take an id as a number, and another as a text."""
    return one == other or ({type(one), type(other)} == {int, str} and str(one) == str(other))


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)
    else:
        yield value
