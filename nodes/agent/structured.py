"""What `response_format=` adds: the answer must fit a shape, and is given as `structured_response` too."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.config.answer_format import AnswerFormat
from surefoot.messages import say
from surefoot.nodes.agent.abort import to_abort
from surefoot.nodes.agent.calls.closing import tool_message
from surefoot.nodes.agent.calls.history import latest_reply, unjudged_calls
from surefoot.nodes.agent.finish import finish
from surefoot.nodes.agent.guard import guard, judge_calls, judge_calls_or_answer, seen, verdict_on_answer
from surefoot.nodes.agent.guards.view import RunView
from surefoot.nodes.agent.state import AgentState
from surefoot.nodes.step import Edges, handing
from surefoot.types.report import StepDetails
from surefoot.types.verdicts import Reject, Stop, Verdict


def with_structured_answers(edges: Edges, agent: Agent) -> Edges:
    """Give the agent the rule on the format, `guard` its way to judge, and `finish` the answer to add."""
    agent.answer_rules.insert(0, fits_format)
    edges = handing(edges, guard, judge_content=_judge_content)
    return handing(edges, finish, more_output=_final_response)


def fits_format(answer: str, run: RunView) -> Verdict:
    """With a `response_format`, the answer must fit it."""
    if not _needs_reading(run):
        return None
    assert run.answer_format is not None
    try:
        run.answer_format.read(run.reply)
    except ValueError as problem:
        complaint = run.answer_format.complaint(problem, run.reply)
        if complaint is None:
            return Stop(say("details.wrong_format", problem=problem), reason="malformed_output")
        return Reject(complaint, reason="malformed_output")
    return None


def _needs_reading(run: RunView) -> bool:
    """Is there a format to read the answer by? Not if it has been read already, nor if the reply is final."""
    is_read = run.graph_state.get("structured_response") is not None
    return run.answer_format is not None and not is_read and not run.control["is_final"]


async def _judge_content(view: RunView) -> Command[Any]:
    if view.answer_format and view.answer_format.answer_calls(view.reply):
        return await _judge_answer_call(view.answer_format, view)
    command = await judge_calls_or_answer(view)
    if view.step.chosen == "finish":
        return replace(command, update={**cast(Any, command.update), **_response(view)})
    return command


async def _judge_answer_call(answer_format: AnswerFormat, view: RunView) -> Command[Any]:
    """Judge an answer that came as a call. Real calls beside it are judged as usual."""
    answer = answer_format.text_of(view.reply)
    details: StepDetails = {}
    verdict = await verdict_on_answer(answer, view, details)
    if isinstance(verdict, Stop):
        return to_abort(view.step, view.control, verdict, details=details)

    ids = [asked["id"] for asked in answer_format.answer_calls(view.reply)]
    calls = unjudged_calls(view.graph_state, view.toolbox)
    others = [call for call in calls if call.id not in ids]
    if verdict:
        results = [call.ended("rejected", verdict.message) for call in calls if call.id in ids]
        return await judge_calls(others, view, {"messages": [tool_message(call) for call in results]})

    update = _response(view)
    confirmation = answer_format.confirmation(update.get("structured_response", answer))
    update["messages"] = [tool_message(call.ended("ok", confirmation)) for call in calls if call.id in ids]
    view.control = {**view.control, "answer": answer}
    if others:
        return await judge_calls(others, view, update)
    return view.step.go("finish", say("steps.accepted"), update | seen(view))


def _response(view: RunView) -> dict[str, Any]:
    if view.answer_format is None or not _needs_reading(view):
        return {}
    return {"structured_response": view.answer_format.read(view.reply)}


def _final_response(state: AgentState, agent: Agent) -> dict[str, Any]:
    """The guard has read it already. It is read again if a pause came between, since it is never stored."""
    if agent.answer_format is None:
        return {}
    response, reply = state.get("structured_response"), latest_reply(state)
    if response is None and reply and not state["run"]["stop"]:
        with suppress(ValueError):  # a final reply need not fit the format
            response = agent.answer_format.read(reply)
    return {"structured_response": None if state["run"]["stop"] else response}
