"""A scripted job of 300 calls in a window of 32,000 tokens, killed and resumed half way: python -m benchmarks.long_job

Each result has a fact planted in it. Afterwards the script asks for each fact again, with the agent's own tools.
"""

import argparse
import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import uuid
from itertools import pairwise
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.sqlite import SqliteSaver

from benchmarks.common import print_table, read_lines

CALLS, WINDOW = 300, 32_000
CACHED_PRICE = 0.1  # of a token that repeats the request before
SIZES = {
    "spread": lambda chance: int(8000 * 25 ** chance.random()),  # as many below 40,000 as above
    "mostly short": lambda chance: 200_000 if chance.random() < 0.1 else 8000,
}
WORDS = "order parcel invoice river window account winter market letter signal garden ticket".split()  # noqa: SIM905
SUMMARY = "The pages so far were read, and each had a code. " * 30


def code_of(number: int) -> str:
    return f"{random.Random(f'code {number}').getrandbits(40):010x}"


def read_page(number: int) -> str:
    """Read one page of the archive."""
    chance = random.Random(number)
    size = SIZES[os.environ["SIZES"]](chance)
    lines = [" ".join(chance.choices(WORDS, k=11))[:79].ljust(79) for _ in range(size // 80)]
    lines[chance.randrange(len(lines))] = f"The code of page {number} is {code_of(number)}."
    return "\n".join(lines)


class Reader(BaseChatModel):
    """Reads each page, and then asks for each code. It counts its steps in a file, so a restart does not confuse it."""

    tools: list = []  # noqa: RUF012

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools, **options):
        return self.model_copy(update={"tools": [convert_to_openai_tool(tool) for tool in tools]})

    def _generate(self, messages, *args, **kwargs):
        step = int(Path("step").read_text())
        if step == CALLS // 2 and self.tools and not Path("killed").exists():
            Path("killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if step <= CALLS:
            self._log(messages)
        if not self.tools:  # only a request for a summary has none
            return ChatResult(generations=[ChatGeneration(message=AIMessage(SUMMARY))])
        if step > CALLS and code_of(step - CALLS - 1) in messages[-1].text:
            _append("found", step)
        Path("step").write_text(str(step + 1))
        return ChatResult(generations=[ChatGeneration(message=self._reply(step))])

    def _reply(self, step: int) -> AIMessage:
        names, query = [tool["function"]["name"] for tool in self.tools], f"The code of page {step - CALLS} is"
        if step < CALLS:
            name, args = "read_page", {"number": step}
        elif step < 2 * CALLS and "read_result" in names:
            name, args = "read_result", {"id": f"call_{step - CALLS:024}", "query": query}
        elif step < 2 * CALLS and "grep" in names:
            name, args = "grep", {"pattern": query, "path": "/", "output_mode": "content"}
        else:
            return AIMessage("Done.")
        return AIMessage("", id=str(uuid.uuid4()), tool_calls=[{"name": name, "args": args, "id": f"call_{step:024}"}])

    def _log(self, messages) -> None:
        parts = [[each.type, each.text, getattr(each, "tool_calls", None)] for each in messages]
        tokens = count_tokens_approximately(messages, tools=self.tools)
        _append("requests", {"tokens": tokens, "text": json.dumps([self.tools, parts])})


def _append(name: str, value: object) -> None:
    with open(name, "a", encoding="utf-8") as file:
        print(json.dumps(value), file=file)


def _saver() -> SqliteSaver:
    return SqliteSaver(sqlite3.connect("threads.db", check_same_thread=False))


def surefoot(model):
    from surefoot import Limits, ToolPolicy, build_agent, open_threads

    policies = {"read_page": ToolPolicy(idempotent=True)}
    return build_agent(model, [read_page], policies=policies, limits=Limits.long(), checkpointer=open_threads("."))


def deepagents(model, **options):
    from deepagents import create_deep_agent

    return create_deep_agent(model, [read_page], checkpointer=_saver(), **options)


def deepagents_tuned(model):
    """It moves a result out at the same size as Surefoot."""
    from deepagents.middleware import FilesystemMiddleware

    return deepagents(model, middleware=[FilesystemMiddleware(tool_token_limit_before_evict=2500)])


def create_agent(model):
    from langchain import agents
    from langchain.agents.middleware import ClearToolUsesEdit, ContextEditingMiddleware

    editing = ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=int(WINDOW * 0.85), keep=1)])
    return agents.create_agent(model, [read_page], middleware=[editing], checkpointer=_saver())


AGENTS = {each.__name__: each for each in (surefoot, deepagents, deepagents_tuned, create_agent)}


def work(name: str) -> None:
    agent = AGENTS[name](Reader(profile={"max_input_tokens": WINDOW}))
    given = None if Path("killed").exists() else {"messages": [("user", f"Read the {CALLS} pages of the archive.")]}
    agent.invoke(given, {"configurable": {"thread_id": "job"}, "recursion_limit": 100_000}, durability="sync")


def measure(name: str, sizes: str) -> list[object]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "step").write_text("0")
        (folder / "found").touch()
        command = [sys.executable, "-m", "benchmarks.long_job", "--work", name]
        settings = os.environ | {"SIZES": sizes, "PYTHONPATH": os.getcwd()}
        statuses = [subprocess.run(command, cwd=folder, env=settings).returncode for _ in range(2)]
        assert statuses == [-signal.SIGKILL, 0], statuses
        requests, found = read_lines(folder / "requests"), len(read_lines(folder / "found"))
        megabytes = sum(file.stat().st_size for file in folder.glob("threads.db*")) / 1e6

    total = sum(request["tokens"] for request in requests)
    repeated = sum(new["tokens"] * _shared(old["text"], new["text"]) for old, new in pairwise(requests))
    over = sum(request["tokens"] > WINDOW for request in requests)
    billed = total - repeated * (1 - CACHED_PRICE)
    largest = max(request["tokens"] for request in requests)
    return [name, f"{largest:,}", over, found, f"{repeated / total:.1%}", f"{billed:,.0f}", f"{megabytes:.0f}"]


def _shared(old: str, new: str) -> float:
    return len(os.path.commonprefix([old, new])) / len(new)  # noqa: RUF071


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", default=list(AGENTS))
    parser.add_argument("--work", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.work:
        work(given.work)
        return
    for sizes in SIZES:
        head = [sizes, "largest request", "over the window", "facts had again", "repeated", "tokens as billed", "MB"]
        print_table([head, *(measure(name, sizes) for name in given.agents)])


if __name__ == "__main__":
    main()
