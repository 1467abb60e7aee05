"""Every test starts in an empty folder, with no settings, and can reach nothing but loopback."""

import ipaddress
import os
import signal
import socket

import pytest
from hypothesis import HealthCheck, settings

from tests.helpers import Cli, fresh_database
from tests.server import Server

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# A shell's background job ignores Ctrl-C, and so would the processes that tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

SETTINGS = ("OPENAI_", "DEEPSEEK_", "SUREFOOT_", "LANGSMITH_", "LANGCHAIN_", "MODEL")


@pytest.fixture(autouse=True)
def _isolated(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    is_live = request.node.get_closest_marker("live")
    if is_live and not os.environ.get("SUREFOOT_BASE_URL"):
        pytest.skip("SUREFOOT_BASE_URL names no model server")
    for name in list(os.environ):
        if name.startswith(SETTINGS) and (not is_live or name in ("SUREFOOT_HOME", "SUREFOOT_DATABASE_URL")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    if not is_live and not request.node.get_closest_marker("local"):
        monkeypatch.setattr(socket, "getaddrinfo", _loopback_only(socket.getaddrinfo))


def _loopback_only(resolve):
    def guarded(host, *args, **kwargs):
        name = host.decode() if isinstance(host, bytes) else host
        assert name in (None, "localhost") or ipaddress.ip_address(name).is_loopback, f"a test asked for {name}"
        return resolve(host, *args, **kwargs)

    return guarded


@pytest.fixture(scope="session")
def _server():
    with Server() as server:
        yield server


@pytest.fixture
def server(_server):
    _server.reset()
    yield _server
    assert not _server.refusals, "the agent sent a history that real servers refuse"


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def database(request, monkeypatch, _isolated):
    """Runs a test on each database."""
    if request.param == "sqlite":
        yield request.param
        return
    if "TEST_POSTGRES_URL" not in os.environ:
        pytest.skip("TEST_POSTGRES_URL names no PostgreSQL")
    with fresh_database() as url:
        monkeypatch.setenv("SUREFOOT_DATABASE_URL", url)
        yield request.param


@pytest.fixture
def cli(capsys, monkeypatch):
    return Cli(capsys, monkeypatch)


@pytest.fixture
def pay():
    def pay(amount: int) -> str:
        """Pay an amount."""
        pay.ran.append(amount)
        return f"paid {amount}"

    pay.ran = []
    return pay
