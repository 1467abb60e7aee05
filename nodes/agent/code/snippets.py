"""The tool `run_python`, and how the calls of its code are told from the model's own.

The tool only accepts the code, so that it is guarded like any call. The node `run_code` then runs it. Each call that
the code makes enters the conversation as a turn of its own, and takes the same edges as one that the model asks for.
"""

import re
from typing import Annotated

from langchain_core.tools import BaseTool, tool
from pydantic import Field

from surefoot.config.toolbox import Toolbox
from surefoot.effects.keys import key_for
from surefoot.nodes.agent.state import AgentState
from surefoot.tools.tool import ORIGIN_KEY, Tool, with_policy
from surefoot.types.calls import IN_CODE, Call
from surefoot.types.policies import ToolPolicy

NAME = "run_python"
SECONDS = 10  # of computing, for a whole snippet
NOT_FINISHED = "The code did not run to its end."  # its result until it has


def code_tool() -> BaseTool:
    @tool
    def run_python(code: Annotated[str, Field(max_length=100_000, description="Python source code.")]) -> str:
        """Run Python, in which your other tools are plain functions. Use it to loop over many items, or to compute.

        A tool's JSON result arrives parsed, and a tool that fails raises. You get what is printed and the last
        expression. It has a part of the standard library, such as json, re, math and datetime. Do not use it for files,
        the network or await. No variable outlasts the call.
        """
        return NOT_FINISHED

    # Code can print anything, so its output is no origin of a value. The results of its calls are.
    run_python.metadata = {ORIGIN_KEY: "none"}
    return with_policy(run_python, ToolPolicy(idempotent=True, timeout=SECONDS))


def functions_of(toolbox: Toolbox) -> dict[str, Tool]:
    """By the name that each has in Python. One that is not allowed is among them, for the guard to refuse."""
    tools = [each for name, each in toolbox.all.items() if name != NAME and name not in toolbox.direct]
    return {re.sub(r"\W|^(?=\d)", "_", name): each for each in tools for name in (each.model_name, each.name)}


def prefix_of(snippet: Call) -> str:
    """What the ids of its calls start with. It is not random: a replay must find the recorded results."""
    return f"{IN_CODE}{key_for([snippet.id, snippet.turn])[:16]}_"


def unfinished(state: AgentState) -> list[Call]:
    """The snippets that were accepted and have not ended, in the order in which they were asked for."""
    ended = state["run"]["options"].get("code", {}).get("ended", ())
    accepted = [Call(**stored) for stored in state["closed_calls"] if stored["tool"] == NAME]
    waiting = [call for call in accepted if call.outcome == "ok" and call.attempts and call.id not in ended]
    return sorted((call for call in waiting if call.id), key=lambda call: (call.turn, call.position))


def as_reported(calls: list[Call], state: AgentState, status: str) -> list[Call]:
    """Each call of a snippet is marked as one. A snippet that has not ended has failed, unless the run only waits."""
    cut_short = {call.id for call in unfinished(state)}
    marked = [call.but(via=NAME) if call.id.startswith(IN_CODE) else call for call in calls]
    if status == "waiting":
        return [call for call in marked if call.id not in cut_short]
    return [call.but(outcome="error") if call.id in cut_short else call for call in marked]
