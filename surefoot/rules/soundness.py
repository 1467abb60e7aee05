"""Refuse rules that could never be met, when the agent is built."""

from graphlib import CycleError, TopologicalSorter

from surefoot.config.toolbox import check_tools
from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.rules.rulebook import Rulebook


def check_rules(book: Rulebook) -> None:
    """Each must name tools and arguments that exist, and no tool may have to come before itself."""
    for tool, rules in book.rules.items():
        for rule in rules:
            check_tools(book.parameters, say("rules.a_rule_of", tool=tool), [rule.tool])
            for name in rule.same:
                _check_argument(name, tool, book)
                _check_argument(name, rule.tool, book)
    check_order(book)


def check_order(book: Rulebook) -> None:
    try:
        TopologicalSorter({tool: [rule.tool for rule in rules] for tool, rules in book.rules.items()}).prepare()
    except CycleError as error:
        raise InputError(say("rules.circle", tools=" -> ".join(reversed(error.args[1])))) from None


def _check_argument(name: str, tool: str, book: Rulebook) -> None:
    arguments = book.parameters[tool].get("properties", {})
    if name not in arguments:
        raise InputError(say("rules.no_such_argument", name=name, tool=tool, names=", ".join(arguments) or "none"))
