"""What was released still exists. `N-api.json` is the output of `surface()` at a release, and is never edited."""

import json
from importlib import import_module
from pathlib import Path

import pytest

from surefoot.moved import MOVED
from tests.formats.surface import surface

RELEASES = [json.loads(path.read_text(encoding="utf-8")) for path in sorted(Path(__file__).parent.glob("*-api.json"))]

# This default left thinking models no room to answer.
RAISED_CAP = {"name": "max_output_tokens", "kind": "KEYWORD_ONLY", "default": "8192"}


@pytest.mark.parametrize("released", RELEASES)
def test_every_name_flag_key_node_and_route_remains(released):
    names = surface()["names"]
    gone = {group: set(old) - set(names.get(group, ())) for group, old in released["names"].items()}
    assert {group: missing for group, missing in gone.items() if missing} == {}


@pytest.mark.parametrize("released", RELEASES)
def test_every_released_call_still_fits_its_signature(released):
    signatures = surface()["signatures"]
    for name, old in released["signatures"].items():
        new = signatures[name]
        positional = [each for each in old if "POSITIONAL" in each["kind"]]
        required = {each["name"] for each in old if each["default"] is None}  # one of these may get a default
        new = [each | {"default": None} if each["name"] in required else each for each in new]
        assert new[: len(positional)] == positional, name
        assert [each for each in old if each not in new and each != RAISED_CAP] == [], name
        assert all(each["default"] or "VAR" in each["kind"] for each in new if each not in old), name


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("surefoot.core.errors", "Notice"),
        ("surefoot.core.report", "Report"),
        ("surefoot.app.tokens", "auth"),  # a user's own aegra.json names this and the next
        ("surefoot.app.gate", "app"),
        ("surefoot.runtime.compiled", "AgentGraph"),
        ("surefoot.runtime.claims", "ThreadBusyError"),
    ],
)
def test_a_released_import_path_gives_todays_object(path, name):
    today = import_module(f"surefoot.{MOVED[path.removeprefix('surefoot.')]}")
    assert getattr(import_module(path), name) is getattr(today, name)


def test_every_moved_module_exists():
    assert [old for old in MOVED if not hasattr(import_module(f"surefoot.{old}"), "__file__")] == []
