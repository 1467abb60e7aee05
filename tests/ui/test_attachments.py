"""A file that a user adds belongs to one thread: it is searched, queried or shown to the model there alone."""

import base64

import pytest

from surefoot import build_agent, chat_model, open_threads
from surefoot.testing import ScriptedModel, call
from tests.helpers import write
from tests.server import Fail
from tests.ui.serving import request
from tests.ui.test_protocol import said
from tests.ui.test_service import TOKENS, client_of, run, text_of

pytestmark = pytest.mark.thorough
PNG = base64.b64encode(b"\x89PNG and so on").decode()
GYM = "When does the gym open?"


def bringing(text, part):
    return request(messages=[{"id": text, "role": "user", "content": [{"type": "text", "text": text}, part]}])


def uploaded(client, name, data, **options):
    response = client.post("/threads/t/attachments", params={"name": name}, content=data, **options)
    return {"type": "document", "source": {"type": "url", "value": f"attachment:{response.json()['id']}"}}


def test_a_document_is_cited_in_its_own_thread_after_a_restart_and_goes_with_it():
    write("docs/pool.md", "The pool closes at nine.")
    client = client_of(build_agent(docs="docs", checkpointer=open_threads()))
    part = uploaded(client, "../健身房.md", b"The gym opens at six.")
    assert run(client, bringing(GYM, part))[-1]["result"]["citations"][0]["source"] == "健身房.md"

    client = client_of(build_agent(docs="docs", checkpointer=open_threads()))
    assert "six" in text_of(run(client, request(GYM)))
    assert "nine" in text_of(run(client, request("When does the pool close?")))
    assert "six" not in text_of(run(client, request(GYM, thread="other")))
    client.delete("/threads/t")
    assert client.post("/agent", json=bringing(GYM, part)).status_code == 422


def test_another_user_cannot_have_it(monkeypatch):
    monkeypatch.setenv("SUREFOOT_TOKENS", ",".join(map(":".join, TOKENS.items())))
    client = client_of(build_agent())
    ann, bo = ({"Authorization": f"Bearer {token}"} for token in TOKENS.values())
    part = uploaded(client, "a.txt", b"Mine.", headers=ann)
    address = f"/threads/t/attachments/{part['source']['value'][11:]}"
    assert [client.get(address, headers=who).status_code for who in (ann, bo)] == [200, 404]
    assert client.post("/agent", json=bringing(GYM, part), headers=bo).status_code == 422


def test_a_table_is_queried_beside_the_agents_own_and_a_file_is_read():
    write("data/own.csv", "name,n\na,1\n")
    script = [
        call("query_tables", sql="SELECT own.n + more.n FROM own, more"),
        call("read_attachment", path="more.csv"),
    ]
    client = client_of(build_agent(ScriptedModel([*script, "3."]), [], tables="data"))
    report = run(client, bringing("Add them.", uploaded(client, "more.csv", b"name,n\nb,2\n")))[-1]["result"]
    assert ("[[3]]" in report["calls"][0]["result"], report["calls"][1]["outcome"]) == (True, "ok")


@pytest.mark.parametrize(
    ("name", "size", "words"),
    [
        ("a.exe", 9, "cannot be read"),
        ("a.doc", 9, ".docx"),
        ("a.txt", 0, "empty"),
        (".a.txt", 9, "Rename"),
        ("a.txt", 20_000_001, "20"),
    ],
)
def test_what_cannot_be_attached(name, size, words):
    response = client_of(build_agent()).post("/threads/t/attachments", params={"name": name}, content=b"x" * size)
    assert words in response.json()["detail"]


def test_a_picture_reaches_the_model_and_one_that_it_refuses_does_not_block_the_thread(server):
    server.play(lambda body: Fail(400, "no image input") if PNG in str(body) else "Hello.")
    client = client_of(build_agent(chat_model("m", base_url=server.url), []))
    part = {"type": "image", "source": {"type": "data", "value": PNG, "mimeType": "image/png"}}
    seen = run(client, bringing("What is it?", part))
    assert (f"base64,{PNG}" in server.sent(), said(seen)[0]["content"][1]) == (True, part)
    later = request(messages=[*said(seen), {"id": "2", "role": "user", "content": "Hi."}])
    assert text_of(run(client, later)) == "Hello."


def test_the_command_line_does_the_same(cli):
    files = ["--attach", write("gym.md", "The gym opens at six."), "--attach", write("s.csv", "city,amount\na,2\nb,5")]
    assert "gym.md" in cli("ask", GYM, *files, "--thread", "t").out
    assert "7" in cli("ask", "What is the total amount?", "--thread", "t").out
    assert "opens at six" in cli("ask", "Read gym.md", "--thread", "t").out
    assert "missing.pdf cannot be attached" in cli.refuses("ask", GYM, "--attach", "missing.pdf")


def test_two_files_of_one_name_are_both_kept(cli):
    files = ["--attach", write("a/n.md", "The gym opens at six."), "--attach", write("b/n.md", "The pool is cold.")]
    assert "n.md" in cli("ask", GYM, *files, "--thread", "t").out
    assert "n (2).md" in cli("ask", "Is the pool cold?", "--thread", "t").out
