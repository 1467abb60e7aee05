import json
from pathlib import Path

import pytest

from surefoot import Retriever, build_rag
from tests.documents.samples import Topics, meaning
from tests.helpers import start, write
from tests.server import Fail

PARAPHRASE = {"question": "Where may automobile owners stop?"}


def test_built_then_cached_then_only_what_changed(cli, docs):
    def index(*flags):
        status = cli("docs", "index", "--docs", docs, "--json", *flags).json
        return status["index"], status["read"], status["files"]

    assert [index(), index()] == [("built", 3, 3), ("cache", 0, 3)]
    write(f"{docs}/hr/leave.md", "Staff get 30 days of annual leave.")
    Path(docs, "parking.md").unlink()
    assert index() == ("updated", 1, 2)
    assert "30 days" in cli("docs", "ask", "annual leave", "--docs", docs).out
    assert cli("docs", "search", "north gate", "--docs", docs, "--json").json["hits"] == []
    assert index("--chunk-size", 100) == ("built", 2, 2)


def test_without_a_home_nothing_is_written_and_changes_are_seen(docs):
    rag = build_rag(docs)
    assert [rag.invoke({"question": "wifi password"})["index"] for _ in range(2)] == ["built", "cache"]
    write(f"{docs}/wifi.md", "The wifi password is on the wall.")
    assert not rag.invoke({"question": "wifi password"})["refused"]
    assert [path.name for path in Path().iterdir()] == [docs]


@pytest.mark.parametrize("part", ["manifest.json", "*.idx", "meta.json", "vectors.db"])
def test_a_damaged_index_is_rebuilt_and_nothing_else_is_touched(docs, part):
    Retriever(docs, home="家", embeddings=Topics()).refresh()
    write("家/threads.db", "mine")
    next(Path("家/index").rglob(part)).write_bytes(b"damage" * 50)
    retriever = Retriever(docs, home="家", embeddings=Topics())
    assert "rebuilt" in retriever.refresh().notices[0]
    assert (retriever.search("annual leave").good[0]["source"], Path("家/threads.db").read_text()) == (
        "hr/leave.md",
        "mine",
    )


@pytest.mark.thorough
def test_two_processes_may_index_at_once(docs):
    for n in range(300):
        write(f"{docs}/{n}.md", f"Note number {n}.")
    processes = [start("docs", "index", "--docs", docs, "--json") for _ in range(2)]
    statuses = [json.loads(process.communicate()[0]) for process in processes]
    assert sorted((status["index"], status["passages"]) for status in statuses) == [("built", 303), ("cache", 303)]


def test_a_paraphrase_with_no_word_in_common_needs_embeddings(docs):
    assert build_rag(docs).invoke(PARAPHRASE)["refused"]
    live = build_rag(docs, embeddings=Topics())
    assert live.invoke(PARAPHRASE)["citations"][0]["source"] == "parking.md"
    assert live.invoke({"question": "What is the highest peak on Mars?"})["refused"]


def test_vectors_are_paid_for_once_and_kept_apart_without_pickle(docs):
    def embedded(embeddings):
        assert not build_rag(docs, embeddings=embeddings, home="home").invoke(PARAPHRASE)["refused"]
        return len(embeddings.embedded)

    assert [embedded(Topics()), embedded(Topics())] == [3, 0]
    assert Retriever(docs, home="home").refresh().index == "built"
    write(f"{docs}/lunch.txt", "The canteen is shut.")
    assert [embedded(Topics()), embedded(Topics("other")), embedded(Topics("other", padding=2))] == [1, 3, 3]
    assert not list(Path("home").rglob("*.pkl"))


def test_batches_shrink_and_an_interrupted_build_keeps_its_vectors(cli, server):
    for n in range(40):
        write(f"docs/{n}.md", f"Note number {n}.")

    def small_batches(texts):
        assert all(isinstance(text, str) for text in texts)
        return Fail(400, "batch size is invalid") if len(texts) > 10 else [*map(meaning, texts)]

    command = ["docs", "index", "--docs", "docs", "--live", "--base-url", server.url, "--json"]
    server.embed = lambda texts: Fail(401) if len(server.embedded) >= 20 else small_batches(texts)
    assert "Vectors already made are kept" in cli(*command, status=1).err
    server.embed = small_batches
    assert cli(*command).json["embedded"] == 20
    assert len(server.embedded) == len(set(server.embedded)) == 40


def test_an_endpoint_without_embeddings_says_so(cli, server, docs):
    done = cli("docs", "search", "annual leave", "--docs", docs, "--live", "--base-url", server.url)
    assert (done.err.count("searched by bigrams"), "hr/leave.md:3" in done.out) == (1, True)


@pytest.mark.live
def test_a_real_embedding_server(cli, docs):
    write(f"{docs}/long.md", " ".join(f"x{n}q" for n in range(400)))
    flags = ["--docs", docs, "--live", "--json"]
    if cli("docs", "index", *flags).json["retriever"] == "bigram":
        pytest.skip("the endpoint offers no embeddings")
    paraphrase, outside = (
        cli("docs", "search", text, *flags).json
        for text in ("How much vacation time may employees take?", "Peaks on Mars")
    )
    assert paraphrase["hits"][0]["source"] == "hr/leave.md"
    assert outside["hits"][0]["score"] < outside["threshold"] <= paraphrase["hits"][0]["score"]
