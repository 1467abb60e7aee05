"""Many streaming conversations at once, on one `surefoot ui` process: python -m benchmarks.conversations

A scripted model takes its time over a call, and then writes its answer word by word. Threads are kept in SQLite.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from statistics import median

import httpx2

from benchmarks.common import print_table

SERVER = """
import sys, time
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from surefoot import build_agent, open_store, open_threads
from surefoot.session import StoredAgent
from surefoot.ui.launch import serve
from surefoot.ui.service import Service

class Slow(BaseChatModel):
    _llm_type = property(lambda self: "slow")

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, *args, **options):
        raise NotImplementedError

    def _stream(self, messages, *args, **options):
        time.sleep(2)
        if messages[-1].type == "human":
            call = {"name": "echo", "args": '{"word": "%s"}' % messages[-1].text, "id": messages[-1].text, "index": 0}
            yield ChatGenerationChunk(message=AIMessageChunk("", tool_call_chunks=[call]))
            return
        for _ in range(60):
            time.sleep(0.05)
            yield ChatGenerationChunk(message=AIMessageChunk(messages[-1].text + " "))

def echo(word: str) -> str:
    return word

agent = build_agent(Slow(), [echo], checkpointer=open_threads(sys.argv[1]))
service = Service(StoredAgent(agent, open_store(sys.argv[1], "runs")))
serve(service, "127.0.0.1", 0, lambda link: print(link, flush=True))
"""


async def converse(client: httpx2.AsyncClient, turns: int) -> list[tuple[float, float, bool]]:
    """For each question: the seconds to the first word and to the end, and whether all its own words came."""
    thread, rows = uuid.uuid4().hex, []
    for _ in range(turns):
        word, started, first, text = f"w{uuid.uuid4().hex[:8]}", time.monotonic(), 0.0, ""
        body = {"threadId": thread, "runId": word, "messages": [{"id": word, "role": "user", "content": word}]}
        async with client.stream("POST", "agent", json=body) as response:
            async for line in response.aiter_lines():
                event = json.loads(line[6:]) if line.startswith("data: ") else {}
                if event.get("type") == "TEXT_MESSAGE_CONTENT":
                    first, text = first or time.monotonic() - started, text + event["delta"]
        rows.append((first, time.monotonic() - started, text.split() == [word] * 60))
    return rows


async def measure(url: str, token: str, most: int) -> None:
    options = {"headers": {"Authorization": f"Bearer {token}"}, "timeout": 300, "trust_env": False}
    async with httpx2.AsyncClient(base_url=url, limits=httpx2.Limits(max_connections=None), **options) as client:
        _, alone = await converse(client, 2)
        table: list[list[object]] = [["at once", "whole answers", "first word", "end", "slowest end"]]
        for count in (10, most):
            rows = [row for own in await asyncio.gather(*(converse(client, 3) for _ in range(count))) for row in own]
            firsts, ends, whole = zip(*rows, strict=True)
            ratios = [median(firsts) / alone[0], median(ends) / alone[1], max(ends) / alone[1]]
            table.append([count, f"{sum(whole)} of {len(rows)}", *ratios])
    print_table(table)
    print(f"Times are ratios to one conversation alone, which took {alone[1]:.1f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--at-once", type=int, default=50)
    most = parser.parse_args().at_once
    with tempfile.TemporaryDirectory() as home:
        command = [sys.executable, "-c", SERVER, str(Path(home))]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                asyncio.run(measure(*re.match(r"(\S+)#token=(\S+)", server.stdout.readline()).groups(), most))
            finally:
                server.kill()


if __name__ == "__main__":
    main()
