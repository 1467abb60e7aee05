"""Build, reopen and search 10,000 and 100,000 chunks: python -m benchmarks.retrieval_scale DATA

The chunks are sentences of DATA's documents, drawn at random. Each size runs in a process of its own, for its memory.
"""

import argparse
import multiprocessing
import random
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean

from benchmarks.common import print_table, read_lines
from benchmarks.retrieval import langchain_bm25
from surefoot import build_rag
from surefoot.stores.documents.retriever import Retriever
from surefoot.text.strings import estimate_tokens
from surefoot.text.terms import sentence_spans

CHUNKS_A_FILE = 20


def timed(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def write_corpus(data: Path, folder: Path, chunks: int) -> None:
    draw = random.Random(0)
    pools = [
        [d["text"][start:end].strip() for d in read_lines(path) for start, end in sentence_spans(d["text"])]
        for path in sorted(data.glob("*/corpus.jsonl"))
    ]
    pools = [[" ".join(text.split()) for text in pool if estimate_tokens(text) < 100] for pool in pools]
    for number in range(chunks // CHUNKS_A_FILE):
        paragraphs = [""] * CHUNKS_A_FILE
        for position in range(CHUNKS_A_FILE):
            while estimate_tokens(paragraphs[position]) < 120:
                paragraphs[position] += draw.choice(pools[number % len(pools)]) + " "
        (folder / f"d{number}.md").write_text("\n\n".join(paragraphs), encoding="utf-8")


def surefoot(folder: Path, questions: list[str]) -> dict[str, float]:
    first, second = (Retriever(folder, home=folder / ".home") for _ in range(2))
    result = {"build, s": timed(first.refresh), "reopen, s": timed(second.refresh), "chunks": second.status.passages}
    result["search, ms"] = 1000 * mean(timed(second.search, question) for question in questions)
    rag = build_rag(second)
    result["whole rag graph, ms"] = 1000 * mean(timed(rag.invoke, {"question": question}) for question in questions)
    return result | {"peak memory, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024}


def peer(folder: Path, questions: list[str]) -> dict[str, float]:
    texts = [text for path in folder.glob("*.md") for text in path.read_text(encoding="utf-8").split("\n\n")]
    search = langchain_bm25([{"id": n, "title": "", "text": text} for n, text in enumerate(texts)])
    return {"BM25Retriever search, ms": 1000 * mean(timed(search, question) for question in questions)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    questions = [query["question"] for path in sorted(data.glob("*/queries.jsonl")) for query in read_lines(path)[:20]]
    columns = []
    for chunks in (10_000, 100_000):
        with (
            tempfile.TemporaryDirectory() as name,
            multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
        ):
            pool.apply(write_corpus, (data, Path(name), chunks))
            column = pool.apply(surefoot, (Path(name), questions)) | pool.apply(peer, (Path(name), questions))
        column["search, times faster"] = round(column["BM25Retriever search, ms"] / column["search, ms"])
        column["reopen, times faster"] = round(column["build, s"] / column["reopen, s"])
        columns.append(column)
    print_table([["", "small", "large"], *([name, *(column[name] for column in columns)] for name in columns[0])])


if __name__ == "__main__":
    main()
