"""Tell the runs that say nothing about the agent from those that do. Such a run gets no score, and is done again."""

import threading
from collections.abc import Mapping
from typing import Any

from surefoot.messages import say
from surefoot.messages.stops import reason_label

MAX_IN_A_ROW = 8  # runs that the provider fails, before the rest is left for later


def is_an_outage(report: Mapping[str, Any]) -> bool:
    return report.get("stop_reason") in ("auth_error", "quota_exceeded", "model_error", "cancelled")


class Outages:
    """Watches an evaluation's runs. It sets `cancel`, which stops them all, once the others would fail alike."""

    def __init__(self) -> None:
        self.cancel = threading.Event()
        self.problem: str | None = None  # why the first run that got no score got none
        self._in_a_row = 0

    def note(self, report: Mapping[str, Any]) -> None:
        if not is_an_outage(report):
            self._in_a_row = 0
            return
        reason = str(report["stop_reason"])
        advice = say("marks.about", subject=reason_label(reason), text=report["next_step"])
        self.problem = self.problem or (reason_label(reason) if reason == "cancelled" else advice)
        self._in_a_row += 1
        if reason != "model_error" or self._in_a_row >= MAX_IN_A_ROW:
            self.cancel.set()
