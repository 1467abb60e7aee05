"""Show a run: its steps and its text as they happen, then its answer and metrics."""

from collections.abc import Sequence
from typing import Any

from surefoot.cli import terminal
from surefoot.messages import Language, say, shown
from surefoot.runs.watching import Watcher
from surefoot.stores.runs import SavedRun
from surefoot.text.strings import call_text, dollars, language, one_line
from surefoot.types.approvals import actions_in, origin_lines, origins_in
from surefoot.types.passages import Citation, place
from surefoot.types.report import Metrics, Report, StepRecord, step_line

MAX_ROWS = 12
_STYLES = {"retry": "yellow", "fallback": "yellow", "skip": "yellow", "compact": "yellow", "abort": "red"}

_GOING_ON = ("plan", "act", "approve", "observe", *_STYLES)  # after these edges, streamed text was not the answer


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
            terminal.out(terminal.said("\n[The text above is withdrawn.]"), end="", style="bold red")
            self._end_text()

    def report(self, report: Report, *, may_change: bool = False) -> None:
        if self._written == report["answer"]:
            terminal.out()
            self._written = ""
        else:
            self._end_text()
            terminal.note()
            terminal.out(report["answer"])
        show_sources(report["citations"], report["answer"])
        for line in receipt_lines(report, may_change=may_change):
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
                terminal.warn(record["notice"])
        self._written, self._held = "", []


def _language_for(answer: str) -> Language:
    """What stands under a Chinese answer is Chinese, whatever was chosen."""
    return "zh" if terminal.language() == "zh" else language(answer)


def receipt_lines(report: Report, *, may_change: bool) -> list[str]:
    """What was really changed, and what a completed run has left undone. A stopped run's answer says that already."""
    in_language = _language_for(report["answer"])
    done = [effect for effect in report.get("effects", ()) if effect["outcome"] == "ok"]
    is_in_doubt = any(effect["outcome"] == "unknown" for effect in report.get("effects", ()))
    lines = []
    if done:
        lines += [
            shown(say("receipt.changed"), in_language),
            *(f"- {call_text(each['tool'], each['args'], 400)}" for each in done),
        ]
    elif may_change and not is_in_doubt:
        lines.append(shown(say("receipt.nothing_changed"), in_language))
    if report["status"] == "completed" and report["unfinished"]:
        lines += [shown(say("report.not_done"), in_language), *(f"- {line}" for line in report["unfinished"])]
    return ["", *lines] if lines else []


def show_origins(pause: Any) -> None:
    """Where the values of the waiting calls came from."""
    for action, origins in zip(actions_in(pause), origins_in(pause), strict=True):
        if origins:
            terminal.note(
                "\n".join(["", f"{action['name']} waits:", *origin_lines(origins, terminal.language())]), style=""
            )


def show_sources(citations: Sequence[Citation], answer: str) -> None:
    if citations:
        terminal.out(f"\n{shown(say('report.sources'), _language_for(answer))}")
    for citation in citations:
        terminal.out(f'[{citation["n"]}] {place(citation)}  "{one_line(citation["quote"], 400)}"')


def run_text(run: SavedRun) -> str:
    report, recall = run.report, run.step_records[0]
    lines = [f"Run {report['run_id']} on thread {report['thread_id']}: {report['stop_reason'] or report['status']}"]
    lines += [f"Question: {run.messages[0].text}"]
    lines += [f"Settings: {call_text('', run.settings, 400)[1:-1]}"] if run.settings else []
    lines += [f"Fact {name}: {text}" for name, text in run.facts.items()]
    lines += [f"Summary: {run.summary}"] if run.summary else []
    lines += [f"Experience: {recall['experience']['source']}"] if "experience" in recall else []
    lines += [f"Passage [{p['n']}] {place(p)}: {one_line(p['text'])}" for p in recall.get("passages", ())]
    steps = [step_line(record, terminal.language()) for record in run.step_records]
    lines = [*map(terminal.said, lines), "", *steps, "", report["answer"], *receipt_lines(report, may_change=False)]
    return "\n".join([*lines, "", metrics_table(report["metrics"])])


def metrics_table(metrics: Metrics) -> str:
    def tokens(count: int, estimated: bool) -> str:
        return f"{'~' * estimated}{count:,}"

    rows: list[list[object]] = [["step", "calls", "tokens in", "tokens out", "seconds"]]
    for number, call in list(enumerate(metrics["model_calls"], 1))[-MAX_ROWS:]:
        counts = [tokens(count, call["estimated"]) for count in (call["input_tokens"], call["output_tokens"])]
        rows.append([terminal.said(f"model {number} ({call['model']})"), "", *counts, f"{call['seconds']:.2f}"])
    rows += [[name, tool["calls"], "", "", f"{tool['seconds']:.2f}"] for name, tool in metrics["tools"].items()]
    totals = [tokens(count, metrics["estimated"]) for count in (metrics["input_tokens"], metrics["output_tokens"])]
    rows.append([terminal.label("total"), metrics["tool_calls"], *totals, f"{metrics['seconds']:.2f}"])
    if metrics.get("cost"):
        costs = [dollars(call["cost"]) for call in metrics["model_calls"][-MAX_ROWS:]]
        column = ["cost", *costs, *[""] * len(metrics["tools"]), dollars(metrics["cost"])]
        rows = [[*row, cell] for row, cell in zip(rows, column, strict=True)]
    lines = []
    if metrics.get("cost", 0) is None:
        lines.append("The cost is not known. Give this model's price with --price.")
    if metrics.get("cached_tokens"):
        lines.append(f"{metrics['cached_tokens']:,} of the tokens in were cached.")
    if metrics.get("reasoning_tokens"):
        lines.append(f"{metrics['reasoning_tokens']:,} of the tokens out were reasoning.")
    if metrics["estimated"]:
        lines.append("~ is an estimate: the provider reported no usage.")
    return "\n".join([terminal.table(rows), *map(terminal.said, lines)])
