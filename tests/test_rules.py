"""The pure decisions, as tables."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage

from surefoot import Limits, ToolPolicy, build_agent
from surefoot.nodes.agent.calls.recovery import recovery_for
from surefoot.nodes.agent.guards.loops import no_loop
from surefoot.nodes.agent.guards.view import RunView
from surefoot.text.files import decode
from surefoot.text.strings import language
from surefoot.types.calls import Call
from surefoot.types.passages import cited_numbers


def look(at: str) -> str:
    return at


@pytest.mark.parametrize(
    ("history", "asked", "default", "classroom"),
    [
        ("a1", "a", False, True),
        ("a1 a1 a1", "a", False, True),
        ("a1 a1 a1 a1", "a", True, True),
        ("a1 a1 a1 a1", "b", False, False),
        ("a1 a2 a3 a4", "a", False, True),
        ("a1 b1 a1 b1 a1", "b", True, False),
        ("a1 a1 a1 b1 a1", "a", False, True),
    ],
)
def test_is_this_a_loop(history, asked, default, classroom):
    past = [Call("", "look", {"at": at}, turn).ended("ok", text) for turn, (at, text) in enumerate(history.split())]
    state = {
        "run": {"reply": None},
        "run_counters": {"turns": len(past)},
        "closed_calls": [each.stored() for each in past],
    }
    reply = AIMessage("", tool_calls=[{"name": "look", "args": {"at": asked}, "id": "1"}])
    views = [RunView(state, build_agent(None, [look], limits=each).parts, None) for each in (None, Limits.classroom())]
    assert [bool(no_loop(reply, view)) for view in views] == [default, classroom]


@pytest.mark.parametrize(
    ("kind", "attempts", "policy", "route"),
    [
        ("error", 1, ToolPolicy(critical=True), None),
        ("unknown", 1, ToolPolicy(fallback="calculator"), None),
        ("transient", 2, ToolPolicy(), "retry"),
        ("transient", 1, ToolPolicy(retries=0), "skip"),
        ("transient", 3, ToolPolicy(critical=True, fallback="calculator"), "fallback"),
        ("transient", 3, ToolPolicy(critical=True), "abort"),
    ],
)
def test_which_recovery(kind, attempts, policy, route):
    def calculator() -> None: ...

    agent = build_agent(None, [look, calculator], policies={"look": policy})
    assert recovery_for(Call("", "look", {}, attempts=attempts).ended(kind, ""), agent.parts) == route


@pytest.mark.parametrize(
    ("answer", "cited"),
    [
        ("It is so [1], and so [2][9].", [1, 2, 9]),
        ("是这样【2】。", [2]),
        ("See [1, 2].", [1, 2]),
        ("Use items[3] or `a[7]`.\n```\nb = [5]\n```", []),
        ("The list is [4, 5] and x = [8].", []),
        ("A [3](https://example.org) link.", []),
    ],
)
def test_what_is_a_citation(answer, cited):
    assert cited_numbers(answer, [1, 2]) == cited


@pytest.mark.parametrize(
    ("text", "found"), [("API key 放哪？", "zh"), ("What is the weather in 北京?", "en"), ("1+1", "en")]
)
def test_language(text, found):
    assert language(text) == found


@given(
    st.sampled_from(
        [
            *(
                ("请把密钥放在文件里。", name)
                for name in ("gbk", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
            ),
            ("請把金鑰放在檔案裡。", "big5"),
            ("Le café coûte 5 € – “déjà”.", "cp1252"),
        ]
    ),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 5),
)
def test_text_reads_the_same_however_it_was_saved(sample, line_end, lines):
    text, encoding = sample
    assert decode(((text + line_end) * lines).encode(encoding)) == f"{text}\n" * lines
