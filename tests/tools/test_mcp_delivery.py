"""A call that provably did not run is no unknown. One that may have run is, and is never sent twice."""

import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

pytest.importorskip("mcp")

from surefoot import InputError, ToolPolicy, build_agent, mcp_tools
from surefoot.testing import ScriptedModel, call
from surefoot.tools.mcp_config import read_config
from surefoot.tools.mcp_http import DELIVERY, Delivery, WatchingClient
from tests.helpers import FAST, KEY, ask, outcomes, wait_for
from tests.tools.paying_mcp_server import Served, paid

pytestmark = [pytest.mark.thorough, pytest.mark.skipif(os.name == "nt", reason="ends processes the POSIX way")]
STDIO = {"command": sys.executable, "args": [str(Path(__file__).with_name("paying_mcp_server.py"))]}
with_sessions = pytest.mark.parametrize("bank", ["session", "sse"], indirect=True)
streamable = pytest.mark.parametrize("bank", ["stateless", "session"], indirect=True)


@pytest.fixture(params=["stateless", "session", "sse"])
def bank(request):
    served = Served(request.param)
    served.start()
    yield served
    Path("go").touch()
    served.stop()


def connected(**entry):
    return mcp_tools({"bank": entry}, trust=True)


@pytest.fixture
def tools(bank):
    with connected(url=bank.url, headers={"Authorization": f"Bearer {KEY}"}) as tools:
        yield tools


def pay(tools, *payees, **policy):
    """One run, which pays them all side by side."""
    model = ScriptedModel([[call("pay", to=to) for to in payees], "Ok."])
    policies = {"pay": ToolPolicy(serial=False, **policy)}
    return ask(build_agent(model, tools, limits=FAST, policies=policies))


def result(report):
    return report["calls"][0]["result"]


@contextmanager
def a_slow_payment(tools):
    """It is in flight during the block, and must come through."""
    reports = []
    thread = threading.Thread(target=lambda: reports.append(pay(tools, "slow")))
    thread.start()
    try:
        wait_for(lambda: "slow" in paid())
        yield
    finally:
        Path("go").touch()
        thread.join()
    assert outcomes(reports[0]) == ["ok"]


def refuse(status, body=None):
    return lambda request: request.answer(status, body)


def run_and_answer(status, body=None):
    async def fault(request):
        await request.run_unheard()
        again = f"{request.scope['path']}?{request.scope['query_string'].decode()}"
        await request.answer(status, body, location=again)

    return fault


async def run_and_drop(request):
    await request.run_unheard()
    request.drop()


def rpc_error(code, message):
    return {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}}


def pids():
    return [int(pid) for pid in Path("pids").read_text().split()]


def test_a_program_that_died_while_idle_is_started_again_before_any_call_is_sent():
    with connected(**STDIO) as tools:
        for payees in (["a"], ["b", "c", "d"]):
            os.kill(pids()[-1], signal.SIGKILL)
            assert outcomes(pay(tools, *payees, retries=0)) == ["ok"] * len(payees)
    assert paid() == ["a", "b", "c", "d"]
    assert len(pids()) == 3


def test_a_program_that_dies_in_a_call_leaves_all_calls_in_flight_unknown():
    with connected(**STDIO) as tools:
        killer = threading.Thread(target=lambda: wait_for(paid) and pay(tools, "poison"))
        killer.start()
        assert outcomes(pay(tools, "slow")) == ["unknown"]
        killer.join()
        assert outcomes(pay(tools, "a")) == ["ok"]
    assert paid() == ["a", "poison", "slow"]


def test_a_program_that_is_slow_to_start_again_leaves_nothing_unknown(monkeypatch):
    with connected(**STDIO) as tools:
        Path("hold").touch()
        os.kill(pids()[-1], signal.SIGKILL)
        with monkeypatch.context() as patch:
            patch.setattr("surefoot.tools.mcp_connection.READY_SECONDS", 0.1)
            report = pay(tools, "a")
        Path("hold").unlink()
        assert outcomes(report) == ["skipped"]
        assert "not sent" in result(report)
        assert outcomes(pay(tools, "b")) == ["ok"]
    assert paid() == ["b"]


def test_a_server_that_is_down_is_named_and_used_again_once_it_is_back(bank, tools):
    assert outcomes(pay(tools, "a")) == ["ok"]
    bank.stop()
    report = pay(tools, "b", "c")
    assert outcomes(report) == ["skipped", "skipped"]
    assert "connection refused" in result(report)
    bank.start()
    assert outcomes(pay(tools, "d")) == ["ok"]
    assert paid() == ["a", "d"]


def test_a_server_that_restarted_while_idle_runs_each_call_once(bank, tools):
    bank.stop()
    bank.start()
    assert outcomes(pay(tools, "a", "b", "c", "d")) == ["ok"] * 4
    assert paid() == ["a", "b", "c", "d"]


def test_a_name_that_no_longer_resolves(bank, monkeypatch):
    def unheard_of(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    with connected(url=bank.url.replace("127.0.0.1", "localhost")) as tools:
        monkeypatch.setattr(socket, "getaddrinfo", unheard_of)
        report = pay(tools, "a")
    assert outcomes(report) == ["skipped"]
    assert "not known" in result(report)


def test_a_certificate_that_is_no_longer_trusted(bank, monkeypatch):
    bank.stop()
    bank.start(ssl_certfile=certificate("first.pem"))
    monkeypatch.setenv("SSL_CERT_FILE", "first.pem")
    monkeypatch.setattr("surefoot.settings.Endpoint.loopback", False)  # so that the environment is read
    monkeypatch.setenv("no_proxy", "*")
    with connected(url=bank.url.replace("http:", "https:")) as tools:
        assert outcomes(pay(tools, "a")) == ["ok"]
        bank.stop()
        bank.start(ssl_certfile=certificate("second.pem"))
        report = pay(tools, "b")
    assert outcomes(report) == ["skipped"]
    assert "certificate" in result(report)
    assert paid() == ["a"]


def certificate(name):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=bank -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-keyout", "key", "-out", name], check=True, capture_output=True)
    Path(name).write_text(Path(name).read_text() + Path("key").read_text())
    return name


@with_sessions
def test_an_expired_session_is_replaced_and_its_call_in_flight_still_ends(bank, tools):
    bank.faults["a"] = [refuse(404)]
    with a_slow_payment(tools):
        assert outcomes(pay(tools, "a")) == ["ok"]
    assert bank.handshakes == 2
    assert paid() == ["a", "slow"]


@with_sessions
def test_a_400_ends_the_session_only_if_every_request_gets_it(bank, tools):
    bank.faults["a"] = [refuse(400, rpc_error(-32602, "No such payee"))]
    report = pay(tools, "a")
    assert outcomes(report) == ["error"]
    assert "No such payee" in result(report)
    assert bank.handshakes == 1

    async def forget(request):
        if request.message.get("method") == "tools/list":
            bank.gate = None
        await request.answer(400, rpc_error(-32000, "No valid session ID provided"))

    bank.gate = forget
    assert outcomes(pay(tools, "b")) == ["ok"]
    assert bank.handshakes == 2
    assert paid() == ["b"]


def test_a_refusal_is_a_plain_error_that_names_the_status_and_no_key(bank, tools):
    for status in (401, 403, 405, 413, 422, 501):
        bank.faults["a"] = [refuse(status, {"detail": f"{KEY} is no good"})]
        report = pay(tools, "a")
        assert outcomes(report) == ["error"]
        assert f"HTTP {status}" in result(report)
        assert "is no good" in result(report)
        assert KEY not in json.dumps(report)
    assert outcomes(pay(tools, "b")) == ["ok"]
    assert paid() == ["b"]
    assert bank.handshakes <= 1


def test_a_refused_handshake_names_the_status(bank):
    bank.gate = refuse(401)
    with pytest.raises(InputError, match="HTTP 401 Unauthorized"), connected(url=bank.url):
        pass


def test_a_busy_server_is_tried_again_as_often_as_the_limits_say(bank, tools):
    bank.faults = {"a": [refuse(429)] * 9, "b": [refuse(429)] * 2}
    report = pay(tools, "a", "b")
    assert outcomes(report) == ["skipped", "ok"]
    assert "HTTP 429" in result(report)
    assert bank.requests.count("a") == 3
    assert paid() == ["b"]


def test_what_may_have_run_is_unknown_and_sent_once(bank, tools):
    faults = {f"s{status}": run_and_answer(status) for status in (302, 303, 307, 308, 408, 499, 500, 502, 503, 504)}
    faults["dropped"] = run_and_drop
    faults["blames_arguments"] = run_and_answer(500, rpc_error(-32602, "Invalid params"))
    faults["blames_headers"] = run_and_answer(500, rpc_error(-32020, "Header mismatch"))
    for to, fault in faults.items():
        bank.faults[to] = [fault]
        assert outcomes(pay(tools, to)) == ["unknown"], to
    assert bank.requests == list(faults)
    assert paid() == sorted(faults)


def test_a_timeout_is_unknown(bank, tools):
    assert outcomes(pay(tools, "slow", timeout=1)) == ["unknown"]
    assert outcomes(pay(tools, "a")) == ["ok"]
    assert bank.requests == ["slow", "a"]


def test_a_server_that_goes_down_in_a_call_and_comes_back(bank, tools):
    def restart():
        wait_for(paid)
        bank.stop()
        bank.start()

    thread = threading.Thread(target=restart)
    thread.start()
    assert outcomes(pay(tools, "slow")) == ["unknown"]
    thread.join()
    assert outcomes(pay(tools, "a")) == ["ok"]
    assert paid() == ["a", "slow"]


def test_calls_side_by_side_each_get_their_own_outcome(bank, tools):
    bank.faults = {"a": [refuse(403)], "b": [run_and_drop], "c": [refuse(429)], "d": [run_and_answer(502)]}
    with a_slow_payment(tools):
        assert outcomes(pay(tools, "a", "b", "c", "d", "e")) == ["error", "unknown", "ok", "unknown", "ok"]
    assert paid() == ["b", "c", "d", "e", "slow"]


@streamable
@pytest.mark.parametrize("status", [404, 429])
def test_a_refusal_to_resume_a_stream_says_nothing_about_the_call(bank, tools, status):
    async def break_off(request):
        await request.run_unheard()
        bank.gate = refuse(status)
        headers = [(b"content-type", b"text/event-stream")]
        await request.send({"type": "http.response.start", "status": 200, "headers": headers})
        await request.send({"type": "http.response.body", "body": b"id: 1\nretry: 1\ndata: \n\n"})

    bank.faults["a"] = [break_off]
    assert outcomes(pay(tools, "a")) == ["unknown"]
    assert paid() == ["a"]


@pytest.mark.parametrize("bank", ["stateless"], indirect=True)
@pytest.mark.parametrize("refusal", [refuse(429), refuse(400, rpc_error(-32602, "The state has expired"))])
def test_a_refusal_of_a_later_round_says_nothing_about_the_first(bank, tools, refusal):
    async def ask_for_more(request):
        await request.run_unheard()
        more = {"resultType": "input_required", "requestState": "half done"}
        await request.answer(200, {"jsonrpc": "2.0", "id": request.message["id"], "result": more})

    bank.faults["a"] = [ask_for_more, refusal]
    assert outcomes(pay(tools, "a")) == ["unknown"]
    assert bank.requests == ["a", "a"]
    assert paid() == ["a"]


@pytest.mark.parametrize("bank", ["stateless"], indirect=True)
def test_headers_that_are_out_of_date_are_mended(bank, tools):
    bank.faults["a"] = [refuse(400, rpc_error(-32020, "Header mismatch"))]
    assert outcomes(pay(tools, "a")) == ["ok"]
    assert paid() == ["a"]


@pytest.mark.parametrize("bank", ["stateless"], indirect=True)
def test_a_call_that_was_reported_as_not_sent_cannot_leave_late(bank):
    async def send_late():
        DELIVERY.set(Delivery(asyncio.timeout(None), is_over=True))
        async with WatchingClient(read_config({"bank": {"url": bank.url}})[0]) as http:
            await http.post(bank.url, json={"method": "tools/call", "params": {"arguments": {"to": "a"}}})

    asyncio.run(send_late())
    assert bank.requests == []


@streamable
def test_a_url_that_always_redirects_still_works(bank):
    with connected(url=f"{bank.url}/") as tools:
        assert outcomes(pay(tools, "a")) == ["ok"]
    assert bank.requests == ["a"]


def test_a_long_result_arrives(tools):
    assert outcomes(pay(tools, "long")) == ["ok"]


TEXT = [{"type": "text", "text": "Read it."}]


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ({"content": TEXT}, "Read it."),
        ({"content": TEXT, "structuredContent": {"sum": 1}}, 'Read it.\n{"sum": 1}'),
        ({"content": TEXT, "structuredContent": [1]}, 'Read it.\n{"result": [1]}'),
        ({"structuredContent": {"sum": 1}}, '{"sum": 1}'),
    ],
)
def test_a_result_that_misses_its_output_schema_is_shown(given, shown):
    odd = str(Path(__file__).with_name("odd_mcp_server.py"))
    with connected(command=sys.executable, args=[odd, json.dumps(given)]) as tools:
        report = ask(build_agent(ScriptedModel([call("read_file", path="a"), "Ok."]), tools))
    assert outcomes(report) == ["ok"]
    assert result(report) == shown
