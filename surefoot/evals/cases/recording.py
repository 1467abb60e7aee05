"""Give a case's recorded results in place of running its tools."""

import threading
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import ToolMessage

from surefoot.errors import TransientError
from surefoot.evals.cases.case import Recorded
from surefoot.tools.tool import Tool
from surefoot.types.calls import Call

NOT_RECORDED = "Error: not run, as this test has no recorded result for the call."
# They change nothing outside the run. The calls that code makes come here one by one.
_ALWAYS_RUN = ("run_python",)


class Recording:
    """Serves one conversation. No side effect really runs, nor any undo. A lookup that has no result here does."""

    def __init__(self, results: Sequence[Recorded]) -> None:
        self._results = list(results)
        self._used: set[int] = set()
        self._lock = threading.Lock()

    async def run(self, tool: Tool, call: Call, *how: Any) -> Any:
        """Stands in for `Tool.run`."""
        recorded = self._next_for({"tool": tool.name, "args": tool.with_defaults(call.args)})
        if recorded:
            return _played(recorded, call)
        if tool.has_effects and not tool.agent and tool.name not in _ALWAYS_RUN:
            return ToolMessage(NOT_RECORDED, tool_call_id=call.id, status="error")
        return await tool.run(call, *how)

    def undo(self, args: dict[str, Any], result: Any) -> None:
        """Stands in for each tool's `undo`: nothing was changed, so there is nothing to reverse."""

    def reconcile(self, args: dict[str, Any], key: str) -> None:
        """Stands in for each tool's `reconcile`: its service never saw the call, so a recorded `unknown` stays so."""

    def _next_for(self, call: dict[str, Any]) -> Recorded | None:
        """The results that fit a call are given in their order, and the last one again and again."""
        fitting = [position for position, each in enumerate(self._results) if each.call.fits(call)]
        if not fitting:
            return None
        with self._lock:
            position = next((each for each in fitting if each not in self._used), fitting[-1])
            self._used.add(position)
        return self._results[position]


def _played(recorded: Recorded, call: Call) -> ToolMessage:
    """A transient failure is retried and falls back, and a lost connection leaves a side effect unknown."""
    if recorded.ending in ("transient", "unknown"):
        error = TransientError if recorded.ending == "transient" else ConnectionResetError
        raise error(recorded.text.removeprefix("Error: "))
    return ToolMessage(recorded.text, tool_call_id=call.id, status="error" if recorded.ending == "error" else "success")
