"""run_code: run a snippet up to its next call, and hand that call to the guard. At its end, give the model its result.

Between two calls the snippet is a stored snapshot. So it can wait for a yes, or go on in another process.
"""

import uuid
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage, ToolCall
from langgraph.types import Command, Overwrite

from surefoot.config.agent import Agent
from surefoot.messages import say
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.abort import to_abort
from surefoot.nodes.agent.calls.closing import HIDES, UNKNOWN, tool_message
from surefoot.nodes.agent.code.sandbox import Progress, advance
from surefoot.nodes.agent.code.snippets import NAME, SECONDS, functions_of, prefix_of, unfinished
from surefoot.nodes.agent.state import AgentState, keeping
from surefoot.nodes.step import Step
from surefoot.runtime.waiting import CancelError
from surefoot.stores.results import keep, with_whole_result
from surefoot.text.secrets import redact
from surefoot.text.strings import call_text, one_line, was_cut, well_formed
from surefoot.tools.results import error_text
from surefoot.types.calls import Call
from surefoot.types.report import brief
from surefoot.types.verdicts import Stop

MAX_LISTED = 100  # changes, in the note for the model
MAX_FAILURES = 5


async def run_code(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    stop = budgets.too_few_steps(["run_code", "guard", "act", "observe", "plan"], agent, step)
    if stop:
        return to_abort(step, state["run"], stop)
    snippet = unfinished(state)[0]
    made = [Call(**stored) for stored in state["closed_calls"] if stored["id"].startswith(prefix_of(snippet))]
    try:
        progress = await _next_stop(snippet, made, state, agent, step)
        name = progress.snapshot and await keep(progress.stored(), step.owner, blocking=step.wait.blocking)
    except CancelError:
        return to_abort(step, state["run"], Stop(reason="cancelled"))
    except Exception as error:  # its snapshot is gone or cannot be stored, or the run's time is up
        progress, name = Progress(error=say("code.crashed", error=error_text(error))), ""
    if name:
        return _hand_over(progress, name, snippet, state, agent, step)
    return await _end(progress, snippet, made, state, agent, step)


async def _next_stop(snippet: Call, made: list[Call], state: AgentState, agent: Agent, step: Step) -> Progress:
    notes = state["run"]["options"].get("code", {})
    before, answer = Progress(), None
    if notes.get("paused"):
        stored = await with_whole_result(snippet.but(kept=notes["paused"]), step.owner, blocking=step.wait.blocking)
        before = Progress.of(stored.result)
    why = _why_it_must_end(snippet, made, state)
    if why:
        return Progress(printed=before.printed, error=why)
    if before.snapshot:
        last = next((call for call in made if call.id == notes["waits_for"]), None)
        answer = await _answer_from(last, agent, step)

    tools = functions_of(agent.toolbox)
    functions = {name: list(tool.schema["function"]["parameters"]["properties"]) for name, tool in tools.items()}
    seconds = agent.toolbox.policy(NAME).timeout or SECONDS
    work = partial(advance, snippet.args["code"], before, answer, functions, seconds)
    return await step.wait.call(budgets.seconds_left(agent, step), work)


def _why_it_must_end(snippet: Call, made: list[Call], state: AgentState) -> str:
    """These are for the model to deal with, so the code cannot catch them."""
    if made and made[-1].outcome == "unknown":
        return say("code.unknown", call=call_text(made[-1].tool, made[-1].args))
    if made and made[-1].cause == "tool_limit":
        return made[-1].result
    for message in reversed(state["messages"]):
        if message.type == "human":
            return say("code.overtaken") if message.id != state["run"]["question"] else ""
        if any(call["id"] == snippet.id for call in getattr(message, "tool_calls", ())):
            break
    return ""


async def _answer_from(call: Call | None, agent: Agent, step: Step) -> dict[str, Any]:
    """What the function returns or raises. Code never gets part of a result as if it were all."""
    if call is None:
        return {"exc_type": "PermissionError", "message": str(say("code.removed"))}
    call = await with_whole_result(call, step.owner, blocking=step.wait.blocking)
    if call.outcome != "ok" and call.cause not in ("repeated_action", "respond"):
        return {"exc_type": "PermissionError" if call.outcome == "rejected" else "RuntimeError", "message": call.result}
    if was_cut(call.result):
        return {"exc_type": "RuntimeError", "message": str(say("code.result_too_long", tool=call.tool))}
    value, tool = call.parsed_result, agent.toolbox.all.get(call.tool)
    function = tool and (getattr(tool.given, "func", None) or getattr(tool.given, "coroutine", None))
    gives_text = getattr(function, "__annotations__", {}).get("return") in (str, "str") and call.tool != "calculator"
    return {
        "return_value": call.result if gives_text and not isinstance(value, dict | list) else value
    }  # "12" is no 12


def _hand_over(
    progress: Progress, name: str, snippet: Call, state: AgentState, agent: Agent, step: Step
) -> Command[Any]:
    """As a reply of its own, so that hooks see it too. It takes none of the model's turns."""
    run, used = state["run"], state["run_counters"]
    number = run.get("turns_of_code", 0) + 1
    tool = functions_of(agent.toolbox)[progress.function]
    asked = ToolCall(name=tool.model_name, args=dict(progress.args or {}), id=f"{prefix_of(snippet)}{number}")
    reply = AIMessage("", tool_calls=[asked], id=str(uuid.uuid4()), name=agent.name)

    run = keeping(
        {**run, "reply": reply.id, "judged": False, "turns_of_code": number}, "code", paused=name, waits_for=asked["id"]
    )
    counters = {**used, "turns": used["turns"] + 1, "granted": used["granted"] + 1}
    why = say("code.calls", call=call_text(tool.name, asked["args"], 80))
    return step.go("guard", why, {"messages": [reply], "run": run, "run_counters": counters})


async def _end(
    progress: Progress, snippet: Call, made: list[Call], state: AgentState, agent: Agent, step: Step
) -> Command[Any]:
    """Its result takes the place of the one that it had so far, and stands for its calls in the model's requests."""
    parts = [progress.printed.rstrip("\n"), progress.value, progress.error and f"Error: {progress.error}"]
    text = well_formed(redact("\n".join(filter(None, parts)))) or "(no output)"
    ended = snippet.ended("error" if progress.error else "ok", text, notes=_notes_on(made, agent))
    if len(text) > agent.limits.max_result_chars:
        ended = await agent.shorten(ended, agent, step)

    result = tool_message(ended)
    result.response_metadata[HIDES] = prefix_of(snippet)
    so_far = (each.id for each in reversed(state["messages"]) if getattr(each, "tool_call_id", None) == snippet.id)
    result.id = next(so_far, result.id)
    closed = [ended.for_the_history() if stored["id"] == snippet.id else stored for stored in state["closed_calls"]]
    all_ended = [*state["run"]["options"].get("code", {}).get("ended", ()), snippet.id]
    run = keeping(state["run"], "code", ended=all_ended, paused="", waits_for="")
    why = say("code.ended", count=len(made), result=brief(progress.error or text, 80))
    return step.go("plan", why, {"messages": [result], "closed_calls": Overwrite(closed), "run": run})


def _notes_on(made: list[Call], agent: Agent) -> list[str]:
    """What the code has really done, whatever it printed or caught."""
    changes = [call for call in made if call.outcome == "ok" and agent.toolbox.has_effects(call.tool)]
    repeats = [call for call in made if call.cause == "repeated_action"]
    failures = [call for call in made if call.outcome != "ok" and call.cause != "repeated_action"]
    cited = [citation for call in made for citation in (call.gave or {}).get("citations", ())]
    notes = list(dict.fromkeys(note for citation in cited for note in citation.get("notes", ())))
    if changes:
        listed = "; ".join(call_text(call.tool, call.args) for call in changes[:MAX_LISTED])
        notes.append(f"The code made {len(changes)} change(s): {listed}" + "; …" * (len(changes) > MAX_LISTED))
    if repeats:
        notes.append(
            f"{len(repeats)} call(s) had been made already. They got the earlier result, and did not run again."
        )
    if failures:
        notes.append(f"{len(failures)} call(s) did not succeed.")
    for call in failures[-MAX_FAILURES:]:
        notes.append(
            f"{call_text(call.tool, call.args)}: {UNKNOWN if call.outcome == 'unknown' else one_line(call.result, 200)}"
        )
    return notes
