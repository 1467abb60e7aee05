"""A key reaches no terminal and no stored file, and an ordinary word is never taken for one."""

import json
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool

from surefoot import Retriever, build_agent, open_runs, open_threads, save_run, settings
from surefoot.testing import ScriptedModel, call
from tests.helpers import KEY, ask, question, thread, write


@pytest.fixture(autouse=True)
def _known_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


class Drip(ScriptedModel):
    """Streams `size` characters at a time."""

    size: int

    def _stream(self, *args, **kwargs):
        *words, last = super()._stream(*args, **kwargs)
        text = "".join(word.text for word in words)
        for start in range(0, len(text), self.size):
            yield type(last)(message=type(last.message)(content=text[start : start + self.size]))
        yield last


@pytest.mark.parametrize("size", [1, 4, 7, 100])
def test_a_key_in_pieces_is_not_streamed(size):
    agent = build_agent(Drip([f"Use {KEY}, not sk-test"], size=size), [])
    chunks = [chunk for chunk, _ in agent.stream(question(), stream_mode="messages")]
    assert "".join(chunk.text for chunk in chunks) == "Use [key], not sk-test"


def test_no_field_takes_a_key_to_a_file():
    @tool(response_format="content_and_artifact")
    def look(text: str):
        """Look."""
        return "seen", {"raw": [KEY]}

    write("docs/keys.md", f"The deploy key is {KEY}.")
    calls = [{"id": "a", **call("look", text=KEY)}]
    model = ScriptedModel([AIMessage("", tool_calls=calls, additional_kwargs={"reasoning_content": KEY}), "Yes [1]."])
    agent = build_agent(model, [look], docs=Retriever("docs", home=".surefoot"), checkpointer=open_threads())
    state = agent.invoke(question(f"What is the deploy key? Is it {KEY}?"), thread())
    save_run(agent, state)
    assert KEY not in str(state["messages"][1:]) + json.dumps(state["step_records"])
    assert not [file for file in Path(".surefoot").rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]
    assert agent.get_state(thread()).values["messages"][0].text.startswith("What is the deploy key? Is it [key]")


def test_a_password_that_is_a_word_changes_no_prose(monkeypatch):
    monkeypatch.setenv("SUREFOOT_DATABASE_URL", "postgresql://app:postgres@127.0.0.1/shop")
    monkeypatch.setenv("LOCAL_API_KEY", "not-needed")
    settings.database_url()
    prose = "Install postgresql; postgres is not-needed."
    report = ask(build_agent(ScriptedModel([f"{prose} postgresql://app:postgres@127.0.0.1"]), []))
    assert report["answer"] == f"{prose} postgresql://[key]127.0.0.1"


def test_a_tools_error_loses_the_credentials_of_an_address():
    def fetch() -> str:
        raise ValueError("bad https://ann:p@ss@127.0.0.1/a?page=2&access_token=t0k and redis://:pw@127.0.0.1")

    result = ask(build_agent(ScriptedModel([call("fetch"), "Done."]), [fetch]))["calls"][0]["result"]
    assert result == "Error: bad https://[key]@127.0.0.1/a?page=2&access_token=[key] and redis://[key]@127.0.0.1"


def test_a_run_is_saved_under_its_user():
    agent = build_agent(ScriptedModel(["Hello."]), [])
    run_id = save_run(agent, agent.invoke(question(), {"configurable": {"user_id": "ann"}}))
    assert (open_runs(user="ann").get(run_id).report["answer"], open_runs().entries()) == ("Hello.", [])
