"""finish: write the report."""

from typing import Any

from langgraph.constants import END
from langgraph.types import Command

from surefoot.core.report import Status
from surefoot.nodes.agent.report.write import write_report
from surefoot.nodes.agent.state import AgentState, after, text_of
from surefoot.nodes.step import Step
from surefoot.parts.agent import Agent


def finish(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """End the run. Its latest reply is the answer, whether the model wrote that or `abort` did."""
    run = state["run"]
    status: Status = "stopped" if run["stop"] else "completed"
    answer = text_of(state, run["reply"])
    ended = after(state, {"step_records": [step.record(END, status)]})
    update: dict[str, Any] = {"report": write_report(ended, status, step.options.get("thread_id"), answer)}
    if agent.answer_format:
        update["structured_response"] = None if run["stop"] else agent.answer_format.read(answer)
    return step.go(END, status, update)
