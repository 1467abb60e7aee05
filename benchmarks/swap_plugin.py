"""The pytest plugin of `langchain_tests`: it notes which tests build an agent, and may swap the builder."""

import json
import os
from pathlib import Path

import langchain.agents
import langchain.agents.factory
import pytest

from surefoot import build_agent

tests: dict[str, dict] = {}
builds = 0


def counted(function):
    def counting(*args, **kwargs):
        global builds
        builds += 1
        return function(*args, **kwargs)

    return counting


def swapped(model, tools=None, **options):
    """No tools means none, and no prompt means none, as they do for `create_agent`."""
    options["system_prompt"] = options.get("system_prompt") or ""
    return build_agent(model, tools or [], **options)


if os.environ["SWAP_AGENT"]:
    langchain.agents.create_agent = langchain.agents.factory.create_agent = counted(swapped)
else:  # `create_agent` itself is left alone, since some tests look at its stack frames
    langchain.agents.factory.StateGraph = counted(langchain.agents.factory.StateGraph)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    before = builds
    tests[item.nodeid] = {"passed": True}
    result = yield
    tests[item.nodeid]["built"] = builds > before
    return result


def pytest_runtest_logreport(report):
    if not report.passed and tests[report.nodeid]["passed"]:
        crash = getattr(report.longrepr, "reprcrash", None)
        why = " ".join(str(crash.message if crash else report.longrepr).split())[:300]
        tests[report.nodeid] |= {"passed": False, "why": why}


def pytest_sessionfinish():
    Path(os.environ["OUTCOMES"]).write_text(json.dumps(tests), encoding="utf-8")
