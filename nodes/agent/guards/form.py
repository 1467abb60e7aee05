"""Rules on the form of a reply: is it whole, and can it be read?"""

from langchain_core.messages import AIMessage

from surefoot.models.replies import flaws
from surefoot.nodes.agent.guards.view import RunView
from surefoot.text.strings import one_line
from surefoot.types.calls import Call
from surefoot.types.verdicts import Reject, Stop, Verdict

MAX_UNREADABLE = 2  # replies in a row
HOW_TO_FIX = {
    "call_as_text": "You wrote a tool call as text, so nothing ran. Make a proper tool call, or answer in plain words.",
    "unreadable": "Your tool call could not be read, so nothing ran. Send its arguments as one valid JSON object.",
    "commentary": "You only said what you are going to do. Now call a tool, or give your final answer.",
    "empty": "Your reply was empty. Call a tool, or answer the question.",
}
WHAT_HAPPENED = {
    "call_as_text": "It wrote a tool call as text, so nothing ran.",
    "unreadable": "Its tool call could not be read, so nothing ran.",
    "commentary": "It only said what it was going to do.",
    "empty": "Its reply was empty.",
}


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
    if _is_last_chance(run) or run.counters.get("ending"):
        return Stop(WHAT_HAPPENED[problem], reason="malformed_output")
    if reply.tool_calls:
        return None  # each call gets its own message
    return Reject(HOW_TO_FIX[problem], reason="malformed_output")


def readable_call(call: Call, run: RunView) -> Verdict:
    """A call must be whole. Even one that looks whole may be part of a plan that was cut off."""
    found = flaws(run.reply)
    if found.get("ending") == "cut":
        return Reject("Error: not run: the reply was cut off. Make shorter or fewer calls.", reason="malformed_output")
    problem = found.get("broken", {}).get(call.id)
    if problem:
        message = f"Error: not run: send the arguments again as one JSON object; {problem}"
        return Reject(message, reason="malformed_output")
    return None


def fits_format(answer: str, run: RunView) -> Verdict:
    """With a `response_format`, the answer must fit it."""
    if not needs_reading(run):
        return None
    assert run.answer_format is not None
    try:
        run.answer_format.read(run.reply)
    except ValueError as problem:
        complaint = run.answer_format.complaint(problem, run.reply)
        if complaint is None:
            return Stop(f"The answer does not fit the required format: {problem}.", reason="malformed_output")
        return Reject(complaint, reason="malformed_output")
    return None


def needs_reading(run: RunView) -> bool:
    """Is there a format to read the answer by? Not if a hook has read it already, or ends the run in its own words."""
    is_read = run.graph_state.get("structured_response") is not None
    return run.answer_format is not None and not is_read and not run.counters.get("ending")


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
