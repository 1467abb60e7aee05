import pytest

from surefoot import InputError
from surefoot.settings import chat_endpoint, embedding_endpoint
from tests.helpers import KEY, write
from tests.server import KEEP_ALIVE, Fail, Reply, calling


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "gbk"])
def test_env_files_as_people_save_them(encoding):
    write(".env", f"OPENAI_API_KEY={KEY}\r\n# 我的密钥\r\n\r\nexport OPENAI_MODEL = 'mine'\r\n".encode(encoding))
    assert (chat_endpoint().key, chat_endpoint().model) == (KEY, "mine")


def test_flags_beat_the_environment_which_beats_the_file(monkeypatch):
    write(".env", f"OPENAI_API_KEY={KEY}\nOPENAI_MODEL=file")
    monkeypatch.setenv("OPENAI_MODEL", "environment")
    assert (chat_endpoint().model, chat_endpoint("flag").model) == ("environment", "flag")


def test_the_api_follows_the_endpoint():
    assert chat_endpoint(api_key=KEY).api == "responses"
    assert chat_endpoint(base_url="http://localhost:1/v1").api == "chat"
    with pytest.raises(InputError, match="OPENAI_API_KEY"):
        chat_endpoint(base_url="https://models.invalid/v1")


def test_deepseek_is_chosen_by_its_key_alone(monkeypatch, server, cli):
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    assert (chat_endpoint().base_url, embedding_endpoint(chat_endpoint())) == ("https://api.deepseek.com", None)
    write(".env", f"DEEPSEEK_BASE_URL={server.url}\nMODEL=deep")
    server.play(calling("calculator", expression="1+1"), "Two.")
    cli("ask", "1+1?", "--live")
    request = server.requests[-1]
    assert (request["model"], request["authorization"]) == ("deep", f"Bearer {KEY}")
    assert request["messages"][-2]["reasoning_content"] == ""


def test_a_missing_key_is_one_line(cli):
    done = cli("ask", "Hi", "--live", status=2)
    assert (done.out, len(done.err.splitlines())) == ("", 1)
    assert "OPENAI_API_KEY" in done.err


def test_openai_base_url_is_never_followed(monkeypatch, server, cli):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert "SUREFOOT_BASE_URL" in cli.refuses("ask", "Hi", "--live")
    assert not server.requests


def test_nothing_is_sent_without_live(monkeypatch, server, cli):
    monkeypatch.setenv("SUREFOOT_BASE_URL", server.url)
    assert "ignores --model" in cli("ask", "1+1", "--model", "m").err
    assert "pong (a fixed reply" in cli("doctor").out
    assert not server.requests


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (Reply("pong"), "a real reply"),
        (Fail(401, KEY), "Check OPENAI_API_KEY"),
        (Fail(403), "permission"),
        (Fail(404), "OPENAI_MODEL"),
        (Fail(429), "how fast"),
        (KEEP_ALIVE, "--timeout"),
    ],
)
def test_doctor_never_retries_and_names_the_cure(monkeypatch, server, cli, step, words):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.play(step)
    timeout = 0.5 if step is KEEP_ALIVE else 30
    done = cli("doctor", "--live", "--base-url", server.url, "--timeout", timeout, status=not isinstance(step, Reply))
    assert (words in done.out, KEY in done.out, len(server.requests)) == (True, False, 1 + isinstance(step, Reply))
