"""Recall and refusal, beside BM25Retriever and bm25s: python -m benchmarks.retrieval DATA... [--local]

DATA has a folder for each set, with corpus.jsonl (id, title, text) and queries.jsonl (question, relevant).
Constants are chosen on one half of the questions; --held-out measures on the other.
"""

import argparse
import hashlib
import logging
import random
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import mean

from benchmarks.common import print_table, read_lines
from surefoot import Retriever
from surefoot.models.embeddings import EndpointEmbeddings
from surefoot.settings import Endpoint
from surefoot.text.strings import language

SMALL = {20: 8, 3: 40, 1: 80}  # documents: how many such corpora are drawn
Search = Callable[[str], list[str]]


def markdown(document: dict) -> str:
    return f"# {document['title']}\n\n{document['text']}\n" if document["title"] else document["text"]


def measure(documents: list[dict], queries: list[dict], **options: object) -> list[tuple[bool, bool, bool]]:
    """For each query: is it answerable, was it answered, and is a right document among the two hits?"""
    with tempfile.TemporaryDirectory() as folder:
        ids = {f"d{number}.md": document["id"] for number, document in enumerate(documents)}
        for name, document in zip(ids, documents, strict=True):
            Path(folder, name).write_text(markdown(document), encoding="utf-8")
        retriever = Retriever(folder, **options)
        found = [retriever.search(query["question"]) for query in queries]
    assert not any(each.notice for each in found), found[0].notice
    return [
        (bool(query["relevant"]), bool(each.good), any(ids[hit["source"]] in query["relevant"] for hit in each.hits))
        for query, each in zip(queries, found, strict=True)
    ]


def recall(rows: list[tuple[bool, bool, bool]]) -> float:
    return float(mean(is_found for answerable, _, is_found in rows if answerable))


def balanced_accuracy(rows: list[tuple[bool, bool, bool]]) -> float:
    return float(
        mean(mean(answered == kind for answerable, answered, _ in rows if answerable == kind) for kind in (0, 1))
    )


def small_corpora(documents: list[dict], queries: list[dict], size: int) -> float:
    draw, rows = random.Random(size), []
    asked_about = sorted({name for query in queries for name in query["relevant"]})
    outside = [query for query in queries if not query["relevant"]]
    for _ in range(SMALL[size]):
        chosen = set(draw.sample(asked_about, size))
        inside = [query for query in queries if chosen & set(query["relevant"])]
        asked = inside + draw.sample(outside, min(len(outside), len(inside)))
        rows += measure([document for document in documents if document["id"] in chosen], asked)
    return balanced_accuracy(rows)


def langchain_bm25(documents: list[dict]) -> Search:
    with warnings.catch_warnings(record=True):
        from langchain_community.retrievers import BM25Retriever
    retriever = BM25Retriever.from_texts([*map(markdown, documents)], ids=[str(d["id"]) for d in documents], k=2)
    return lambda question: [found.id for found in retriever.invoke(question)]


def tuned_bm25s(documents: list[dict]) -> Search:
    """With jieba for Chinese, a stemmer for English, and the titles."""
    import bm25s
    import jieba
    import Stemmer

    jieba.setLogLevel(logging.ERROR)
    is_chinese, stemmer = language(documents[0]["text"]) == "zh", Stemmer.Stemmer("english")

    def words(texts: list[str]) -> list[list[str]]:
        if is_chinese:
            return [[word for word in jieba.cut_for_search(text.lower()) if word.isalnum()] for text in texts]
        return bm25s.tokenize(texts, stopwords="en", stemmer=stemmer, return_ids=False, show_progress=False)

    index = bm25s.BM25()
    index.index(words([markdown(document) for document in documents]), show_progress=False)
    return lambda question: [
        str(documents[n]["id"]) for n in index.retrieve(words([question]), k=2, show_progress=False)[0][0]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--local", nargs="?", const="local", metavar="local:MODEL", help="also with the local model")
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--embeddings", nargs=2, metavar=("URL", "MODEL"), help="also measure the English sets live")
    arguments = parser.parse_args()
    columns = {}
    for folder in sorted(path.parent for data in arguments.data for path in data.glob("*/corpus.jsonl")):
        documents, queries = read_lines(folder / "corpus.jsonl"), read_lines(folder / "queries.jsonl")
        if arguments.held_out:
            queries = [query for query in queries if hashlib.sha256(query["question"].encode()).digest()[0] % 2]
        rows = measure(documents, queries)
        column = columns[folder.name] = {"recall@2, Surefoot": recall(rows)}
        for name, build in (("bm25s", tuned_bm25s), ("BM25Retriever", langchain_bm25)):
            search = build(documents)
            found = [bool({*map(str, q["relevant"])} & {*search(q["question"])}) for q in queries if q["relevant"]]
            column[f"recall@2, {name}"] = float(mean(found))
        column["refusal, whole corpus"] = balanced_accuracy(rows)
        column |= {f"refusal, {size} document(s)": small_corpora(documents, queries, size) for size in SMALL}
        if arguments.embeddings and language(documents[0]["text"]) == "en":
            rows = measure(documents, queries, embeddings=EndpointEmbeddings(Endpoint(*arguments.embeddings, None)))
            column |= {"recall@2, live": recall(rows), "refusal, live": balanced_accuracy(rows)}
        if arguments.local:
            rows = measure(documents, queries, embeddings=arguments.local)
            column |= {"recall@2, local": recall(rows), "refusal, local": balanced_accuracy(rows)}
            column["answerable that are answered, local"] = float(mean(row[1] for row in rows if row[0]))
    table: list[list[object]] = [["", *columns, "mean"]]
    for name in dict.fromkeys(name for column in columns.values() for name in column):
        values = [column.get(name, "") for column in columns.values()]
        table.append([name, *values, mean(value for value in values if value != "")])
    print_table(table)


if __name__ == "__main__":
    main()
