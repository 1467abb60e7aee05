"""What a careful run knows about the calls that failed, and about the lookups that are left to try."""

import re
from collections.abc import Sequence

from surefoot.core.calls import Call
from surefoot.core.terms import STOP_WORDS, terms
from surefoot.nodes.agent.calls.history import closed_calls, latest_turns_first
from surefoot.nodes.agent.state import AgentState
from surefoot.tools.toolbox import Tool, Toolbox

# Why a call was not run.
INVENTED = "invented_value"
INVALID = "invalid_arguments"
LOOP = "loop"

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


def failed_last(state: AgentState, toolbox: Toolbox) -> list[Call]:
    """The calls of the latest turn, if each of them lacked a value or names another tool in its error."""
    turn = next(latest_turns_first(state), [])
    for call in turn:
        names_a_tool = call.outcome == "error" and any(
            name in call.result for name in toolbox.allowed.keys() - {call.tool}
        )
        if not lacks_a_value(call) and not names_a_tool:
            return []
    return turn


def untried_lookups(state: AgentState, toolbox: Toolbox, for_tools: Sequence[str]) -> list[str]:
    """The tools without side effects that this run has not called, and that may find a value for these tools."""
    tried = {tool for call in closed_calls(state) for tool in call.tools}
    lookups = [tool for name, tool in toolbox.allowed.items() if not toolbox.has_effects(name) and name not in tried]
    errors = " ".join(call.result for call in failed_last(state, toolbox) if call.outcome == "error")
    named = [tool.name for tool in lookups if tool.name in errors]
    subject = {term for name in for_tools if name in toolbox.all for term in _subject_of(toolbox.all[name])}
    # One that takes no argument and is about something else cannot know what the question means.
    useful = [tool.name for tool in lookups if _subject_of(tool) & subject or _arguments_of(tool)]
    return named or useful


def _arguments_of(tool: Tool) -> list[str]:
    return list(tool.schema["function"]["parameters"]["properties"])


def _subject_of(tool: Tool) -> set[str]:
    words = [tool.name, tool.schema["function"].get("description", ""), *_arguments_of(tool)]
    return set(terms(" ".join(words))) - _IN_ANY_TOOL
