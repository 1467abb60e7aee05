"""For a replay: send the messages that steered a saved run, each just before the step that first noticed it."""

import json
from typing import Any

from langchain_core.runnables import RunnableConfig

from surefoot.graphs.compiled import AgentGraph
from surefoot.runs.read import own_steps
from surefoot.stores.runs import SavedRun
from surefoot.stores.steering import steer
from surefoot.types.report import StepRecord


class RecordedUser:
    def __init__(self, run: SavedRun, agent: AgentGraph, config: RunnableConfig) -> None:
        self._agent, self._config = agent, config
        self._due = _arrivals(run)

    def invoke(self, given: Any) -> dict[str, Any]:
        """As the agent's own `invoke`. A stream stands still between two steps, so the moment is exact."""
        state: dict[str, Any] = {}
        saver: Any = self._agent.checkpointer
        for state in self._agent.stream(given, self._config, stream_mode="values"):
            while self._due and self._due[0][0] <= _count(state.get("step_records", [])):
                steer(saver, self._config["configurable"]["thread_id"], self._due.pop(0)[1])
        return state


def _arrivals(run: SavedRun) -> list[tuple[int, str]]:
    """Each message's text, with how many steps had been taken before it."""
    texts = {message.id: str(message.text) for message in run.messages}
    arrivals: list[tuple[int, str]] = []
    noticed = None
    for position, record in enumerate(run.step_records):
        if noticed is None and (record["edge"] == "steer" or "calls.overtaken" in json.dumps(record.get("said"))):
            noticed = _count(run.step_records[:position])
        if "steered" in record:
            arrivals += [(noticed or 1, texts[each]) for each in record["steered"] if each in texts]
            noticed = None
    return arrivals


def _count(records: list[StepRecord]) -> int:
    """Those steps that a replay takes too."""
    return sum(record["node"] != "compact" and record["edge"] != "compact" for record in own_steps(records))
