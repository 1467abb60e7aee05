"""Rules on the form of a reply: is it whole, and can it be read?"""

from langchain_core.messages import AIMessage

from surefoot.messages import say
from surefoot.models.replies import flaws
from surefoot.nodes.agent.guards.view import RunView
from surefoot.text.strings import one_line
from surefoot.types.calls import Call
from surefoot.types.verdicts import Reject, Stop, Verdict

MAX_UNREADABLE = 2  # replies in a row


def not_refused(reply: AIMessage, run: RunView) -> Verdict:
    """A refusal or a content filter ends the run."""
    if flaws(reply).get("ending") == "refused":
        return Stop(one_line(flaws(reply)["text"], 300), reason="model_refused")
    return None


def not_cut_off(reply: AIMessage, run: RunView) -> Verdict:
    """Half an answer is no answer. Calls that were cut off get one more chance."""
    if flaws(reply).get("ending") != "cut":
        return None
    if reply.tool_calls and not _is_last_chance(run):
        return None
    return Stop(reason="output_limit")


def readable(reply: AIMessage, run: RunView) -> Verdict:
    """A reply must hold an answer or a call."""
    if not is_unreadable(reply):
        return None
    problem = "unreadable" if reply.tool_calls else flaws(reply).get("ending", "empty")
    if _is_last_chance(run) or run.control["is_final"]:
        return Stop(say(f"details.unusable.{problem}"), reason="malformed_output")
    if reply.tool_calls:
        return None  # each call gets its own message
    return Reject(say(f"corrections.unusable.{problem}"), reason="malformed_output")


def readable_call(call: Call, run: RunView) -> Verdict:
    """A call must be whole. Even one that looks whole may be part of a plan that was cut off."""
    found = flaws(run.reply)
    if found.get("ending") == "cut":
        return Reject(say("calls.cut_off"), reason="malformed_output")
    problem = found.get("broken", {}).get(call.id)
    if problem:
        message = say("calls.unreadable", problem=problem)
        return Reject(message, reason="malformed_output")
    return None


def is_unreadable(reply: AIMessage) -> bool:
    """Does the reply hold neither an answer nor a call that can be used?"""
    found = flaws(reply)
    if "ending" in found:
        return True
    if reply.tool_calls:
        return all(call["id"] in found.get("broken", ()) for call in reply.tool_calls)
    return not reply.text


def _is_last_chance(run: RunView) -> bool:
    return run.counters["unreadable"] + 1 >= MAX_UNREADABLE
