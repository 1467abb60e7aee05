"""A few dozen of the benchmark's schedules. They fork, so they run in a process of their own."""

import os
import subprocess
import sys

import pytest

from tests.helpers import ROOT, fresh_database

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="needs fork")]


def chaos(*flags):
    command = [sys.executable, "-m", "benchmarks.chaos", *flags]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout


@pytest.mark.postgres
def test_no_schedule_breaks_a_promise():
    if "TEST_POSTGRES_URL" not in os.environ:
        pytest.skip("TEST_POSTGRES_URL names no PostgreSQL")
    with fresh_database() as url:
        assert "\n0 of 36 schedules broke a promise" in chaos("--schedules", "36", "--postgres", url)


def test_without_the_claim_some_schedule_pays_twice():
    assert "times" in chaos("--schedules", "12", "--no-claim")
