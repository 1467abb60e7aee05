import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot import build_agent
from surefoot.testing import ScriptedModel, call
from surefoot.tools.calculator import calculator
from surefoot.tools.web import web_search
from tests.helpers import FAST, ask, write


def result_of(name, docs=None, **args):
    (made,) = ask(build_agent(ScriptedModel([call(name, **args), "Over."]), docs=docs))["calls"]
    return made["outcome"], made["result"]


@pytest.mark.parametrize("expression", ["__import__('os')", "x + 1", "9**9**9**9", "1/0", "(" * 500, "'a' * 9", "1 +"])
def test_the_calculator_refuses(expression):
    assert result_of("calculator", expression=expression)[0] == "error"


@given(st.integers(-(10**9), 10**9), st.integers(1, 10**9), st.integers(-999, 999))
def test_the_calculator_agrees_with_python(a, b, c):
    assert int(calculator.invoke({"expression": f"({a} + {b}) * {c} - {a} % {b}"})) == (a + b) * c - a % b


def test_sample_tools_say_what_they_are():
    assert '"temperature": 22' in result_of("get_weather", city="Beijing")[1]
    assert result_of("get_weather", city="")[0] == "error"
    assert "sample data" in result_of("convert_currency", amount=1, from_currency="USD", to_currency="JPY")[1]
    assert "sample data" in result_of("search_web", query="nothing")[1]


@pytest.fixture
def docs(tmp_path):
    write("secret.md", "The launch code is swordfish.")
    write("docs/.hidden/notes.md", "The launch code is swordfish.")
    write("docs/long.txt", "".join(f"line {n}\n" for n in range(1000)))
    if os.name != "nt":
        (tmp_path / "docs/out.md").symlink_to(tmp_path / "secret.md")
        (tmp_path / "docs/up").symlink_to(tmp_path)
    return tmp_path / "docs"


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
def test_nothing_outside_or_hidden_can_be_reached(docs):
    for path in ("../secret.md", str(docs.parent / "secret.md"), "out.md", "up/secret.md", ".hidden/notes.md", "..\\x"):
        assert "permission_denied" in result_of("read_file", docs, path=path)[1]
    assert "permission_denied" in result_of("list_files", docs, path="..")[1]
    assert result_of("list_files", docs) == ("ok", "long.txt")
    assert "swordfish" not in result_of("search_docs", docs, query="launch code")[1]


def test_long_files_come_in_pages(docs):
    assert result_of("read_file", docs, path="long.txt")[1].endswith("page=2 to go on]")
    assert result_of("read_file", docs, path="long.txt", page=2)[1].endswith("line 999\n\n[page 2 of 2]")


def test_a_search_that_finds_nothing_may_have_been_blocked(monkeypatch):
    ddgs = pytest.importorskip("ddgs")

    def text(*args, **kwargs):
        raise ddgs.exceptions.DDGSException("No results found.")

    monkeypatch.setattr(type(ddgs.DDGS()), "text", text)
    model = ScriptedModel([call("search_web", query="tides"), "Sorry."])
    (made,) = ask(build_agent(model, [web_search()], limits=FAST))["calls"]
    assert (made["attempts"], "nothing found, or blocked" in made["result"]) == (3, True)
