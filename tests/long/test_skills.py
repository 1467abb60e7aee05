"""Folders in the Agent Skills format."""

from pathlib import Path

import pytest

from surefoot import InputError, build_agent
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, outcomes, write

SKILL = """---
name: refunds
description: >
  处理退款申请时使用，
  for refunds.
license: MIT
---
# 步骤
先查询订单的状态。
"""


def reading(*calls, **options):
    model = ScriptedModel([*(call("read_skill", **args) for args in calls), "Done."])
    return model, ask(build_agent(model, [], skills="skills", **options))


@pytest.mark.parametrize(
    "saved", [SKILL.encode(), SKILL.replace("\n", "\r\n").encode("utf-8-sig"), SKILL.encode("utf-16")]
)
def test_the_prompt_lists_a_skill_and_the_tool_gives_the_rest(saved):
    write("skills/refunds/SKILL.md", saved)
    write("skills/refunds/scripts/run.py", "open('ran', 'w')")
    write("skills/notes/README.md", "No skill.")
    model, report = reading(
        {"name": "refunds"}, {"name": "refunds", "path": "scripts/run.py"}, system_prompt="Be kind."
    )

    prompt = model.requests[0][0].text
    assert prompt.startswith("Be kind.")
    assert '<skill name="refunds">处理退款申请时使用， for refunds.</skill>' in prompt
    assert "先查询" not in prompt
    assert report["calls"][0]["result"] == "# 步骤\n先查询订单的状态。\n\n[This skill's files: scripts/run.py]"
    assert report["calls"][1]["result"] == "open('ran', 'w')"
    assert not Path("ran").exists()
    assert report["effects"] == []


def test_a_skills_files_stay_inside_its_folder():
    write("skills/refunds/SKILL.md", SKILL)
    write("skills/refunds/.env", "secret")
    secret = write("skills/secret.txt", "secret").resolve()
    Path("skills/refunds/link.txt").symlink_to(secret)
    paths = ["../secret.txt", "..\\secret.txt", str(secret), "link.txt", ".env", "missing.md"]
    _, report = reading(*({"name": "refunds", "path": path} for path in paths), {"name": "..", "path": "secret.txt"})
    assert outcomes(report) == ["error"] * 7


def test_long_instructions_come_in_pages():
    write("skills/refunds/SKILL.md", SKILL + "A rule.\n" * 3000 + "The last rule.")
    _, report = reading({"name": "refunds"}, {"name": "refunds", "page": 2})
    assert "The last rule." in report["calls"][1]["result"]
    assert report["unfinished"] == []


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# Refunds", "must start with a line ---"),
        ("---\nname: refunds\n---\n", "needs a `description`"),
        (f"---\nname: refunds\ndescription: {'x' * 1025}\n---\n", "needs a `description`"),
        ("---\nname: Re funds\ndescription: x\n---\n", "needs a `name`"),
        ("---\nname: other\ndescription: x\n---\n", "must have the same name"),
        ("---\nname: refunds\ndescription: 'Use when' asked\n---\n", "not valid YAML"),
        (f"---\nname: {'[' * 5000}\n---\n", "not valid YAML"),
    ],
    ids=range(7),
)
def test_a_bad_skill_is_refused_with_its_file_and_the_cause(text, cause):
    write("skills/refunds/SKILL.md", text)
    with pytest.raises(InputError, match=cause) as raised:
        build_agent(skills="skills")
    assert "SKILL.md" in str(raised.value)


def test_the_flag(cli):
    assert "does not exist" in cli.refuses("ask", "Hi", "--skills", "skills")
    write("skills/refunds/skill.md", SKILL)
    assert "read_skill" in cli("ask", "Hi", "--skills", "skills/refunds", "--dry-run", "--json").json["tools"]


def test_headers_as_other_programs_accept_them():
    description = "Use when: fixing issue #12,\n  in C# code"
    write("one/fix/SKILL.md", f"---\nglobs: *.py\nname: fix\ndescription: {description}\nhint: [a] [b]\n---\nFix it.")
    write("two/refunds/SKILL.md", SKILL)
    ask(build_agent(model := ScriptedModel(["Hello."]), [], skills=["one", "two"]))
    assert ">Use when: fixing issue #12, in C# code<" in model.requests[0][0].text
    assert "refunds" in model.requests[0][0].text
