"""Log under `surefoot`: each step at DEBUG, a recovery and a run's end at INFO, and a tool's failure at WARNING."""

import logging
import traceback

from surefoot.text.secrets import redact_error
from surefoot.text.strings import printable
from surefoot.types.report import Report, StepRecord, step_line

RECOVERIES = ("retry", "fallback", "skip", "compact", "abort")
logger = logging.getLogger("surefoot")
logger.addHandler(logging.NullHandler())  # so that nothing is printed unless the program sets logging up


def log_step(record: StepRecord) -> None:
    level = logging.INFO if record["edge"] in RECOVERIES else logging.DEBUG
    if logger.isEnabledFor(level):
        logger.log(level, "%s", printable(redact_error(step_line(record))))


def log_report(report: Report) -> None:
    metrics = report["metrics"]
    logger.info(
        "Run %s: %s, after %d turn(s) and %d tool call(s)",
        report["run_id"],
        report["stop_reason"] or report["status"],
        metrics["turns"],
        metrics["tool_calls"],
    )


def log_failure(what: str, error: Exception) -> None:
    """A traceback that holds a key or a terminal's codes goes as cleaned text, and any other as `exc_info`."""
    if not logger.isEnabledFor(logging.WARNING):
        return
    text = "".join(traceback.format_exception(error))
    cleaned = printable(redact_error(text))
    if cleaned == text:
        logger.warning("%s failed", what, exc_info=error)
    else:
        logger.warning("%s failed\n%s", what, cleaned)
