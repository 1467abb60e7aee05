"""The drawings: nothing covers anything else, and a run's steps are numbered."""

import itertools
from pathlib import Path
from xml.etree import ElementTree

import pytest
from langchain.agents.middleware import PIIMiddleware

from surefoot import build_agent, save_run
from tests.helpers import question

PICTURES = [("agent", "--view", view) for view in ("loop", "guards", "recovery", "careful", "all")] + [
    ("rag",),
    ("distill",),
]


def drawn(cli, *arguments):
    cli("diagram", *arguments, "--out", "a.svg")
    root = ElementTree.parse("a.svg").getroot()
    boxes = [[float(group[0].get(name)) for name in ("x", "y", "width", "height")] for group in root.findall("{*}g")]
    for one, other in itertools.combinations(boxes, 2):
        assert any(one[n] + one[n + 2] <= other[n] or other[n] + other[n + 2] <= one[n] for n in (0, 1))
    return root


@pytest.mark.thorough
@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("picture", PICTURES, ids=lambda picture: picture[-1])
def test_no_label_covers_another_and_a_view_fits_a_slide(cli, picture, language):
    root = drawn(cli, *picture, "--lang", language)
    assert ("the main loop" if language == "en" else "主循环") in root.itertext()
    if picture[-1] != "all":
        assert (round(9 * int(root.get("width")) / int(root.get("height"))), len(root.findall("{*}path")) < 16) == (
            16,
            True,
        )


def test_a_run_is_drawn_with_its_hooks_and_its_steps_in_order(cli):
    agent = build_agent(middleware=[PIIMiddleware("email")])
    save_run(agent, agent.invoke(question("1 + 1")))
    assert {"PIIMiddleware[email]", "3, 9 · reply"} <= set(drawn(cli, "--run", "last").itertext())
    assert "2, 6 · reply" in drawn(cli, "--run", "last", "--view", "loop").itertext()
    cli("runs", "show", "last", "--html", "run.html")
    assert "node-PIIMiddleware[email].before_model" in Path("run.html").read_text(encoding="utf-8")
