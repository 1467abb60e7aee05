"""Show a run: its steps and its text as they happen, then its answer and metrics."""

from collections.abc import Sequence
from typing import Any

from surefoot.cli import terminal
from surefoot.messages import Language, joined, say, shown
from surefoot.messages.stops import reason_label
from surefoot.runs.receipt import receipt_lines
from surefoot.runs.watching import Watcher
from surefoot.stores.runs import SavedRun
from surefoot.text.strings import call_text, dollars, language, one_line
from surefoot.types.approvals import actions_in, origin_lines, origins_in
from surefoot.types.passages import Citation, place
from surefoot.types.report import Metrics, Report, StepRecord, notice_of, step_line

MAX_ROWS = 12
OFFLINE_MODEL = "offline rules"  # its name in a report
_COLUMNS = ("step", "calls", "tokens_in", "tokens_out", "seconds")
_STYLES = {"retry": "yellow", "fallback": "yellow", "skip": "yellow", "compact": "yellow", "abort": "red"}
_STYLES |= {"remind": "yellow", "undo": "red"}

# After these edges, streamed text was not the answer.
_GOING_ON = ("plan", "act", "approve", "observe", "look_up", "steer", *_STYLES)


class Display(Watcher):
    def __init__(self, *, stream: bool) -> None:
        self.streams = stream and terminal.stdout().isatty()
        self._written = ""
        self._held: list[StepRecord] = []  # steps that would come between an answer and its sources

    def step(self, record: StepRecord) -> None:
        self._held.append(record)
        if not self._written or record["edge"] in _GOING_ON:
            self._end_text()

    def text(self, piece: str, *, last: bool) -> None:
        if piece and (self._written or not last):  # a reply that comes whole may as well wait for the guard
            terminal.out(piece if self._written else f"\n{piece}", end="")
            self._written += piece

    def withdraw(self) -> None:
        if self._written:
            terminal.out(say("dialogue.withdrawn"), end="", style="bold red")
            self._end_text()

    def report(self, report: Report, *, may_change: bool = False) -> None:
        if self._written and report["answer"].startswith(self._written):
            terminal.out(report["answer"].removeprefix(self._written))
            self._written = ""
        else:
            self._end_text()
            terminal.note()
            terminal.out(report["answer"])
        show_sources(report["citations"], report["answer"])
        if report.get("files"):
            terminal.out(f"\n{shown(say('report.files'), _language_for(report['answer']))}")
            terminal.out("\n".join(report["files"]))
        for line in _receipt(report, may_change=may_change):
            terminal.note(line, style="bold")
        terminal.note()
        self._end_text()
        terminal.note(metrics_table(report["metrics"]), style="")

    def _end_text(self) -> None:
        if self._written:
            terminal.out("\n")
        for record in self._held:
            terminal.note(
                step_line(record, terminal.language()),
                style=_STYLES.get(record["edge"], _STYLES.get(record["node"], "dim")),
            )
            if "notice" in record:
                terminal.warn(notice_of(record))
        self._written, self._held = "", []


def _language_for(answer: str) -> Language:
    """What stands under a Chinese answer is Chinese, whatever was chosen."""
    return "zh" if terminal.language() == "zh" else language(answer)


def _receipt(report: Report, *, may_change: bool) -> list[str]:
    lines = [shown(line, _language_for(report["answer"])) for line in receipt_lines(report, may_change=may_change)]
    return ["", *lines] if lines else []


def show_origins(pause: Any) -> None:
    """Where the values of the waiting calls came from."""
    for action, origins in zip(actions_in(pause), origins_in(pause), strict=True):
        if origins:
            lines = ["", say("dialogue.waits", tool=action["name"]), *origin_lines(origins)]
            terminal.note(joined(lines, "\n"), style="")


def show_sources(citations: Sequence[Citation], answer: str) -> None:
    if citations:
        terminal.out(f"\n{shown(say('report.sources'), _language_for(answer))}")
    for citation in citations:
        terminal.out(f'[{citation["n"]}] {place(citation)}  "{one_line(citation["quote"], 400)}"')
        for note in citation.get("notes", ()):
            terminal.out(f"    {one_line(note, 400)}")


def run_text(run: SavedRun) -> str:
    report, recall = run.report, run.step_records[0]
    status = (
        reason_label(report["stop_reason"]) if report["stop_reason"] else say(f"dialogue.status.{report['status']}")
    )
    lines: list[str] = [
        say("dialogue.run", run=report["run_id"], thread=report["thread_id"], status=status),
        say("dialogue.question", text=run.messages[0].text),
    ]
    if run.settings:
        lines.append(say("dialogue.settings", text=call_text("", run.settings, 400)[1:-1]))
    lines += [say("dialogue.fact", name=name, text=text) for name, text in run.facts.items()]
    if run.summary:
        lines.append(say("dialogue.summary", text=run.summary))
    if "experience" in recall:
        lines.append(say("dialogue.experience", source=recall["experience"]["source"]))
    for passage in recall.get("passages", ()):
        lines.append(say("dialogue.passage", n=passage["n"], place=place(passage), text=one_line(passage["text"])))
    lines += ["", *(step_line(record, terminal.language()) for record in run.step_records)]
    lines += ["", report["answer"], *_receipt(report, may_change=False)]
    return joined([*lines, "", metrics_table(report["metrics"])], "\n")


def metrics_table(metrics: Metrics) -> str:
    def tokens(count: int, estimated: bool) -> str:
        return f"{'~' * estimated}{count:,}"

    rows: list[list[object]] = [[say(f"dialogue.column.{name}") for name in _COLUMNS]]
    for number, call in list(enumerate(metrics["model_calls"], 1))[-MAX_ROWS:]:
        model = say("dialogue.offline_rules") if call["model"] == OFFLINE_MODEL else call["model"]
        counts = [tokens(count, call["estimated"]) for count in (call["input_tokens"], call["output_tokens"])]
        rows.append([say("dialogue.model_call", number=number, model=model), "", *counts, f"{call['seconds']:.2f}"])
    rows += [[name, tool["calls"], "", "", f"{tool['seconds']:.2f}"] for name, tool in metrics["tools"].items()]
    totals = [tokens(count, metrics["estimated"]) for count in (metrics["input_tokens"], metrics["output_tokens"])]
    rows.append([say("dialogue.total"), metrics["tool_calls"], *totals, f"{metrics['seconds']:.2f}"])
    if metrics.get("cost"):
        costs = [dollars(call["cost"]) for call in metrics["model_calls"][-MAX_ROWS:]]
        column = [say("dialogue.column.cost"), *costs, *[""] * len(metrics["tools"]), dollars(metrics["cost"])]
        rows = [[*row, cell] for row, cell in zip(rows, column, strict=True)]
    lines = [terminal.table(rows)]
    if metrics.get("cost", 0) is None:
        lines.append(say("dialogue.cost_unknown"))
    if metrics.get("cached_tokens"):
        lines.append(say("dialogue.cached", count=metrics["cached_tokens"]))
    if metrics.get("reasoning_tokens"):
        lines.append(say("dialogue.reasoning", count=metrics["reasoning_tokens"]))
    if metrics["estimated"]:
        lines.append(say("dialogue.estimate"))
    return joined(lines, "\n")
