"""Put rules into words: for a person who reads them, and for a model that has broken one."""

from surefoot.config.agent import Agent
from surefoot.messages import joined, say
from surefoot.rules.rulebook import Standing, Values
from surefoot.text.strings import call_text, one_line
from surefoot.types.rules import Requires


def in_words(tool: str, rule: Requires) -> str:
    """As in "cancel_order requires get_order with the same order_id"."""
    text: str = say("rules.requires", tool=tool, other=rule.tool)
    if rule.same:
        text = say("rules.with_the_same", rule=text, names=", ".join(rule.same))
    if rule.check:
        text = say("rules.and_a_check", rule=text)
    return say("marks.about", subject=text, text=one_line(rule.message, 300)) if rule.message else text


def rules_of(agent: Agent) -> list[str]:
    """One line for each thing that was declared."""
    lines = [in_words(tool, rule) for tool, rules in agent.toolbox.rules.items() for rule in rules]
    lines += [say("rules.is_required", tool=tool) for tool in agent.required]
    lines += [say("rules.can_be_undone", tool=tool) for tool in agent.toolbox.undoable]
    return lines + [say("rules.rolls_back")] * agent.rolls_back


def what_is_missing(rule: Requires, values: Values, standing: Standing) -> str:
    """The error for a call whose required step has not been taken, or is stale."""
    step = call_text(rule.tool, values) if values else rule.tool
    if standing.outdated_by:
        return _with_message(say("calls.step_is_stale", step=step, change=standing.outdated_by.tool), rule)
    return _with_message(say("calls.step_is_missing", step=step), rule)


def what_has_failed(rule: Requires, values: Values) -> str:
    """The error for a call whose check has said no."""
    if rule.message:
        return say("calls.breaks_a_rule", message=rule.message)
    return say("calls.failed_check", step=call_text(rule.tool, values) if values else rule.tool)


def _with_message(text: str, rule: Requires) -> str:
    return joined([text, say("calls.the_rule_is", message=rule.message)], " ") if rule.message else text
