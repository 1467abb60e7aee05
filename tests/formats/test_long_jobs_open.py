"""Kept results and unread messages, as each release has stored them."""

import shutil
from pathlib import Path

import pytest

from surefoot import Limits, build_agent, open_threads
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, restore_postgres, thread


@pytest.mark.parametrize("sample", sorted(Path(__file__).parent.glob("*-long")), ids=lambda path: path.name)
def test_both_reach_the_model(sample, database):
    if database == "sqlite":
        shutil.copytree(sample, ".surefoot")
    else:
        restore_postgres(sample / "postgres.sql.gz")
    model = ScriptedModel([call("read_result", id="log", query="failed"), "Done."])
    ask(build_agent(model, [], limits=Limits.long(), checkpointer=open_threads()), "And now?", thread())
    assert [message.text for message in model.requests[0][-2:]] == ["Mind the disks.", "And now?"]
    assert "disk 7 has failed" in model.requests[1][-1].text
