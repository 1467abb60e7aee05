"""guard: judge the reply. Its form first; then an answer's citations and format, or each call."""

from typing import Any

from langchain_core.messages import AIMessage, RemoveMessage
from langgraph.types import Command

from surefoot.core.passages import cited_numbers
from surefoot.core.report import StepDetails, StopReason
from surefoot.core.text import cut, one_line
from surefoot.models.replies import flaws
from surefoot.nodes.agent import rules
from surefoot.nodes.agent.abort import to_abort
from surefoot.nodes.agent.admission import admit, dispatch
from surefoot.nodes.agent.calls import (
    closing,
    last_word,
    observation,
    opened,
    past_turns,
    repeats_arguments,
    run_passages,
)
from surefoot.nodes.agent.parts import Agent
from surefoot.nodes.agent.state import AgentState, Run
from surefoot.nodes.step import Step
from surefoot.runtime.streaming import withdraw

MAX_REJECTED_CHARS = 4000
_UNREADABLE = {
    "call_as_text": "You wrote a tool call as text, so nothing ran. Make a proper tool call, or answer in plain words.",
    "unreadable": "Your tool call could not be read, so nothing ran. Send its arguments as one valid JSON object.",
    "empty": "Your reply was empty. Call a tool, or answer the question.",
}


def guard(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    run, reply = state["run"], state["messages"][-1]
    if state["open_calls"]:  # `fallback` changed a call's tool, and the new one is guarded like any other
        changed = [call for call in state["open_calls"].values() if call["stage"] == "new"]
        return dispatch(state, run, admit(changed, past_turns(state), run, agent, step), step)
    assert isinstance(reply, AIMessage)
    ending = flaws(reply).get("ending")
    if ending == "refused":
        return to_abort(step, run, "model_refused", *_taken_back(reply), detail=one_line(flaws(reply)["text"], 300))
    if reply.tool_calls:
        return _judge_calls(state, reply, agent, step)
    if ending == "cut":
        return to_abort(step, run, "output_limit", *_taken_back(reply), partial=str(reply.text))
    if ending or not reply.text:
        run = {**run, "unreadable": run["unreadable"] + 1}
        again = run["unreadable"] < rules.MAX_UNREADABLE
        return _send_back(reply, run, step, _UNREADABLE[ending or "empty"], None if again else "malformed_output")
    return _judge_answer(state, reply, agent, step)


def _judge_calls(state: AgentState, reply: AIMessage, agent: Agent, step: Step) -> Command[Any]:
    is_cut, broken = flaws(reply).get("ending") == "cut", flaws(reply).get("broken", {})
    calls, told = [], []
    for call in (opened(asked, agent.toolbox) for asked in reply.tool_calls):
        if is_cut:  # even a call that looks whole: it is part of a plan that is not
            told.append(
                observation(call, "rejected", "Error: not run: the reply was cut off. Make shorter or fewer calls.")
            )
        elif call["id"] in broken:
            problem = f"Error: not run: send the arguments again as one JSON object; {broken[call['id']]}"
            told.append(observation(call, "rejected", problem))
        else:
            calls.append(call)
    run: Run = {**state["run"], "unreadable": 0 if calls else state["run"]["unreadable"] + 1}
    turns = past_turns(state) if repeats_arguments(state, calls, agent.toolbox) else []
    stop: StopReason | None = None
    if run["unreadable"] >= rules.MAX_UNREADABLE:
        stop = "output_limit" if is_cut else "malformed_output"
    elif calls and rules.is_loop(calls, turns[:-1], agent.toolbox, agent.limits):
        stop = "repeated_action"
    elif rules.is_late(agent.limits, step.clock):
        stop = "time_limit"
    if stop:
        return to_abort(
            step, run, stop, closing(told + [last_word(call, f"the run stopped ({stop})") for call in calls])
        )
    verdicts = admit(calls, turns, run, agent, step)
    verdicts.told[:0] = told
    return dispatch(state, run, verdicts, step)


def _judge_answer(state: AgentState, reply: AIMessage, agent: Agent, step: Step) -> Command[Any]:
    run: Run = {**state["run"], "unreadable": 0, "mends": state["run"]["mends"] + 1}
    again, answer = run["mends"] <= rules.MAX_MENDS, str(reply.text)
    if agent.answer_format:
        try:
            agent.answer_format.read(answer)
        except ValueError as error:
            note = f"Your answer does not fit the required format: {error}. Answer again, with the JSON alone."
            return _send_back(reply, run, step, note, None if again else "malformed_output")
    if agent.retriever is None:
        return step.go("finish", "the answer is accepted")
    offered = run_passages(state)
    sources = [m.text for m in state["messages"][run["question"] : -1] if m.type != "ai"]
    cited = cited_numbers(answer, offered, [*sources, *(passage["text"] for passage in offered.values())])
    # In JSON, [3] is as likely a list as a citation.
    if (invented := [n for n in cited if n not in offered]) and not agent.answer_format:
        valid = " ".join(f"[{n}]" for n in list(offered)[-20:]) or "none"
        note = f"You cited [{invented[0]}], but no such passage was given. Answer again; the passages are: {valid}."
        return _send_back(reply, run, step, note, None if again else "unverified_citation")
    if not (passages := [offered[n] for n in cited if n in offered]):
        return step.go("finish", "the answer is accepted")
    reply = reply.model_copy(update={"response_metadata": {**reply.response_metadata, "passages": passages}})
    return step.go("finish", f"the answer is accepted, with {len(passages)} citation(s)", {"messages": [reply]})


def _send_back(reply: AIMessage, run: Run, step: Step, note: str, stop: StopReason | None) -> Command[Any]:
    problem = note.partition(". ")[0]
    update, details = _taken_back(reply)
    if stop:
        retold = problem.replace("Your ", "Its ").replace("You ", "It ")
        return to_abort(step, run, stop, update, details, detail=f"({retold}.)")
    details["note"] = note
    return step.go("plan", f"sent back: {problem}", update | {"run": run}, **details)


def _taken_back(reply: AIMessage) -> tuple[dict[str, Any], StepDetails]:
    """The reply leaves the conversation, and stays in the step's record."""
    if reply.text:
        withdraw(reply.id)
    rejected = cut(flaws(reply).get("text") or reply.text, MAX_REJECTED_CHARS)
    return {"messages": [RemoveMessage(id=reply.id or "")]}, {
        "rejected": rejected,
        "kind": flaws(reply).get("ending", ""),
    }
