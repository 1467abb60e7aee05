"""Stand-ins that play a saved run's replies, results, passages and verdicts again."""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import StructuredTool

from surefoot.config.agent import Guard
from surefoot.errors import TransientError
from surefoot.models.failures import ModelError
from surefoot.nodes.agent.guards.view import RunView
from surefoot.runs.read import reply_at, result_at
from surefoot.stores.documents.folder import SAMPLES
from surefoot.stores.documents.retriever import Found, Retriever
from surefoot.stores.runs import SavedRun
from surefoot.testing import ScriptedModel
from surefoot.tools.documents import PASSAGES_KEY
from surefoot.types import verdicts
from surefoot.types.calls import Call
from surefoot.types.policies import ToolPolicy
from surefoot.types.report import Experience
from surefoot.types.rules import Requires

ENDED = "the recording ends here"


def recorded_model(run: SavedRun) -> ScriptedModel:
    script: list[Any] = []
    for position, record in enumerate(run.step_records):
        reply = reply_at(run, position)
        if reply:
            counts = record.get("usage") or {"input_tokens": 0, "output_tokens": 0}  # a hook may have made it up
            sent, written = counts["input_tokens"], counts["output_tokens"]
            usage = {"input_tokens": sent, "output_tokens": written, "total_tokens": sent + written}
            script.append(reply.model_copy(update={"usage_metadata": usage}))
        elif "error" in record:
            kind: Any = record["kind"]
            script.append(ModelError(kind, record["error"]))
    return ScriptedModel([*script, *[ModelError("invalid", ENDED)] * 2])


class RecordedRetriever(Retriever):
    def __init__(self, run: SavedRun) -> None:
        super().__init__(SAMPLES)
        self._found = Found([*run.step_records[0].get("passages", ())], 0, "cache")

    def search(self, question: str) -> Found:
        return self._found


class RecordedAdvisor:
    def __init__(self, run: SavedRun) -> None:
        self._experience = run.step_records[0].get("experience")

    def advise(self, question: str, family: str | None = None) -> Experience | None:
        return self._experience


def recorded_tools(run: SavedRun) -> list[StructuredTool]:
    attempts: dict[tuple[str, str], list[int]] = defaultdict(list)
    for position, record in enumerate(run.step_records):
        if "call" in record:
            attempts[record["call"], record["tool"]].append(position)

    class Recorded(StructuredTool):
        def invoke(self, input: Any, config: Any = None, **kwargs: Any) -> ToolMessage:  # noqa: A002
            left = attempts[input["id"], self.name]
            if not left:
                raise LookupError(f"{ENDED}: this attempt was never made")
            position = left.pop(0)
            outcome = run.step_records[position]["kind"]
            text, passages = result_at(run, position)
            if outcome == "transient":
                raise TransientError(text.removeprefix("Error: "))
            if outcome == "unknown":
                raise ConnectionError(text.removeprefix("Error: "))
            artifact = {PASSAGES_KEY: passages} if passages else None
            status = "success" if outcome == "ok" else "error"
            return ToolMessage(text, tool_call_id=input["id"], artifact=artifact, status=status)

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


async def cut_already(call: Call, *given: object) -> Call:
    """A recorded result is not cut a second time."""
    return call


def recorded_guards(run: SavedRun, rules: list[str]) -> list[Guard]:
    """For each of these ids, a guard that gives the verdicts that the rule with that id gave."""
    noted = [verdict for record in run.step_records for verdict in record.get("verdicts", ())]
    return [_recorded_guard([each for each in noted if each["rule"].startswith(rule)]) for rule in rules]


def _recorded_guard(noted: list[dict[str, Any]]) -> Guard:
    def guard(subject: Call | str, view: RunView) -> Any:
        on = subject.id if isinstance(subject, Call) else str(view.counters["turns"])
        if isinstance(subject, Call) and subject.stage == "queued":
            on += " again"
        for each in noted:
            if each["on"] == on:
                noted.remove(each)
                return getattr(verdicts, each["type"])(**each["fields"])
        return None

    return guard


def recorded_policies(run: SavedRun, tools: Collection[str]) -> dict[str, ToolPolicy]:
    """Each function in them gives its recorded answers. A check passes: where one said no, a recorded guard does."""
    functions: dict[str, Any] = {"reconcile": _recorded_service(run), "undo": _recorded_undo(run)}
    policies = {}
    for name in run.setup["policies"].keys() & tools:
        saved = run.setup["policies"][name]
        rules = [rule for rule in saved.get("requires", ()) if rule["tool"] in tools]
        requires = [Requires(**rule | {"check": (lambda *given: True) if rule["check"] else None}) for rule in rules]
        own = {field: function if saved.get(field) else None for field, function in functions.items()}
        policies[name] = ToolPolicy(**saved | own | {"requires": requires})
    return policies


def _recorded_undo(run: SavedRun) -> Callable[[dict[str, Any], Any], str]:
    undos = [undo for record in run.step_records for undo in record.get("undos", ())]

    def undo(args: dict[str, Any], result: Any) -> str:
        recorded = undos.pop(0) if undos else {"outcome": "error", "result": ENDED}
        if recorded["outcome"] == "ok":
            return ""
        error = ConnectionError if recorded["outcome"] == "unknown" else RuntimeError
        raise error(recorded["result"].removeprefix("Error: "))

    return undo


def _recorded_service(run: SavedRun) -> Callable[[dict[str, Any], str], bool | None]:
    """A `reconcile` that gives the recorded answers, in their order."""
    answers = [answer for record in run.step_records for answer in record.get("reconciled", ())]
    return lambda args, key: answers.pop(0) if answers else None
