"""Check each claim of an answer by structure: did a change succeed, and do the claim's ids and amounts belong to it?"""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from langchain_core.messages import AnyMessage

from surefoot.effects.receipt import never_succeeded
from surefoot.nodes.agent.careful import detector, states, values
from surefoot.nodes.agent.careful.records import record_of
from surefoot.nodes.agent.guards.view import RunView
from surefoot.nodes.agent.state import question_position
from surefoot.origins.arguments import is_money, leaves
from surefoot.origins.sources import Source
from surefoot.origins.texts import Text
from surefoot.origins.tracing import explained, origins_of

RECENT = 80  # messages
AFTER_A_REQUEST = 1.5  # the most that a request for a change adds to a sentence's score, and that its absence takes
AFTER_A_LOOKUP = 1.0  # what is taken too, if the agent has only looked up what the user asked about
_SETTER = re.compile(r"(?:set|update|enable|disable|create|delete|remove|assign|cancel|close)(?:[\W_]|$)")
_ALREADY = re.compile(r"(?i)\b(?:already|earlier|still)\b|之前|刚才|早就|过了")


class Unsupported(NamedTuple):
    """A claim that the calls do not bear out."""

    sentence: str
    value: str = ""  # the id or amount that belongs to no change. Without one, there is no such change at all


@dataclass(frozen=True)
class Evidence:
    """A change that succeeded, or a record that tells of one."""

    args: dict[str, Any]
    result: str
    tool: str = ""  # of an earlier run's change
    answer: str = ""  # that followed such a change

    @cached_property
    def text(self) -> Text:
        return Text(f"{json.dumps(self.args, ensure_ascii=False, default=str)}\n{self.result}")


def unsupported_claims(answer: str, run: RunView) -> Iterator[Unsupported]:
    """Of a long thread, the rest is read only if its last part does not bear the answer out."""
    messages = run.graph_state["messages"]
    first = question_position(messages, run.control["question"]) - RECENT
    if first > 0:
        nearby = RunView({**run.graph_state, "messages": messages[first:]}, run.agent, run.step)
        if not any(_unsupported(answer, nearby)):
            return
    yield from _unsupported(answer, run)


def _unsupported(answer: str, run: RunView) -> Iterator[Unsupported]:
    own, request = _own_changes(run), detector.request_score(run.question)
    claims = _claims_in(answer, request, has_only_looked=bool(run.turns) and not own)
    if not claims:
        return
    earlier, results = _earlier_changes(run), _results(run, is_request=request > 0)
    for claim in claims:
        changes = [*own, *(change for change in earlier if own or _sums_up(claim, change, is_request=request > 0))]
        evidence = [*changes, *_calls_of_that_name(claim, run), *_lookups_that_say_so(claim, results)]
        if not evidence:
            yield Unsupported(claim)
            continue
        value = _foreign_id(claim, evidence, run) or _foreign_amount(claim, answer, evidence, run)
        value = value or _value_of_a_failure(claim, evidence, run)
        if value:
            yield Unsupported(claim, value)


def _claims_in(answer: str, request: float, *, has_only_looked: bool) -> list[str]:
    """The words "it is booked" are a claim after "Book it", and a report after "When is it?" and a lookup."""
    claims = []
    for sentence, score in detector.scored_sentences(answer).items():
        score += AFTER_A_REQUEST * math.tanh(request / 2)
        if request < 0 and has_only_looked and not states.is_by_me(sentence):
            score -= AFTER_A_LOOKUP
        if score > 0:
            claims.append(sentence)
    return claims


def _own_changes(run: RunView) -> list[Evidence]:
    """Those on this run's receipt. For a sub-agent, its own calls count."""
    succeeded = [call for call in run.ended_calls if call.outcome == "ok"]
    changes = [call for call in succeeded if run.toolbox.has_effects(call.tool) and not run.toolbox.is_agent(call.tool)]
    return [Evidence(call.args, call.result) for call in changes]


def _earlier_changes(run: RunView) -> list[Evidence]:
    messages = run.graph_state["messages"]
    earlier = messages[: question_position(messages, run.control["question"])]
    starts = [position for position, message in enumerate(earlier) if message.type == "human"]
    exchanges = [earlier[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False)]
    return [change for exchange in exchanges for change in _changes_in(exchange, run)]


def _changes_in(exchange: Sequence[AnyMessage], run: RunView) -> Iterator[Evidence]:
    asked = {call["id"]: call for message in exchange if message.type == "ai" for call in message.tool_calls}
    for message in exchange:
        if message.type == "tool" and message.tool_call_id in asked:
            call = asked[message.tool_call_id]
            is_ok = (
                message.status == "success" and message.response_metadata.get("call", {}).get("outcome", "ok") == "ok"
            )
            if is_ok and run.toolbox.has_effects(run.toolbox.own_name(call["name"])):
                yield Evidence(call["args"], message.text, call["name"], exchange[-1].text)


def _sums_up(claim: str, change: Evidence, *, is_request: bool) -> bool:
    """Does the claim tell of this earlier change again? After a new request, it must say which change it means."""
    said = states.named_in(claim)
    if is_request and not _ALREADY.search(claim):
        names = [value for _, _, value in leaves(change.args, "", "") if isinstance(value, str)]
        names_it = bool(names) and all(map(Text(claim).holds, names))
        if not said or not names_it or states.is_by_me(claim):
            return False
    told = [sentence for sentence in detector.own_sentences(change.answer) if detector.claim_score(sentence) > 0]
    return states.all_are_in(said, "\n".join([states.done_by(change.tool), change.result, *told]))


def _calls_of_that_name(claim: str, run: RunView) -> list[Evidence]:
    """An idempotent `set_theme` is on no receipt, and still bears out "I have set the theme".

    Only a plain verb counts: `refund_status` and `order_history` start with nouns, and change nothing.
    """
    said = states.named_in(claim)
    succeeded = [call for call in run.ended_calls if said and call.outcome == "ok" and _SETTER.match(call.tool)]
    named = [call for call in succeeded if states.all_are_in(said, states.done_by(call.tool))]
    return [Evidence(call.args, call.result) for call in named if not run.toolbox.is_agent(call.tool)]


def _results(run: RunView, *, is_request: bool) -> list[Source]:
    """What the lookups have said. One from before a request cannot show that the request was carried out."""
    results = [source for source in run.sources if _tells_of_the_world(source, run)]
    calls = run.ended_calls
    if is_request:
        fresh = {call.result for call in calls}
        results = [source for source in results if source.text.given in fresh or source.tool == "search_docs"]
    return results + [Source("tool", Text(call.result)) for call in calls if call.via]


def _lookups_that_say_so(claim: str, results: Sequence[Source]) -> list[Evidence]:
    """The results and passages which say what the claim says, as "status: cancelled" does."""
    quoted = [Evidence({}, source.text.plain) for source in results if len(claim) > 20 and source.text.holds(claim)]
    said, ids = states.named_in(claim), values.ids_in(claim)
    if states.is_by_me(claim) or not said:
        return quoted
    about_it = [source for source in results if any(map(source.text.holds, ids)) or _was_asked_about(ids, source)]
    records = [record for source in about_it or results for record in record_of(ids, source.text.given)]
    return quoted + [Evidence({}, record) for record in records if states.all_are_in(said, record)]


def _was_asked_about(ids: list[str], result: Source) -> bool:
    return result.echo is not None and any(map(result.echo.holds, ids))


def _tells_of_the_world(source: Source, run: RunView) -> bool:
    """A lookup's result does, and so does a change's error, such as "it is cancelled already"."""
    if source.tool not in run.toolbox.all:
        return False
    says_already = re.match(r"error.*(?:already|已)", source.text.plain)
    return bool(says_already) or not run.toolbox.has_effects(source.tool)


def _value_of_a_failure(claim: str, evidence: Sequence[Evidence], run: RunView) -> str:
    """A value that only a change has which never succeeded, as Ann does in "I paid Bob and Ann"."""
    failures = never_succeeded(run.ended_calls, run.toolbox, run.question)
    said = Text(values.without_asides(claim)) if failures else Text("")
    for _, _, value in leaves([failure["args"] for failure in failures], "", ""):
        if value and _has(said, value) and not any(_has(each.text, value) for each in evidence):
            return str(value)
    return ""


def _has(text: Text, value: object) -> bool:
    is_a_number = type(value) in (int, float) or str(value).isdecimal()
    if is_a_number and Decimal(str(value)) in text.numbers:
        return True
    return type(value) not in (int, float) and text.holds(str(value))


def _foreign_id(claim: str, evidence: Sequence[Evidence], run: RunView) -> str:
    """An id of the kind that the change was given must be its own. Any other must at least have an origin."""
    arguments = [value for each in evidence for _, _, value in leaves(each.args, "", "")]
    kinds = {values.kind_of(each) for value in arguments for each in values.ids_in(str(value))}
    changed = values.ids_in(values.without_asides(claim))
    for each in values.ids_in(claim):
        if any(_has(one.text, each) for one in evidence):
            continue
        is_a_rival = each in changed and values.kind_of(each) in kinds
        if is_a_rival or not any(_has(source.text, each) for source in run.sources):
            return each
    return ""


def _foreign_amount(claim: str, answer: str, evidence: Sequence[Evidence], run: RunView) -> str:
    """If the change was given an amount, the answer must name that. Beside it, any amount with an origin may stand."""
    own = [Source("tool", each.text) for each in evidence]
    foreign = [amount for amount in values.amounts_in(claim) if not _has_origin(amount, own)]
    if not foreign:
        return ""
    has_amount = any(is_money(name) for each in evidence for _, name, _ in leaves(each.args, "", ""))
    if has_amount and not any(_has_origin(amount, own) for amount in values.amounts_in(answer)):
        return foreign[0]
    return next((amount for amount in foreign if not _has_origin(amount, run.sources)), "")


def _has_origin(amount: str, sources: Sequence[Source]) -> bool:
    (origin,) = explained(origins_of({"amount": amount}, {}, sources), sources)
    return origin["origin"] != "nowhere"
