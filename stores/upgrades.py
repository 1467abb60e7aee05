"""Every migration: read what earlier releases stored. No other module knows an old format.

Threads and saved runs:
1. What is now data of its own stood in step records, in positions and in wording. There was no ledger.
2. `run` held the counters too, and what the options kept. Approvals and guards went by their words and names.
3. Today's.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableConfig
from langgraph.channels.delta import DeltaChannel
from langgraph.graph import START, StateGraph
from langgraph.runtime import get_runtime
from typing_extensions import TypedDict

from surefoot.effects.claims import Claim, in_flight
from surefoot.effects.keys import Tools, key_for, with_key
from surefoot.effects.ledger import Ledger
from surefoot.effects.ownership import OWNER, Owner
from surefoot.effects.pending import finished_in_flight, pending_writes
from surefoot.messages import say, stored
from surefoot.runtime.private import merge_messages, read_state
from surefoot.runtime.waiting import Waiter, run_blocking
from surefoot.types.calls import Call, Question, Stored
from surefoot.types.report import StepRecord

# In format 2, the names and sentences that built-in rules went by.
_RULE_IDS = {"fits_format": "malformed_output", "cites_real_passages": "unverified_citation"}
_QUESTION_IDS = {
    "it needs approval": "asks.needs_approval",
    "an earlier attempt may already have taken effect": "asks.in_doubt",
}
_COUNTERS = ("turns", "calls", "tokens", "cost", "granted", "unreadable", "failures", "shrinks")
_OF_OPTIONS = {
    "careful": {"helped": "helped", "closing": "limit"},
    "middleware": {"offered": "offered", "jumps": "jumps", "ended_hooks": "ended_hooks"},
}


async def upgrade_input(
    tools: Tools, node: str, given: Mapping[str, Any], config: RunnableConfig, blocking: bool
) -> dict[str, Any]:
    """The changes that bring a node's input up to date. For today's format there are none."""
    if node == "act":
        return {} if "format" in given else {"call": await _sent_call(given, tools, config, blocking)}
    changes, owner = upgrade_thread(given), config["configurable"][OWNER]
    if changes and node == "recall":
        state = {**given, **changes}
        changes["open_calls"] = await _interrupted_calls(state, tools, owner, blocking)
    if changes and owner.ledger:
        await _adopt_unknown_results(given["messages"], owner.ledger, blocking)
    return changes


def upgrade_ledger(ledger: Ledger, stored_state: Mapping[str, Any]) -> None:
    """For whoever reads the ledger of an older thread before any node has run on it."""
    run = stored_state.get("run")
    if isinstance(run, dict) and run.get("format") in (1, 2):
        config: RunnableConfig = {"configurable": {"thread_id": ledger.thread_id}}
        reader = StateGraph(_Messages).add_node("none", lambda state: {}).add_edge(START, "none")
        messages = reader.compile(ledger.checkpointer).get_state(config).values["messages"]
        run_blocking(_adopt_unknown_results(messages, ledger, blocking=True))


class _Messages(TypedDict):
    messages: Annotated[list[AnyMessage], DeltaChannel(merge_messages)]


async def _adopt_unknown_results(messages: Sequence[AnyMessage], ledger: Ledger, blocking: bool) -> None:
    """A call that ended as unknown before there was a ledger gets its row. Its result has no key."""
    asked: dict[str | None, dict[str, Any]] = {}
    question = ""
    for message in messages:
        question = (message.id or "") if message.type == "human" else question
        asked |= {call["id"]: call["args"] for call in getattr(message, "tool_calls", ())}
        about = message.response_metadata.get("call", {})
        if message.type != "tool" or about.get("outcome") != "unknown" or "key" in about:
            continue
        key = key_for(["format 1", message.id, message.tool_call_id])
        if key in ledger.rows:
            continue
        call = {"id": message.tool_call_id, "tool": about["tool"], "args": asked.get(message.tool_call_id, {})}
        result = {"outcome": "unknown", "result": message.text[: about["length"]]}
        events: list[dict[str, Any]] = [
            {"type": "claim", "id": key, "key": key, "call": call, "run": question, "path": "", "owners": {}},
            {"type": "end", "key": key, "claim": key, "state": "unknown", "call": result},
            {"type": "report", "keys": [key]},
        ]
        for event in events:
            await ledger.append(event, blocking=blocking)


def upgrade_thread(state: Mapping[str, Any]) -> dict[str, Any]:
    """The changes that let an older run go on."""
    written_in = state["run"]["format"] if state.get("run") else None
    if written_in not in (1, 2):
        return {}
    changes = _thread_1_to_2(state) if written_in == 1 else {}
    return changes | _thread_2_to_3({**state, **changes})


def _thread_2_to_3(state: Mapping[str, Any]) -> dict[str, Any]:
    run = dict(state["run"])
    counters = {name: run.pop(name, 0) for name in (*_COUNTERS, "last_input_tokens", "last_output_tokens")}
    run["options"] = {
        option: {new: run.pop(old) for old, new in names.items() if old in run} for option, names in _OF_OPTIONS.items()
    }
    run["options"]["focus"] = run.pop("focus", {})
    run["format"] = 3
    run["is_final"] = run.pop("ending", False)
    run["sent_back"] = [_RULE_IDS.get(rule, rule) for rule in run["sent_back"]]
    run.pop("upgraded", None)
    open_calls = {key: _upgraded_call(call) for key, call in state["open_calls"].items()}
    return {"run": run, "run_counters": counters, "open_calls": open_calls}


def _thread_1_to_2(state: Mapping[str, Any]) -> dict[str, Any]:
    old = state["run"]
    messages, records = state["messages"], state["step_records"]
    own = messages[old["start"] :]
    replies = [message for message in own if message.type == "ai"]
    usages = [record["usage"] for record in records if record["node"] == "plan" and "usage" in record]
    verdicts = [record for record in records if record["node"] == "guard"]

    run = {name: value for name, value in old.items() if name not in ("start", "window", "mends")}
    run |= {
        "question": next((message.id for message in messages[old["question"] :]), None),
        "reply": replies[-1].id if replies else None,
        "judged": (records[-1]["node"], records[-1]["edge"]) != ("plan", "guard"),
        "last_input_tokens": usages[-1]["input_tokens"] if usages else 0,
        "sent_back": ["fits_format", "cites_real_passages"] if old["mends"] else [],
    }
    correction = None
    if verdicts and "note" in verdicts[-1] and run["judged"]:
        correction = {"rejected": verdicts[-1]["rejected"], "note": verdicts[-1]["note"]}

    places = _places(replies, old["turns"])
    return {
        "run": run,
        "clock": max(record["clock"] for record in records),
        "recalled": {name: records[0][name] for name in ("facts", "passages", "experience") if name in records[0]},
        "correction": correction,
        "open_calls": {key: places.get(key, {}) | call for key, call in state["open_calls"].items()},
        "closed_calls": _closed_calls(own, places),
    }


def _upgraded_call(call: Stored) -> Stored:
    """An open call in the current format."""
    call = dict(call)
    if "why" in call:
        call["reasons"] = [call.pop("why")]
    if isinstance(call.get("result"), dict):
        result = call["result"]
        call |= {"outcome": result["kind"], "result": result["text"], "artifact": result.get("artifact")}
    for name in call.keys() & {"reasons", "approved"}:
        call[name] = [_question(each) if isinstance(each, str) else each for each in call[name]]
    return call


def _question(why: str) -> Question:
    """Which of the user's guards asked is not known, so after an edit it asks once more."""
    rule = _QUESTION_IDS.get(why, "")
    return Question(rule=rule, why=why, said=stored(say(rule)) if rule else None)


async def _sent_call(order: Mapping[str, Any], tools: Tools, config: RunnableConfig, blocking: bool) -> Stored:
    """A call that was sent to `act` before there was a ledger may have started, unless its tool had paused."""
    call, owner = Call(**_upgraded_call(order["call"])), config["configurable"][OWNER]
    if "ticket" not in order:
        return call.stored()
    state = read_state(config, ["run", "messages", "step_records", "open_calls", "closed_calls"])
    call = with_key(call, state | upgrade_thread(state), tools, owner)
    if tools.policy(call.tool).idempotent or await _was_paused(owner, blocking):
        return call.stored()
    return await _adopted(call, owner, blocking)


async def _was_paused(owner: Owner, blocking: bool) -> bool:
    """In format 1, a tool that called `interrupt` was marked once when it paused, and once when it went on."""
    task = get_runtime().execution_info
    assert task is not None
    marks = await pending_writes(owner, "surefoot_pause", blocking=blocking)
    return marks.count(task.task_id) % 2 == 1


async def _interrupted_calls(state: Mapping[str, Any], tools: Tools, owner: Owner, blocking: bool) -> dict[str, Stored]:
    """The open calls that a new question finds. A side effect with no key was sent before there was a ledger."""
    calls = dict(state["open_calls"])
    keyless = {key: call for key, call in calls.items() if call["stage"] == "sent" and not call.get("key")}
    finished = await finished_in_flight(keyless, owner, blocking=blocking) if keyless else {}
    for key, call in keyless.items():
        if key in finished:
            calls[key] = _upgraded_call(finished[key])
        elif not tools.policy(call["tool"]).idempotent:
            calls[key] = await _adopted(with_key(Call(**call), state, tools, owner), owner, blocking)
    return calls


async def _adopted(call: Call, owner: Owner, blocking: bool) -> Stored:
    """The call gets the row that it would have today, which says that its outcome is unknown."""
    call = call.ended("unknown", in_flight(), attempts=call.attempts + 1)
    await Claim(call, owner, Waiter(blocking)).adopt()
    return call.stored()


def _places(replies: Sequence[Any], turns: int) -> dict[str, Stored]:
    """By each call's id: its arguments, its turn and its position in that turn."""
    places = {}
    for turn, reply in enumerate(replies, turns - len(replies) + 1):
        for position, call in enumerate(reply.tool_calls):
            places[call["id"]] = {"args": call["args"], "turn": turn, "position": position}
    return places


def _closed_calls(messages: Sequence[AnyMessage], places: dict[str, Stored]) -> list[Stored]:
    calls = []
    for message in messages:
        about = message.response_metadata.get("call")
        if message.type == "tool" and about and message.tool_call_id in places:
            call = {"id": message.tool_call_id, "stage": "back", **places[message.tool_call_id]}
            call |= {name: about[name] for name in ("tool", "outcome", "attempts", "earlier") if name in about}
            call["result"] = message.text[: about["length"]]
            if about.get("held"):
                call["cause"] = "repeated_action"
            calls.append(call)
    return calls


def upgrade_run(records: list[StepRecord], messages: Sequence[AnyMessage], setup: Mapping[str, Any]) -> None:
    """Bring a saved run's records up to date. A run that went on after an upgrade has records of several formats."""
    _records_1_to_2(records, messages)
    for verdict in (verdict for record in records for verdict in record.get("verdicts", ())):
        if "guard" in verdict:
            verdict["rule"] = _guard_id(verdict.pop("guard"), verdict["on"], setup)


def _guard_id(name: str, subject: str, setup: Mapping[str, Any]) -> str:
    """A verdict on an answer names its turn, and one on a call the call's id."""
    for kind in ("answer_guards", "call_guards") if subject.isdecimal() else ("call_guards",):
        if name in setup.get(kind, ()):
            return f"{kind}[{setup[kind].index(name)}]"
    return "asks.in_doubt"


def _records_1_to_2(records: list[StepRecord], messages: Sequence[AnyMessage]) -> None:
    ran = {record["call"] for record in records if "call" in record}
    for position, record in enumerate(records):
        if record["node"] == "plan" and "kind" in record and "error" not in record:
            record["error"] = record["why"].partition(": ")[2]
        elif record["node"] == "plan" and "usage" in record and "reply" not in record and "seen" in record:
            record["reply"] = next((message.id or "" for message in messages[record["seen"] :]), "")
        elif record["node"] == "act" and record["kind"] == "transient" and "result" not in record:
            record["result"] = record["why"].partition(" -> transient: ")[2]
        elif record["node"] == "approve" and "decisions" not in record:
            later = {each["call"] for each in records[position:] if "call" in each}
            record["decisions"] = {"approve": False} | dict.fromkeys(ran & later, True)
