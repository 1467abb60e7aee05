"""What was released still exists. `1-api.json` is the output of `surface()` at that release, and is never edited."""

import json
from pathlib import Path

from tests.formats.surface import surface

RELEASED = json.loads((Path(__file__).parent / "1-api.json").read_text(encoding="utf-8"))

# This default left thinking models no room to answer.
RAISED_CAP = {"name": "max_output_tokens", "kind": "KEYWORD_ONLY", "default": "8192"}


def test_every_name_flag_key_and_node_remains():
    names = surface()["names"]
    gone = {group: set(old) - set(names.get(group, ())) for group, old in RELEASED["names"].items()}
    assert {group: missing for group, missing in gone.items() if missing} == {}


def test_every_released_call_still_fits_its_signature():
    signatures = surface()["signatures"]
    for name, old in RELEASED["signatures"].items():
        new = signatures[name]
        positional = [each for each in old if "POSITIONAL" in each["kind"]]
        assert new[: len(positional)] == positional, name
        assert [each for each in old if each not in new and each != RAISED_CAP] == [], name
        assert all(each["default"] or "VAR" in each["kind"] for each in new if each not in old), name
