"""Turn an AG-UI request into work for a session. The server's own record of a thread counts, not the client's."""

from dataclasses import replace
from functools import partial
from typing import Any

from ag_ui.core import ResumeEntry, RunAgentInput
from langchain_core.messages import BaseMessage

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.runs.watching import Watcher
from surefoot.session import RunResult, Session, Work
from surefoot.text.strings import well_formed
from surefoot.ui import questions
from surefoot.ui.client_tools import OFFERED, clients_call

MAX_ID_CHARS = 200


def work_for(request: RunAgentInput, session: Session) -> Work | None:
    """To answer pauses, a new question, or both. None if there is nothing new, as when a request is sent twice.

    A request that cannot be taken is refused here, while the response can still have a status that says so.
    """
    if not request.run_id.isprintable() or len(request.run_id) > MAX_ID_CHARS:
        raise InputError(say("server.bad_run_id", most=MAX_ID_CHARS))
    session.configurable[OFFERED] = {tool.name: _described(tool) for tool in request.tools or ()}
    snapshot = session.snapshot()
    stored: list[BaseMessage] = snapshot.values.get("messages", [])
    given = {entry.interrupt_id: _answer(entry) for entry in request.resume or ()}
    results = {each.tool_call_id: _result(each) for each in request.messages if each.role == "tool"}
    answer = partial(_answers, given=given, results=results)

    said = [each for each in request.messages if each.role in ("user", "assistant") and each.content is not None]
    has_a_question = bool(said) and said[-1].role == "user"
    if not has_a_question and not stored:
        raise InputError(say("server.no_question"))
    twin = questions.sent_before(request, said[-1], stored) if has_a_question else None
    may_branch = has_a_question and request.messages[-1].role == "user" and not given
    is_a_copy = twin and (questions.came_with(request, twin) or session.unfinished_run())
    replaced = questions.replaced_by(request, stored, twin) if may_branch and not is_a_copy else []

    if has_a_question and (replaced or not twin):
        question = questions.question_for(request, said[-1], session)
        new = [*([] if stored else questions.earlier_words(said[:-1])), question]
        new = questions.in_the_place_of(replaced, question, session) if replaced else new
        return partial(_answer_and_ask, session, answer, questions.with_its_own_id(new, stored))
    if answer(snapshot.interrupts):
        return partial(_answer_and_ask, session, answer, [])
    if twin and not given and any(map(questions.starts_an_exchange, stored[stored.index(twin) + 1 :])):
        return partial(session.report_again, twin)
    return None


def noting_late_answers(request: RunAgentInput, session: Session, work: Work) -> Work:
    """An answer to what was decided elsewhere is not used, and the run goes on without it. Its giver is told."""
    waiting = {pause.id for pause in session.snapshot().interrupts} if request.resume else set()
    if all(entry.interrupt_id in waiting for entry in request.resume or ()):
        return work
    return lambda watcher: replace(work(watcher), notice=say("server.decided_elsewhere"))


def _answer_and_ask(session: Session, answer: Any, new: list[BaseMessage], watcher: Watcher) -> RunResult:
    """A client may answer several of its calls at once, which the run reaches one after the other."""
    result, answered = None, set[tuple[str, str | None]]()
    while True:
        pauses = [each for each in session.snapshot().interrupts if (each.id, clients_call(each)) not in answered]
        answers = answer(pauses)
        if not answers:
            break
        answered |= {(each.id, clients_call(each)) for each in pauses if each.id in answers}
        result = session.decide(answers, watcher)
    if new:
        return session.start(new, watcher)
    return result or session.go_on(watcher)


def _answers(pauses: Any, given: dict[str, object], results: dict[str, Any]) -> dict[str, object]:
    """By the id of each of these pauses that the request answers."""
    by_the_client = {each.id: results[call] for each in pauses if (call := clients_call(each)) and call in results}
    return by_the_client | {each.id: given[each.id] for each in pauses if each.id in given}


def _answer(entry: ResumeEntry) -> object:
    if entry.status == "cancelled":
        return False
    if entry.payload is None:
        raise InputError(say("server.no_payload"))
    return entry.payload


def _result(message: Any) -> dict[str, str]:
    content = message.content
    text = content if isinstance(content, str) else "\n".join(getattr(part, "text", "") for part in content)
    return {"content": well_formed(text), "error": well_formed(message.error or "")}


def _described(tool: Any) -> dict[str, Any]:
    parameters = tool.parameters if isinstance(tool.parameters, dict) else {}
    schema = {"type": "object", "properties": {}, **parameters}
    return {"name": tool.name, "description": well_formed(tool.description), "parameters": schema}
