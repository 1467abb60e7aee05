"""The rules of a careful run on what an answer says. Each gives one second chance, and none stops the run."""

import re

from surefoot.core import actions
from surefoot.core.calls import Call
from surefoot.core.origins.sources import Source
from surefoot.core.origins.texts import Text
from surefoot.core.origins.tracing import origins_of
from surefoot.core.passages import without_marks
from surefoot.core.phrases import say
from surefoot.core.text import one_line
from surefoot.core.verdicts import Ask, Nudge, Reject, Verdict
from surefoot.nodes.agent.calls.second_chances import INVENTED, failed_last, lacks_a_value, untried_lookups
from surefoot.nodes.agent.guards.citations import citations
from surefoot.nodes.agent.guards.view import RunView

NOT_DONE = "No call has done what you say was done. Answer again, and say what really happened."
_NUMBER = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?", re.ASCII)
_NAME = re.compile(r"(?<=[a-z,;] )[A-Z][a-z]+|(?<=[^\x00-\x7f])[A-Z][A-Za-z]+")


def claims_are_true(answer: str, run: RunView) -> Nudge | None:
    """An answer may say that a change was made only if the receipt bears that out."""
    claim = next((claim for claim in actions.claims_in(answer) if not _is_borne_out(claim, run)), None)
    if claim is None:
        return None
    flag = say("unsupported_claim", run.counters["language"], claim=one_line(claim.sentence, 160))
    return Nudge(NOT_DONE, flag=flag)


def _is_borne_out(claim: actions.Claim, run: RunView) -> bool:
    writers = [name for name in run.toolbox.allowed if run.toolbox.has_effects(name)]
    own = [call for turn in run.turns for call in turn if run.toolbox.has_effects(call.tool)]
    tried = {call.tool for call in own}
    done = {call.tool for call in own if call.outcome == "ok"}
    requested = _requested_but_not_tried(run)
    if claim.may_be_general and not tried and not requested:
        return True
    if not claim.actions:
        return bool(done) or not (tried or requested)

    def fitting(tools: set[str]) -> set[str]:
        return {tool for tool in tools if actions.actions_of(tool) & claim.actions}

    succeeded = done | (_earlier_successes(run) - tried - set(requested))
    if fitting(succeeded) or any(not actions.actions_of(tool) for tool in done):
        return True
    results = [source.text.plain for source in run.sources if source.tool and source.tool not in writers]
    if not fitting(tried) and any(actions.reports(result, claim) for result in results):
        return True
    if fitting(set(writers)):
        return False
    if done:  # "a confirmation was sent" may well be a part of what another tool does
        return True
    is_real = any(actions.ACTIONS[name].is_real for name in claim.actions)
    return not (tried or requested or (claim.is_own and is_real))


def _earlier_successes(run: RunView) -> set[str]:
    """The side effects that have succeeded in the thread."""
    messages = run.graph_state["messages"]
    names = {call["id"]: call["name"] for message in messages if message.type == "ai" for call in message.tool_calls}
    succeeded = [message for message in messages if message.type == "tool" and message.status == "success"]
    tools = {run.toolbox.own_name(names.get(message.tool_call_id, "")) for message in succeeded}
    return {tool for tool in tools if tool in run.toolbox.all and run.toolbox.has_effects(tool)}


def _requested_but_not_tried(run: RunView) -> list[str]:
    """The tools that would do what the user asked for, unless a call of that kind has run or was denied."""
    calls = [call for turn in run.turns for call in turn if not lacks_a_value(call)]
    tried = {call.tool for call in calls if run.toolbox.has_effects(call.tool)}
    covered = {action for tool in tried for action in actions.actions_of(tool)}
    writers = [name for name in run.toolbox.allowed if run.toolbox.has_effects(name) and name not in tried]
    return [
        name for name in writers if actions.is_asked_for(name, run.question) and not actions.actions_of(name) & covered
    ]


def tried_the_tools(answer: str, run: RunView) -> Nudge | None:
    """A model may not give up while a lookup that could help is untried."""
    failed = failed_last(run.graph_state, run.toolbox)
    if any(call.cause == INVENTED for call in failed) and actions.asks_back(answer):  # as it was told to
        return None
    stuck_on = [call.tool for call in failed] if run.turns else _requested_but_not_tried(run)
    lookups = untried_lookups(run.graph_state, run.toolbox, stuck_on) if stuck_on else []
    if not lookups:
        return None
    names = " or ".join(run.toolbox.model_names[name] for name in lookups)
    return Nudge(f"Before you give up or ask, see whether {names} can find what is missing.", tools=lookups)


def cited_facts_are_there(answer: str, run: RunView) -> Nudge | None:
    """Each number and name in a cited sentence must be in its passage, a result or the question."""
    if run.agent.retriever is None or run.answer_format:
        return None
    others = [source for source in run.sources if source.tool != "search_docs"]
    for sentence in actions.sentences(re.sub(r"([.。!！])\s*((?:\[\d+\])+)", r"\2\1", answer)):
        cited = [passage for passage in citations(sentence, run).values() if passage]
        if not cited:
            continue
        texts = [Text(f"{passage['source']} {passage['title']}\n{passage['text']}") for passage in cited]
        missing = _not_in([*(Source("tool", text) for text in texts), *others], without_marks(sentence))
        if missing:
            marks = "".join(f"[{passage['n']}]" for passage in cited)
            flag = say("unsupported_fact", run.counters["language"], fact=missing, marks=marks)
            return Nudge(f"{missing} is not in {marks}. Answer again, with only what the passages say.", flag=flag)
    return None


def _not_in(sources: list[Source], sentence: str) -> str | None:
    sentence = re.sub(r"^\W*\d+[.)] ", "", sentence)  # the number of a list's item
    for name in _NAME.findall(sentence):
        if not any(Text(name).terms <= source.text.terms for source in sources):
            return str(name)
    numbers = [number.strip(",") for number in _NUMBER.findall(sentence)]
    found = origins_of({"numbers": numbers}, {}, sources)
    return next((origin["value"] for origin in found if origin["origin"] == "nowhere"), None)


def was_asked_for(call: Call, run: RunView) -> Verdict:
    """A second chance must never lead to a side effect that the user did not ask for."""
    allowed = run.counters.get("before_nudge")
    if allowed is None or call.approved or not run.toolbox.has_effects(call.tools[0]):
        return None
    is_changed = any(each.outcome == "ok" and run.toolbox.has_effects(each.tool) for each in run.calls)
    is_asked_for = actions.is_asked_for(call.tools[0], run.question) and not actions.has_condition(run.question)
    if not is_changed and (is_asked_for or call.tools[0] in allowed):
        return None
    if run.step.checkpointer is not None:
        return Ask("the model chose it only after a second chance, and you may not have asked for it")
    return Reject(f"Not run: the user did not ask for {call.tool}. Tell them that it was not done.")
