"""What a careful run knows about the calls that failed, and about the lookups that are left to try."""

import re
from collections.abc import Sequence

from surefoot.nodes.agent.calls.history import closed_calls, latest_turns_first
from surefoot.nodes.agent.guards.view import RunView
from surefoot.origins.arguments import is_identifier
from surefoot.text.terms import STOP_WORDS, terms
from surefoot.tools.tool import Tool
from surefoot.types.calls import Call
from surefoot.types.verdicts import INVALID, INVENTED

# A tool's error is read only to offer a lookup, which changes nothing.
_WRONG_VALUE = re.compile(
    r"(?i)not[_ ](?:be )?found|unknown|invalid|no such|not (?:an?|available|exist)\b|\bno \w+ (?:named|with|for)"
    r"|\bis no\b|missing|\b(?:use|call|try|see|with) \W?[a-z]+_[a-z]+"
    r"|不存在|未找到|找不到|无效|缺少|[用试] ?[a-z]+_[a-z]+"
)
_IN_ANY_TOOL = {*STOP_WORDS, *terms("get use user id do when you")}


def lacks_a_value(call: Call) -> bool:
    """Did the call fail for want of a right value? An error that points to another tool says so too."""
    if call.outcome == "rejected":
        return call.cause in (INVENTED, INVALID)
    return call.outcome == "error" and bool(_WRONG_VALUE.search(call.result))


def failed_last(run: RunView) -> list[Call]:
    """The calls of the latest turn, if each of them lacked a value or names another tool in its error."""
    turn = next(latest_turns_first(run.graph_state), [])
    for call in turn:
        others = run.toolbox.allowed.keys() - {call.tool}
        names_a_tool = call.outcome == "error" and any(name in call.result for name in others)
        if not lacks_a_value(call) and not names_a_tool:
            return []
    return turn


def made_up_for(run: RunView) -> list[Call]:
    """The side effects that lacked a value and are still to do, if a lookup has just brought something new."""
    turn = next(latest_turns_first(run.graph_state), [])
    if not any(call.outcome == "ok" and not run.toolbox.has_effects(call.tool) for call in turn):
        return []
    calls = closed_calls(run.graph_state)
    done = {call.tool for call in calls if call.outcome == "ok"}
    return [
        call for call in calls if lacks_a_value(call) and run.toolbox.has_effects(call.tool) and call.tool not in done
    ]


def untried(failed: Sequence[Call], run: RunView) -> list[str]:
    """The tools without side effects that this run has not called, and that may find what these calls lacked."""
    if not failed:
        return []
    toolbox = run.toolbox
    tried = {tool for call in closed_calls(run.graph_state) for tool in call.tools}
    lookups = [tool for name, tool in toolbox.allowed.items() if not toolbox.has_effects(name) and name not in tried]
    lookups = [tool for tool in lookups if not _needs_an_id(tool) or _knows_an_id(run)]
    errors = " ".join(call.result for call in failed if call.outcome == "error")
    named = [tool.name for tool in lookups if tool.name in errors]
    changes = [call for call in failed if call.tool in toolbox.all and toolbox.has_effects(call.tool)]
    if named or not changes:  # that a lookup found nothing is an answer, unless it points to another
        return named
    subject = {term for call in changes for term in _subject_of(toolbox.all[call.tool])}
    # One that takes no argument and is about something else cannot know what the question means.
    return [tool.name for tool in lookups if _subject_of(tool) & subject or _arguments_of(tool)]


def _needs_an_id(tool: Tool) -> bool:
    return any(map(is_identifier, tool.schema["function"]["parameters"].get("required", ())))


def _knows_an_id(run: RunView) -> bool:
    """Has the user or a result given anything that looks like one? If not, the model can only ask."""
    return any(re.search(r"[\d@]|\w_\w", source.text.plain) for source in run.sources if source.kind != "answer")


def _arguments_of(tool: Tool) -> list[str]:
    return list(tool.schema["function"]["parameters"]["properties"])


def _subject_of(tool: Tool) -> set[str]:
    words = [tool.name, tool.schema["function"].get("description", ""), *_arguments_of(tool)]
    return set(terms(" ".join(words))) - _IN_ANY_TOOL
