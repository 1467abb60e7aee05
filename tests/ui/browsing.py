"""Use the page as a person does. SCREENSHOTS may name a folder for pictures."""

import os
from pathlib import Path


def shoot(page, name):
    """Each picture is also checked for its width, and for accessibility."""
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    if "TEST_NODE_MODULES" in os.environ:
        page.evaluate(Path(os.environ["TEST_NODE_MODULES"], "axe-core/axe.min.js").read_text("utf-8"))
        found = page.evaluate("axe.run()")["violations"]
        assert [(each["id"], each["nodes"][0]["html"][:150]) for each in found] == []
    if "SCREENSHOTS" in os.environ:
        page.screenshot(path=Path(os.environ["SCREENSHOTS"], f"{name}.png"))


def ask(page, text):
    page.wait_for_selector("#send:visible")
    page.wait_for_selector("#log > *")
    page.fill("#question", text)
    page.keyboard.press("Enter")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).last
