"""A very long run, very many runs at once, and a very long thread: python -m benchmarks.endurance"""

import asyncio
import gc
import tempfile
import threading
import time
import tracemalloc
from pathlib import Path
from statistics import median

from langchain_core.messages import AIMessage

from benchmarks import contenders
from benchmarks.common import print_table
from benchmarks.speed import stored, timed
from surefoot import build_agent, open_threads
from surefoot.runtime.waiting import IDLE_SECONDS


class Echoing(contenders.Counting):
    """Looks its question up, and answers with all that it was sent."""

    def _generate(self, messages, *args, **kwargs):
        result = super()._generate(messages)
        call = {"name": "look", "args": {"text": messages[-1].text}, "id": f"c{len(messages)}"}
        is_new, seen = messages[-1].type == "human", " ".join(m.text for m in messages[1:] if m.type != "ai")
        result.generations[0].message = AIMessage("", tool_calls=[call]) if is_new else AIMessage(seen[-40:])
        return result


def look(text: str) -> str:
    time.sleep(0.01 * text.startswith("<"))
    return text


def crowd(agent, size: int, wave: int) -> int:
    """How many of the conversations saw another's words."""

    async def one(name: str) -> bool:
        state = await agent.ainvoke({"messages": [("user", name)]}, {"configurable": {"thread_id": name}})
        return state["report"]["answer"] != f"{name} {name}" or len(state["messages"]) != 4

    async def everyone() -> int:
        return sum(await asyncio.gather(*(one(f"<{wave}.{n}>") for n in range(size))))

    return asyncio.run(everyone())


def level() -> tuple[float, int]:
    time.sleep(IDLE_SECONDS + 0.5)
    gc.collect()
    return tracemalloc.get_traced_memory()[0] / 1e6, threading.active_count()


def answer_ms(folder: Path) -> dict[int, float]:
    """The median of 25 questions, from when the thread has about 10 messages, and about 1,000."""
    agent = build_agent(Echoing(turns=0), [look], checkpointer=open_threads(folder))

    def asked(thread: str) -> float:
        started = time.process_time()
        agent.invoke(
            {"messages": [("user", "A question of a usual length, " * 2)]}, {"configurable": {"thread_id": thread}}
        )
        return 1000 * (time.process_time() - started)

    short = median([asked(f"short {n}") for _ in range(4)][-1] for n in range(25))
    return {10: short, 1000: median([asked("long") for _ in range(275)][-25:])}


def main() -> None:
    rows: dict[str, object] = {
        f"CPU ms a turn, {n} turns": 1000 * timed(contenders.surefoot(n)) / n for n in (100, 1000)
    }
    rows["the same with SQLite"], rows["its database, MB"] = stored("surefoot", 1000)
    with tempfile.TemporaryDirectory() as folder:
        rows |= {f"CPU ms a question, thread of {n} messages": ms for n, ms in answer_ms(Path(folder)).items()}
        agent = build_agent(Echoing(turns=0), [look], checkpointer=open_threads(folder))
        started, crossed = time.perf_counter(), crowd(agent, 200, 0)
        rows["200 conversations at once, seconds"] = time.perf_counter() - started
        tracemalloc.start()
        for wave in range(1, 4):
            crossed += crowd(agent, 200, wave)
            rows[f"after wave {wave}: MB held, threads"] = "{:.2f}, {}".format(*level())
    print_table([["", "value"], *map(list, rows.items()), ["conversations that saw another's state", crossed]])


if __name__ == "__main__":
    main()
