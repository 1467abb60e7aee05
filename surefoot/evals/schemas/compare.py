"""Give the same questions to one model under several schemas. No tool is ever run."""

import json
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from surefoot.errors import InputError, Notice
from surefoot.evals.progress import Progress
from surefoot.evals.schemas.lint import lint
from surefoot.evals.schemas.reading import Function
from surefoot.evals.schemas.variants import Question, Schemas
from surefoot.evals.scoring import rate_interval
from surefoot.messages import joined, phrase_of, say
from surefoot.models.client import Model
from surefoot.models.failures import ModelError, hint
from surefoot.models.replies import flaws, legal_name
from surefoot.runtime.waiting import Waiter, run_blocking
from surefoot.tools.schemas import Checker
from surefoot.types.limits import Limits

SCORES = ("called_when_it_should", "kept_still_when_it_should", "arguments_valid", "arguments_right", "tool_right")
NO_MODEL = say("lint.no_model")
_EXAMPLES: dict[str, Any] = {"integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}


def compare(
    schemas: Schemas,
    questions: Sequence[Question],
    chat: BaseChatModel | None,
    *,
    repeat: int,
    limits: Limits,
    progress: Progress,
) -> dict[str, Any]:
    """Without a model, it gives only the findings and what each schema lets through."""
    result: dict[str, Any] = {"model_asked": chat is not None, "error": None, "schemas": {}}
    for name, functions in schemas.items():
        findings = lint(functions)
        if broken := [each for each in findings if each["rule"] in ("valid_schema", "unique_name")]:
            raise InputError(say("marks.about", subject=f"{name}, {broken[0]['tool']}", text=broken[0]["message"]))
        result["schemas"][name] = {"findings": findings, "lets_through": dict(_probes(functions))}
        offered = [legal_name(str(function["name"])) for function in functions]
        for tool in sorted({each.tool for each in questions if each.tool and legal_name(each.tool) not in offered}):
            notice = say("lint.tool_not_offered", tool=tool, schema=name, tools=", ".join(offered))
            warnings.warn(Notice(notice), stacklevel=1)
    if chat is None:
        return result | {"note": NO_MODEL}

    decisions = {name: list[dict[str, Any]]() for name in schemas}
    models = {name: _model(chat, functions, limits) for name, functions in schemas.items()}
    pending = [(question, name) for _ in range(repeat) for question in questions for name in schemas]
    for done, (question, name) in enumerate(pending, 1):
        try:
            decisions[name].append(_decision(question, _ask(models[name], question.text, limits), schemas[name]))
        except ModelError as failure:
            result["error"] = joined([phrase_of(failure), hint(failure, models[name].endpoint)], " ")
            break
        progress(say("documents.asking"), done, len(pending))
    for name, made in decisions.items():
        result["schemas"][name] |= {"decisions": made, "scores": {score: _rate(made, score) for score in SCORES}}
    return result


def _model(chat: BaseChatModel, functions: Sequence[Function], limits: Limits) -> Model:
    names = {str(f["name"]): legal_name(str(f["name"])) for f in functions}
    sent = [f | {"name": names[str(f["name"])], "description": f.get("description") or ""} for f in functions]
    return Model(chat, limits, [{"type": "function", "function": function} for function in sent], names)


def _ask(model: Model, question: str, limits: Limits) -> AIMessage:
    request: list[BaseMessage] = [HumanMessage(question)]
    failures = 0
    while True:
        try:
            return run_blocking(model.ask_outside_a_graph(request, Waiter(blocking=True), limits.timeout))
        except ModelError as failure:
            if failure.kind == "unreadable":  # the server could not parse the model's call: that is a decision too
                return AIMessage("", response_metadata={"flaws": {"ending": "unreadable", "text": str(failure)}})
            if failure.kind != "transient" or not limits.may_retry(failures := failures + 1, failure.retry_after):
                raise
            time.sleep(limits.backoff(failures, failure.retry_after))


def _decision(question: Question, reply: AIMessage, functions: Sequence[Function]) -> dict[str, Any]:
    by_name, broken = {legal_name(str(f["name"])): f for f in functions}, flaws(reply).get("broken", {})
    is_offered = legal_name(question.tool) in by_name  # the other schema may name it otherwise
    wanted = [legal_name(question.tool)] if is_offered else list(by_name)
    calls, valid, right = [], [], []
    for call in reply.tool_calls:
        function, is_readable = by_name.get(call["name"]), call["id"] not in broken
        raw = (
            json.dumps(call["args"], ensure_ascii=False)
            if is_readable
            else broken[call["id"] or ""].rpartition("): ")[2]
        )
        calls.append({"tool": call["name"], "arguments": raw})
        valid.append(bool(function and is_readable and not Checker(function["parameters"], "").problems(call["args"])))
        is_wanted = call["name"] in wanted
        right.append(bool(function and is_wanted and _holds(call["args"], question.arguments or {}, function)))
    called = bool(calls) or flaws(reply).get("ending") in ("unreadable", "call_as_text")
    made_no_call = bool(reply.text and not called)
    tool_right = {call["tool"] for call in calls} == set(wanted) if question.should_call and len(wanted) == 1 else None
    return {
        "question": question.text,
        "calls": calls,
        "text": flaws(reply).get("text") or str(reply.text),
        "called_when_it_should": any(call["tool"] in wanted for call in calls) if question.should_call else None,
        "kept_still_when_it_should": made_no_call if question.should_call is False else None,
        "tool_right": made_no_call if question.should_call is False else tool_right,
        "arguments_valid": bool(valid) and all(valid) if called else None,
        "arguments_right": any(right) if question.should_call and question.arguments is not None else None,
    }


def _holds(args: Mapping[str, Any], expected: Mapping[str, Any], function: Function) -> bool:
    """By value, so that "100" is as right as 100. Where this schema names an argument otherwise, any name will do."""
    names = function["parameters"].get("properties", {})
    return all(
        _plain(value) in map(_plain, [args.get(name)] if name in names else args.values())
        for name, value in expected.items()
    )


def _plain(value: Any) -> Any:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return value.strip().casefold() if isinstance(value, str) else value


def _rate(decisions: Sequence[Mapping[str, Any]], score: str) -> dict[str, Any]:
    marks = [decision[score] for decision in decisions if decision[score] is not None]
    rate = sum(marks) / len(marks) if marks else None
    return {"passed": sum(marks), "total": len(marks), "rate": rate, "interval": rate_interval(sum(marks), len(marks))}


def _probes(functions: Sequence[Function]) -> Iterator[tuple[str, bool]]:
    """Whether the schema accepts a call in which one argument is left out, or is loose text."""
    for function in functions:
        checker, tool = Checker(function["parameters"], ""), f"{function['name']}: " if len(functions) > 1 else ""
        properties = {
            k: part for k, part in function["parameters"].get("properties", {}).items() if isinstance(part, dict)
        }
        good = {
            k: (part.get("enum") or [_EXAMPLES.get(str(part.get("type")), "x")])[0] for k, part in properties.items()
        }
        known = set((checker.problems(good) or "").split("; "))  # of the made-up call itself
        for name in properties:
            spoilt = {
                say("lint.without", name=name): {k: v for k, v in good.items() if k != name},
                f'{name}="a lot"': good | {name: "a lot"},
            }
            for label, args in spoilt.items():
                yield joined([tool, label], ""), set((checker.problems(args) or "").split("; ")) <= known | {""}
