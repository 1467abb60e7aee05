"""Run the graph again on a saved run's replies and results: at no cost, and with no side effect."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from surefoot.core.errors import TransientError
from surefoot.core.limits import Limits
from surefoot.core.policies import ToolPolicy
from surefoot.core.report import Report, StepRecord
from surefoot.core.text import one_line
from surefoot.graphs.agent import build_agent
from surefoot.models.failures import ModelError
from surefoot.runs.read import reply_at, result_at
from surefoot.stores.documents.folder import SAMPLES
from surefoot.stores.documents.retriever import Found, Retriever
from surefoot.stores.runs import SavedRun
from surefoot.testing import ScriptedModel
from surefoot.tools.documents import HITS_KEY

ENDED = "the recording ends here"


@dataclass(frozen=True)
class Replay:
    report: Report
    difference: str | None  # where it first departs from the recording

    def assert_same(self) -> None:
        if self.difference:
            raise AssertionError(self.difference)


def replay(run: SavedRun | str | Path, **changes: Any) -> Replay:
    """`run` is a saved run, or a file from `surefoot runs show ID --json`. `changes` go to `build_agent`.

    Give `tools=` to try your real tools, side effects and all, against the recorded replies.
    """
    run = run if isinstance(run, SavedRun) else SavedRun.load(Path(run))
    setup, model = run.setup, ScriptedModel([*_replies(run), *[ModelError("invalid", ENDED)] * 2])
    arguments: dict[str, Any] = {
        "model": model,
        "backup_model": model if setup["has_backup"] else None,
        "tools": _tools(run),
        "limits": Limits(**setup["limits"]),
        "docs": _Recalled(run) if setup["has_docs"] else None,
        "response_format": setup["response_format"],
        "system_prompt": setup["system_prompt"],
    }
    names = {getattr(tool, "name", None) or tool.__name__ for tool in changes.get("tools", arguments["tools"])}
    arguments["policies"] = {name: ToolPolicy(**policy) for name, policy in setup["policies"].items() if name in names}
    arguments |= {} if "tools" in changes else {"allow": setup["allowed"]}
    arguments |= changes
    agent = build_agent(
        **arguments | {"limits": replace(arguments["limits"], retry_delay=0)}, checkpointer=InMemorySaver()
    )

    # The thread's history may have been longer than what is saved, so the passages are told their numbers.
    passages = [p for m in run.messages for p in m.response_metadata.get("call", {}).get("passages", ())]
    passages += [*run.step_records[0].get("passages", ()), *run.messages[-1].response_metadata.get("passages", ())]
    numbering = AIMessage("", response_metadata={"passages": passages})
    config: Any = {"configurable": {"thread_id": "replay"}}
    state = agent.invoke({"messages": [numbering, run.messages[0]]}, config)
    approved = {record["call"]: True for record in run.step_records if "call" in record}
    for _ in range(run.report["path"].count("approve")):
        state = (
            agent.invoke(Command(resume={"approve": False, **approved}), config) if "__interrupt__" in state else state
        )
    return Replay(state["report"], _difference(run, state["step_records"], state["report"]))


def _replies(run: SavedRun) -> list[Any]:
    replies: list[Any] = []
    for position, record in enumerate(run.step_records):
        if reply := reply_at(run, position):
            sent, written = record["usage"]["input_tokens"], record["usage"]["output_tokens"]
            usage = {"input_tokens": sent, "output_tokens": written, "total_tokens": sent + written}
            replies.append(reply.model_copy(update={"usage_metadata": usage}))
        elif record["node"] == "plan" and "kind" in record:
            kind: Any = record["kind"]
            replies.append(ModelError(kind, record["why"].partition(": ")[2]))
    return replies


class _Recalled(Retriever):
    def __init__(self, run: SavedRun) -> None:
        super().__init__(SAMPLES)
        self._found = Found([*run.step_records[0].get("passages", ())], 0, "cache")

    def search(self, question: str) -> Found:
        return self._found


def _tools(run: SavedRun) -> list[StructuredTool]:
    attempts: dict[tuple[str, str], list[int]] = defaultdict(list)
    for position, record in enumerate(run.step_records):
        if "call" in record:
            attempts[record["call"], record["tool"]].append(position)

    class Recorded(StructuredTool):
        def invoke(self, input: Any, config: Any = None, **kwargs: Any) -> ToolMessage:  # noqa: A002
            if not (left := attempts[input["id"], self.name]):
                raise LookupError(f"{ENDED}: this attempt was never made")
            kind, (text, passages) = run.step_records[left[0]]["kind"], result_at(run, left.pop(0))
            if kind in ("transient", "unknown"):
                raise (TransientError if kind == "transient" else ConnectionError)(text.removeprefix("Error: "))
            artifact = {HITS_KEY: passages} if passages else None
            return ToolMessage(
                text, tool_call_id=input["id"], artifact=artifact, status="success" if kind == "ok" else "error"
            )

    return [
        Recorded(
            name=tool["name"],
            description=tool.get("description", ""),
            args_schema=tool["parameters"],
            return_direct=tool["name"] in run.setup["direct"],
            func=dict,
        )
        for tool in run.setup["tools"]
    ]


def _difference(run: SavedRun, records: list[StepRecord], report: Report) -> str | None:
    def told(record: StepRecord | None) -> str:
        return (
            f"{record['node']} -> {record['edge'].strip('_')} ({one_line(record['why'], 100)})" if record else "nothing"
        )

    skipped = int(run.step_records[0]["edge"] == "compact")  # a summary is not made again
    pairs = zip_longest(run.step_records[1 + skipped :], records[1:])
    for number, (before, now) in enumerate(pairs, 2 + skipped):
        if not before or not now or (before["node"], before["edge"]) != (now["node"], now["edge"]):
            return f"The path differs at step {number}. Recorded: {told(before)}. Replayed: {told(now)}."
    if report["stop_reason"] != run.report["stop_reason"]:
        return f"The stop reason differs. Recorded: {run.report['stop_reason']}. Replayed: {report['stop_reason']}."
    for old, new in zip(run.report["calls"], report["calls"], strict=False):
        if old["outcome"] != new["outcome"] or (old["outcome"] == "ok" and old["result"] != new["result"]):
            return (
                f"A result of {old['tool']} differs. Recorded: {one_line(old['result'])}. "
                f"Replayed: {one_line(new['result'])}."
            )
    return None
