"""The further rules on a call in a careful run. `guard` applies them after its own."""

import re

from surefoot.messages import say
from surefoot.nodes.agent.careful import chances
from surefoot.nodes.agent.careful.choices import rivals_of
from surefoot.nodes.agent.careful.detector import request_score
from surefoot.nodes.agent.careful.lookups import lacks_a_value
from surefoot.nodes.agent.careful.narrow import LOOP
from surefoot.nodes.agent.careful.notes import notes_of
from surefoot.nodes.agent.guards.judging import Rule
from surefoot.nodes.agent.guards.origins import MAX_NAMED, in_words, is_unseen_side_effect
from surefoot.nodes.agent.guards.view import RunView
from surefoot.origins.arguments import is_identifier, is_money
from surefoot.text.strings import asks_back
from surefoot.types.calls import Call
from surefoot.types.verdicts import AMBIGUOUS, INVENTED, UNCONFIRMED, Ask, BadValue, Stop, Verdict

NO_REQUEST = -0.5  # the score below which a message is taken to ask for no change
_CONDITION = re.compile(r"(?i)\b(?:if|unless)\b|如果|要是|若|的话")  # it can only make a call wait for a yes


def nothing_after_the_limit(call: Call, run: RunView) -> Verdict:
    """The request for the best answer offers no tools, and no call in its reply runs."""
    limit = notes_of(run.control).get("limit")
    return Stop(reason=limit["reason"]) if limit else None


def not_back_in_the_loop(call: Call, run: RunView) -> Verdict:
    """A model that was told of its loop, and makes the same call again, is stopped."""
    returned = [earlier for turn in run.turns[-1:] for earlier in turn if earlier.cause == LOOP]
    if any(run.toolbox.is_same_call(call.tool, call.args, earlier) for earlier in returned):
        return Stop(reason="repeated_action")
    return None


def no_invented_value(call: Call, run: RunView) -> Verdict:
    """A side effect with a value from nowhere goes back. If the model insists on it, a person decides."""
    if not is_unseen_side_effect(call, run):
        return None
    invented = [origin for origin in run.origins(call) if origin["origin"] == "nowhere"]
    if not invented:
        return None
    values = ", ".join(map(in_words, invented[:MAX_NAMED]))
    if run.step.checkpointer is not None and _insists(call, run):
        return Ask(say("asks.nobody_gave", values=values))
    return _sent_back(values)


def no_lookup_of_an_invented_id(call: Call, run: RunView) -> Verdict:
    """A model that we press to look something up may guess an id, and then act on a stranger's record."""
    if not notes_of(run.control).get("helped") or run.toolbox.has_effects(call.tool):
        return None
    for origin in run.origins(call):
        if origin["origin"] == "nowhere" and is_identifier(origin["argument"]):
            return _sent_back(in_words(origin))
    return None


def no_further_change(call: Call, run: RunView) -> Verdict:
    """Once a change has succeeded, or may have, a second chance leads to no other without a yes."""
    if not chances.has_had_one(run.control) or not _is_the_models_idea(call, run):
        return None
    if not chances.may_have_changed_something(run.ended_calls, run.agent):
        return None
    return _ask(say("asks.further_change"), run, otherwise=BadValue(say("calls.further_change"), cause=UNCONFIRMED))


def no_unwanted_change(call: Call, run: RunView) -> Verdict:
    """Our help must not bring about a change that the user does not seem to ask for, or asks for on a condition."""
    if not _was_helped(run) or not _is_the_models_idea(call, run):
        return None
    was_tried = any(earlier.tool == call.tool and lacks_a_value(earlier) for earlier in run.ended_calls)
    is_conditional = _CONDITION.search(run.question) and chances.has_had_one(run.control) and not was_tried
    if _seems_asked_for(run) and not is_conditional:
        return None
    return _ask(say("asks.maybe_unwanted"), run, otherwise=BadValue(say("calls.maybe_unwanted"), cause=UNCONFIRMED))


def the_person_chooses(call: Call, run: RunView) -> Verdict:
    """Our help must not turn a harmless failure into a change of the wrong record."""
    if not _was_helped(run) or not is_unseen_side_effect(call, run):
        return None
    rivals = "; ".join(rivals_of(call, run)[:MAX_NAMED])
    if not rivals:
        return None
    sent_back = BadValue(say("calls.others_fit", records=rivals), cause=AMBIGUOUS)
    return _ask(say("asks.others_fit", records=rivals), run, otherwise=sent_back)


def no_write_back(call: Call, run: RunView) -> Verdict:
    """A model that we sent to read a record may put its present value back, and say that it made the change."""
    if not _was_helped(run) or not is_unseen_side_effect(call, run):
        return None
    ended = [earlier for earlier in run.ended_calls if earlier.outcome == "ok" and earlier.args]
    of_this_record = {each.tool for each in ended if _names_only(each, call)}
    for origin in run.origins(call):
        name = origin["argument"]
        is_copied = origin.get("tool") in of_this_record and "sum" not in origin
        # As `set_score` sets the score. A refund, on the other hand, rightly copies an order's total.
        is_what_it_sets = call.tool.endswith(f"_{name}") and not is_identifier(name) and not is_money(name)
        if is_copied and is_what_it_sets:
            if run.step.checkpointer is not None and _insists(call, run):
                return Ask(say("asks.already_holds", value=in_words(origin)))
            return BadValue(say("calls.already_holds", value=in_words(origin)), cause=INVENTED)
    return None


def _ask(why: str, run: RunView, otherwise: BadValue) -> Verdict:
    """A run with no checkpointer cannot pause for a yes."""
    return otherwise if run.step.checkpointer is None else Ask(why)


def _is_the_models_idea(call: Call, run: RunView) -> bool:
    """Neither has a person seen this change, nor does the developer require it."""
    return is_unseen_side_effect(call, run) and call.tool not in run.agent.required


def _was_helped(run: RunView) -> bool:
    was_sent_back = any(call.cause == INVENTED for call in run.ended_calls)
    return was_sent_back or notes_of(run.control).get("helped", False) or chances.has_had_one(run.control)


def _names_only(lookup: Call, change: Call) -> bool:
    """Was the lookup given nothing but names and ids that the change is given too?"""
    return all(isinstance(value, str) and value in change.args.values() for value in lookup.args.values())


def _seems_asked_for(run: RunView) -> bool:
    """A reply to the agent's own question carries on what the user asked before it."""
    for message in reversed(run.graph_state["messages"]):
        if message.type == "human" and request_score(message.text) > NO_REQUEST:
            return True
        if message.type == "ai" and not message.tool_calls and not asks_back(message.text):
            break
    return False


def _insists(call: Call, run: RunView) -> bool:
    sent_back = [earlier for earlier in run.ended_calls if earlier.cause == INVENTED]
    return any(run.toolbox.is_same_call(call.tool, call.args, earlier) for earlier in sent_back)


def _sent_back(values: str) -> BadValue:
    return BadValue(say("calls.nobody_gave", values=values), cause=INVENTED)


CAREFUL_RULES: list[Rule] = [
    nothing_after_the_limit,
    not_back_in_the_loop,
    no_invented_value,
    no_lookup_of_an_invented_id,
    no_further_change,
    no_unwanted_change,
    no_write_back,
    the_person_chooses,
]
