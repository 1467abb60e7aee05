"""Attachments and threads' names, as each release has stored them.

A sample is the home after attaching gym.md on the page's thread t, and renaming that thread.
"""

import shutil
from pathlib import Path

import pytest

from surefoot import build_agent, open_store, open_threads
from tests.ui.serving import request
from tests.ui.test_service import client_of, run, text_of


@pytest.mark.parametrize("sample", sorted(Path(__file__).parent.glob("*-attached")), ids=lambda path: path.name)
def test_the_file_is_searched_and_the_name_is_listed(sample):
    shutil.copytree(sample, ".surefoot")
    client = client_of(build_agent(checkpointer=open_threads()), runs=open_store(name="runs"))
    assert "six" in text_of(run(client, request("When does the gym open?")))
    assert client.get("/threads").json()[0]["title"] == "健身房"
