"""What the model is told of the skills, and the tool `read_skill`, which gives the rest. Nothing in a skill is run."""

import html
from collections.abc import Mapping
from itertools import islice
from typing import Annotated

from langchain_core.tools import BaseTool, tool
from pydantic import Field

from surefoot.messages import say
from surefoot.nodes.agent.skills.loading import Skill
from surefoot.stores.documents.paging import Shown, shown
from surefoot.stores.documents.readers.blocks import UnreadableError
from surefoot.tools.documents import Page
from surefoot.tools.tool import with_policy
from surefoot.types.policies import ToolPolicy

MAX_LISTED = 100
FOOTER_CHARS = 500  # of a page, with the table's header that it may repeat
PREFACE = (
    "Skills are instructions for certain tasks. When one fits the task, read it with read_skill first, and follow it. "
    "You can read a skill's scripts, but not run them."
)


def skills_text(skills: Mapping[str, Skill]) -> str:
    """For the system prompt."""
    lines = [f'<skill name="{name}">{html.escape(skill.description, False)}</skill>' for name, skill in skills.items()]
    return "\n".join([PREFACE, *lines])


def reading_tool(skills: Mapping[str, Skill], max_chars: int) -> BaseTool:
    """Its page is short enough not to be cut."""
    page_chars = max(max_chars - FOOTER_CHARS, FOOTER_CHARS)

    @tool
    def read_skill(
        name: Annotated[str, Field(description="The skill's name.")],
        path: Annotated[
            str | None, Field(description="A file of the skill. Leave it out for the instructions.")
        ] = None,
        page: Page = 1,
    ) -> str:
        """Read a skill's instructions, or one of its files. Use it when a listed skill fits the task.

        Do not use it for other files.
        """
        skill = skills.get(name.strip().lower())
        if skill is None:
            raise ValueError(say("skills.no_skill", name=name, names=", ".join(skills)))
        return (_file(skill, path) if path else _instructions(skill)).page(page, page_chars)

    return with_policy(read_skill, ToolPolicy(idempotent=True))


def _instructions(skill: Skill) -> Shown:
    files = _files_of(skill)
    return Shown(skill.instructions + (f"\n\n[This skill's files: {files}]" if files else ""), {})


def _file(skill: Skill, path: str) -> Shown:
    try:
        file = skill.folder.locate(path)
    except PermissionError:
        raise PermissionError(say("skills.denied", path=path)) from None
    if not file.is_file():
        raise FileNotFoundError(say("skills.no_file", path=path, files=_files_of(skill) or skill.file))
    try:
        return shown(file)
    except UnreadableError as error:
        raise ValueError(say("tools.unreadable_file", path=path, error=error)) from None


def _files_of(skill: Skill) -> str:
    names = list(islice((name for name, _, _ in skill.folder.files() if name != skill.file), MAX_LISTED + 1))
    return ", ".join(sorted(names[:MAX_LISTED])) + (", and more" if len(names) > MAX_LISTED else "")
