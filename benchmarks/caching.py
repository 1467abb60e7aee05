"""How much of each request a provider could cache: python -m benchmarks.caching DATA [--live URL MODEL]

DATA holds corpus.jsonl (title, text) and queries.jsonl (question, relevant). One thread is asked its first questions.
With --live, a real server answers, and the time to the first token is measured instead.
"""

import argparse
import itertools
import json
import os
import tempfile
import time
from pathlib import Path
from statistics import mean, median

from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langgraph.checkpoint.memory import InMemorySaver

from benchmarks.common import print_table, read_lines
from benchmarks.retrieval import markdown
from surefoot import Limits, Retriever, build_agent, chat_model
from surefoot.config.agent import SYSTEM_PROMPT
from surefoot.testing import ScriptedModel
from surefoot.text.strings import estimate_tokens
from surefoot.types.passages import number, render

CONFIG = {"configurable": {"thread_id": "t"}}
CACHED_PRICE = 0.1  # of an uncached token, as at OpenAI and Anthropic


def surefoot(model, retriever, **options):
    agent = build_agent(model, [], docs=retriever, checkpointer=InMemorySaver(), **options)
    return lambda question: agent.stream({"messages": [("user", question)]}, CONFIG, stream_mode="messages")


def summarising(model, retriever):
    """The same passages, put before each question, which is the best that a user of `create_agent` can do by hand."""
    budget = Limits().max_history_tokens
    summaries = SummarizationMiddleware(model, trigger=("tokens", budget))
    agent = create_agent(model, system_prompt=SYSTEM_PROMPT, middleware=[summaries], checkpointer=InMemorySaver())

    def ask(question):
        hits = retriever.search(question).good
        text = f"{render(number(hits, {}))}\n\n{question}" if hits else question
        return agent.stream({"messages": [("user", text)]}, CONFIG, stream_mode="messages")

    return ask


CONTENDERS = {
    "Surefoot": surefoot,
    "Surefoot, summarize=True": lambda model, retriever: surefoot(model, retriever, summarize=True),
    "create_agent, summarising": summarising,
}


def reuse(make, retriever, questions: list[str], answer_tokens: int) -> list[object]:
    """The share of input that repeats the start of the request before, all input, and what it would be billed as."""
    model = ScriptedModel([f"{n:03} " + "The answer runs. " * (answer_tokens // 4) for n in range(2 * len(questions))])
    ask = make(model, retriever)
    for question in questions:
        list(ask(question))
    tools = json.dumps(model.tools)
    texts = [tools + "".join(f"<{each.type}>{each.text}" for each in request) for request in model.requests]
    cached = sum(estimate_tokens(os.path.commonprefix(pair)) for pair in itertools.pairwise(texts))  # noqa: RUF071
    total = sum(map(estimate_tokens, texts))
    return [f"{cached / total:.1%}", f"{total:,}", f"{total - cached + CACHED_PRICE * cached:,.0f}"]


def first_tokens(url: str, name: str, retriever, questions: list[str]) -> None:
    limits = Limits(max_history_tokens=5000, max_output_tokens=300, timeout=600)
    model = chat_model(name, base_url=url, temperature=0)
    ask = surefoot(model, retriever, limits=limits)
    waits = []
    for question in questions:
        started = time.monotonic()
        times = [time.monotonic() - started for _ in ask(question)]
        waits.append(times[0])
    print_table(
        [["questions", "median s", "mean s", "longest s"], [len(waits), median(waits), mean(waits), max(waits)]]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--questions", type=int, default=60)
    parser.add_argument("--live", nargs=2, metavar=("URL", "MODEL"))
    arguments = parser.parse_args()
    queries = [query for query in read_lines(arguments.data / "queries.jsonl") if query["relevant"]]
    questions = [query["question"] for query in queries[: arguments.questions]]
    with tempfile.TemporaryDirectory() as folder:
        for position, document in enumerate(read_lines(arguments.data / "corpus.jsonl")):
            Path(folder, f"d{position}.md").write_text(markdown(document), encoding="utf-8")
        retriever = Retriever(folder)
        if arguments.live:
            first_tokens(*arguments.live, retriever, questions)
            return
        rows = [["", "tokens an answer", "repeated", "input tokens", "billed as"]]
        for size, (name, make) in itertools.product((50, 300), CONTENDERS.items()):
            rows.append([name, size, *reuse(make, retriever, questions, size)])
        print_table(rows)


if __name__ == "__main__":
    main()
