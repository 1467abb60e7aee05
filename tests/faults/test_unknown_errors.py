"""An error that may have come after the commit is `unknown`. What it is decides that, and not its name."""

import http.client
import sqlite3
import urllib.error

import httpx
import pytest
import requests

from surefoot import build_agent
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, outcomes


def status(code):
    request = httpx.Request("POST", "http://127.0.0.1/")
    return httpx.HTTPStatusError("failed", request=request, response=httpx.Response(code, request=request))


def wrapping(cause):
    error = RuntimeError("the payment failed")
    error.__cause__ = cause
    return error


def outcome_of(error):
    def pay() -> str:
        raise error

    return outcomes(ask(build_agent(ScriptedModel([call("pay"), "Done."]), [pay])))[0]


MAYBE_DONE = [
    *map(status, [408, 500, 503, 524]),
    urllib.error.HTTPError("", 500, "failed", {}, None),
    urllib.error.URLError(ConnectionResetError()),
    http.client.IncompleteRead(b""),
    httpx.ReadError("cut"),
    requests.ReadTimeout(),
    type("Oops", (httpx.ReadTimeout,), {})("slow"),
    wrapping(status(502)),
    ExceptionGroup("both", [ValueError(), BrokenPipeError()]),
]
NOT_DONE = [
    *map(status, [400, 404, 429]),
    type("ConnectionNotFound", (LookupError,), {})("no connecting flight"),
    type("TimeoutTooLong", (ValueError,), {})("at most 60"),
    sqlite3.OperationalError("no such table"),
    ValueError("connection timeout must be positive"),
]


@pytest.mark.parametrize("error", MAYBE_DONE + NOT_DONE, ids=repr)
def test_what_an_error_means(error):
    assert outcome_of(error) == ("unknown" if error in MAYBE_DONE else "error")


def test_a_lost_database_differs_from_a_refused_statement():
    errors = pytest.importorskip("psycopg.errors")
    lost = [errors.OperationalError("server closed the connection"), errors.AdminShutdown()]
    refused = [errors.UniqueViolation(), errors.DeadlockDetected()]
    assert list(map(outcome_of, lost + refused)) == ["unknown", "unknown", "error", "error"]
