import shutil
from pathlib import Path

import pytest

from surefoot import Limits, build_agent, save_run
from surefoot.testing import ScriptedModel, call
from tests.helpers import question

MARKUP = '</script><img src=x onerror="document.title=1"><b>{{graph}}</b><!--'


@pytest.fixture
def page_file(cli):
    """A run of 200 steps."""

    def look(n: int) -> str:
        return f"{MARKUP} {n} " + "x" * 300

    agent = build_agent(
        ScriptedModel([*(call("look", n=n) for n in range(49)), MARKUP]),
        [look],
        limits=Limits(max_turns=50, max_calls=50),
    )
    save_run(agent, agent.invoke(question(MARKUP)))
    cli("runs", "show", "last", "--html", "run.html")
    return Path("run.html").absolute()


def test_the_page_is_small_and_draws_every_node(page_file):
    text = page_file.read_text(encoding="utf-8")
    assert (len(text) < 150_000, "<img" in text, "http://" in text) == (True, False, False)
    assert [node for node in build_agent().nodes if f"node-{node}" not in text] == ["__start__"]


@pytest.mark.slow
def test_in_chromium_on_a_phones_width(page_file):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        page, noticed = (
            driver.chromium.launch(executable_path=chromium).new_page(viewport={"width": 360, "height": 700}),
            [],
        )
        page.on("pageerror", noticed.append)
        page.on("request", lambda request: noticed.append(request.url))
        page.goto(page_file.as_uri())

        def lit():
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            return [part.get_attribute("id") for part in page.locator(".active").all()], page.inner_text("#count")

        assert (lit(), page.is_disabled("#back")) == ((["edge-recall-plan", "node-recall"], "1 / 200"), True)
        page.click("#next")
        for _ in range(2):
            page.keyboard.press("ArrowRight")
        assert (lit(), MARKUP in page.inner_text("#panels")) == ((["edge-act-observe", "node-act"], "4 / 200"), True)
        page.keyboard.press("End")
        page.click("#back")
        page.keyboard.press("ArrowLeft")
        assert (lit()[1], page.locator("details").count(), "tokens" in page.inner_text("#cost")) == (
            "198 / 200",
            102,
            True,
        )
        assert (page.inner_text("h1"), page.locator("img, b").count(), noticed) == (MARKUP, 0, [page_file.as_uri()])
