import codecs
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot import Retriever, build_rag
from surefoot.stores.documents import reading
from surefoot.stores.documents.chunking import Chunking, chunks
from surefoot.stores.documents.readers.text import read_markdown
from tests.documents.samples import pdf, word
from tests.helpers import write

PAGE = "---\ntitle: 手冊\n---\n# 假期\n\n每位同事每年都有二十五天的有薪年\n假，最多可以保留五天到第二年。\n"


def best(name, content, question):
    write(f"docs/{name}", content)
    return build_rag("docs").invoke({"question": question})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk", "big5"])
def test_a_file_as_people_save_it(encoding):
    (hit,) = best("员工 手册.MD", PAGE.replace("\n", "\r\n").encode(encoding), "年假有多少天？")["hits"]
    assert (hit["source"], hit["lines"], hit["title"]) == ("员工 手册.MD", [6, 7], "手冊 > 假期")
    assert "有薪年假" in hit["text"]


def test_accents_and_word_endings_do_not_matter():
    assert not best("a.txt", "The café opens at nine.".encode("cp1252"), "When is the cafe opening?")["refused"]


def test_html_pdf_and_word():
    page = "<title>Gym</title>\n<script>gym = 'opens'</script>\n<p>The gym opens\nat <b>six</b> &amp; shuts late."
    state = best("a.html", codecs.BOM_UTF8 + page.encode(), "When does the gym open?")
    assert (state["answer"], state["citations"][0]["lines"]) == ("The gym opens at six & shuts late. [1]", [3, 4])
    (citation,) = best("b.PDF", pdf("Nothing here.", "Visitors wear a green badge."), "visitor badge")["citations"]
    assert citation == {"n": 1, "source": "b.PDF", "page": 2, "quote": "Visitors wear a green badge."}
    assert "Taxi | 40 euros" in best("c.docx", word("Travel", "Limits:", "Taxi", "40 euros"), "taxi limit")["answer"]


def test_bad_files_are_named_and_the_rest_is_indexed(cli, monkeypatch):
    monkeypatch.setattr(reading, "MAX_TEXT_BYTES", 1000)
    bad = {"empty.md": "", "cut.pdf": pdf("x")[:90], "scan.pdf": pdf(""), "no.docx": "text", "big.txt": "x " * 600}
    for name, content in {**bad, "binary.txt": bytes(range(9)) * 9, "good.md": "Fine.", ".git/a.md": "Hidden."}.items():
        write(f"docs/{name}", content)
    done = cli("docs", "index", "--docs", "docs", "--json")
    assert (done.json["files"], set(done.json["skipped"])) == (1, {*bad, "binary.txt"})
    assert "Skipped scan.pdf: it has no text" in done.err


def test_size_and_overlap_can_be_set():
    write("docs/a.md", "".join(f"第{n}条规定说明了一件事情。" for n in range(60)))
    hits = Retriever("docs", chunk_size=240, chunk_overlap=40, top=50).search("规定").hits
    texts = sorted((hit["text"] for hit in hits), key=lambda text: int(re.findall(r"\d+", text)[-1]))
    assert max(map(len, texts)) <= 240
    assert texts[0][-40:] == texts[1][:40]


PARTS = st.sampled_from(["word ", "Ends. ", "中文", "句子。", "\n", "\n\n", "x" * 70, "，"])


@given(st.lists(PARTS, min_size=1, max_size=80).map("".join), st.integers(20, 120))
def test_chunks_lose_nothing_fit_and_know_their_lines(text, size):
    found, lines = chunks("a.md", list(read_markdown(text)), Chunking(size)), text.split("\n")
    assert "".join("".join(chunk["text"] for chunk in found).split()) == "".join(text.split())
    for chunk in found:
        first, last = chunk["lines"]
        assert len(chunk["text"]) <= size
        assert "".join(chunk["text"].split()) in "".join("".join(lines[first - 1 : last]).split())
