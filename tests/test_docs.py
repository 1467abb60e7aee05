"""The docs' commands and examples run, in the order of their page, and what is made from the product is current.

A block marked `title=NAME` is saved as that file. A command ends in `# exit N` if it should not end in 0. One that
needs a key or a server is only checked for its flags.
"""

import re
import shlex
import textwrap

import pytest

from scripts.make_docs import PAGES, current
from tests.helpers import ROOT, write

pytestmark = pytest.mark.thorough

pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
BLOCK = re.compile(r"^ *```(\w+)(?: title=(\S+))?\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
ELSEWHERE = {"--live", "serve", "ui", "--mcp", "agent.png"}


@pages
def test_what_is_made_from_the_product_is_current(page):
    """This also runs every lab, in both languages."""
    assert page.read_text(encoding="utf-8") == current(page), "run: python scripts/make_docs.py"


@pages
def test_commands_and_examples_run(page, cli):
    names = {"__name__": "example"}
    for language, title, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            write(title, code)
        elif language == "python":
            exec(textwrap.dedent(code), names)  # noqa: S102
        for line in re.findall(r"^(?:\./run )?surefoot (.*)", code, re.MULTILINE) if language == "sh" else ():
            command, _, target = line.partition(" > ")
            words, status = shlex.split(command, comments=True), re.search(r"# exit (\d)", line)
            done = (
                cli(*words, "--help") if ELSEWHERE & set(words) else cli(*words, status=int(status[1]) if status else 0)
            )
            if target:
                write(target, done.out)


@pages
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text(encoding="utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists()
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_readme_shows_the_real_answer(cli):
    for name in ("README.md", "README.zh-CN.md"):
        text = (ROOT / name).read_text(encoding="utf-8")
        assert cli("ask", re.search(r'surefoot ask "(.*)"', text)[1]).out in text


@pytest.mark.parametrize("name", ["README.md", "README.zh-CN.md"])
def test_the_readmes_first_example_prints_what_it_shows(name, capsys):
    (_, _, code), (_, _, shown), *_ = BLOCK.findall((ROOT / name).read_text(encoding="utf-8"))
    exec(code, {"__name__": "example"})  # noqa: S102
    assert capsys.readouterr().out == shown
