import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import start, valid, write

HEADLINE = "What is (12 + 3) * 2, and where do I keep my API key?"


def test_the_first_command(cli):
    done = cli("ask", HEADLINE)
    assert all(words in done.out for words in ("30", "`.env`", "[1] setup.md:"))
    assert all(words in done.err for words in ("not a language model", "2 call(s) may run", "tokens in"))
    report = valid(cli("ask", "--json", stdin=HEADLINE.encode("utf-16")).json)
    assert report["path"] == ["recall", "plan", "guard", "act", "act", "observe", "plan", "guard", "finish"]


def test_own_documents_replace_the_samples(cli):
    write("我的 docs/leave.md", "# Leave\n\nStaff get 25 days of annual leave.\n")
    assert "[1] leave.md:3" in cli("ask", "How many days of annual leave?", "--docs", "我的 docs").out
    tools = cli("ask", "x", "--docs", "我的 docs", "--dry-run", "--json").json["tools"]
    assert ("calculator" in tools, "search_docs" in tools, "get_weather" in tools) == (True, True, False)


def test_a_dry_run_needs_no_key_and_writes_nothing(cli):
    out = cli("ask", "Do it", "--dry-run", "--live", "--allow", "calculator", "--limits", "classroom").out
    assert all(words in out for words in ("Task: Do it", "Allowed tools: calculator\n", "max_turns = 6"))
    assert not list(Path().iterdir())


def test_a_thread_outlives_its_run_and_a_chat_is_one_thread(cli):
    cli("ask", "6 * 7", "--thread", "第一周")
    lines = cli(
        "chat", "--thread", "第一周", "--json", stdin="double that\n\nadd 1 to that\nexit\n1+1\n"
    ).out.splitlines()
    assert [json.loads(line)["calls"][0]["result"] for line in lines] == ["84", "85"]


def test_a_stop_exits_with_1(cli):
    assert "Next step:" in cli("ask", "Read missing.md", "--max-turns", 1, status=1).out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["ask", " "], "empty"),
        (["ask", "x", "--docs", "nowhere"], "does not exist"),
        (["ask", "x", "--allow", "nothing"], "The tools are"),
        (["ask", "x", "--max-turns", "0"], "max_turns"),
        (["ask", "x", "--timeout", "nan"], "seconds"),
        (["ask", "x", "--limits", "strict"], "classroom"),
        (["ask", "x", "--tools", "none.py"], "Cannot read"),
        (["ask", "x", "--thread", "a\nb"], "printable"),
        (["resume", "nothing"], "no thread"),
        (["diagram", "nothing"], "agent"),
    ],
)
def test_bad_input_names_its_cause(cli, arguments, words):
    assert words in cli.refuses(*arguments)


def test_documents_cannot_command_the_terminal(cli):
    write("docs/a.md", "A long and quite ordinary line of text, then \x1b[2J [bold]loud[/bold].")
    out = cli("ask", "Read a.md", "--docs", "docs").out
    assert ("\x1b" in out, "[bold]loud" in out) == (False, True)


@pytest.mark.thorough
def test_a_gbk_console_survives_and_no_trace_leaves_an_offline_run(server):
    write("docs/表情.md", "笑脸 😀 很常见。")
    tracing = {"LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": server.url, "LANGSMITH_API_KEY": "k"}
    process = start(
        "ask", "读取 表情.md", "--docs", "docs", env=os.environ | {"PYTHONIOENCODING": "gbk"} | tracing, text=False
    )
    out, err = process.communicate()
    assert (process.returncode, "笑脸 \\U0001f600" in out.decode("gbk")) == (0, True)
    assert b"langsmith" not in err.lower()


def test_help_warns_of_cost_and_loads_no_heavy_library():
    code = "import sys; from surefoot.cli.main import run; run(['--help']); assert 'langchain_core' not in sys.modules"
    out = " ".join(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert all(words in out for words in ("costs money", "--max-cost"))
