import asyncio
import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from surefoot import InputError, ToolPolicy, build_agent, mcp_tools
from surefoot.testing import ScriptedModel, call
from surefoot.tools.mcp import policy_for
from tests.helpers import FAST, ask, outcomes, question, start, wait_for, write
from tests.server import calling

pytest.importorskip("mcp")
pytestmark = [pytest.mark.thorough, pytest.mark.skipif(os.name == "nt", reason="looks at processes the POSIX way")]
SERVER = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]


def config(**entry):
    entry = entry or {"command": SERVER[0], "args": SERVER[1:], "env": {"SHOP": "${SHOP_NAME:-the corner}"}}
    return write("mcp.json", json.dumps({"mcpServers": {"shop": entry, "off": {"disabled": True}}}).encode("utf-8-sig"))


def survivors():
    def is_alive(pid):
        try:
            os.kill(pid, 0)
            return not Path("/proc").is_dir() or ") Z" not in Path(f"/proc/{pid}/stat").read_text()
        except OSError:
            return False

    return [pid for pid in map(int, Path("pids").read_text().split()) if is_alive(pid)]


def test_hints_become_policies_and_the_rest_needs_approval(cli, server):
    server.play(calling("stock_level", item="pens"), calling("order", item="pens"), "Sorry.")
    report = cli(
        "ask", "Go.", "--mcp", config(), "--thread", "t", "--live", "--base-url", server.url, "--json", status=3
    ).json
    assert [(made["tool"], made["result"]) for made in report["calls"]] == [("stock.level", "7 pens for the corner")]
    assert outcomes(cli("resume", "t", "--approve", "--json").json) == ["ok", "error"]
    assert not survivors()


@pytest.mark.parametrize(
    ("hints", "asks", "is_serial"),
    [
        ({"read_only_hint": True}, False, False),
        ({"idempotent_hint": True}, True, True),
        ({"idempotent_hint": True, "destructive_hint": False}, False, True),
        ({}, True, True),
    ],
)
def test_a_tool_that_writes_is_serial_and_destructive_unless_it_says_not(hints, asks, is_serial):
    own = policy_for(SimpleNamespace(**hints), waived=False)
    changed = ToolPolicy(timeout=5).over(own)
    assert (changed.needs_approval, changed.serial, changed.timeout) == (asks, is_serial, 5)
    assert not ToolPolicy(needs_approval=False).over(own).needs_approval


def test_a_server_that_dies_or_hangs_is_a_tool_failure_and_is_started_again():
    script = [
        call("order", item="poison"),
        call("stock_level", item="a"),
        call("stall"),
        call("stock_level", item="b"),
        "Ok.",
    ]
    with mcp_tools(config(), trust=True) as tools:
        policies = {"stall": ToolPolicy(idempotent=True, timeout=0.3, retries=0)}
        agent = build_agent(ScriptedModel(script), tools, limits=FAST, policies=policies)
        assert outcomes(asyncio.run(agent.ainvoke(question()))["report"]) == ["unknown", "ok", "skipped", "ok"]
    wait_for(lambda: not survivors(), 5)


def test_no_child_outlives_even_a_killed_run(server):
    server.play(calling("stall"))
    process = start("ask", "Go.", "--mcp", config(), "--live", "--base-url", server.url)
    wait_for(Path("stalled").exists)
    assert len(survivors()) == 2
    process.kill()
    process.communicate()
    wait_for(lambda: not survivors(), 10)


def test_over_http(cli):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    path = config(url=f"http://127.0.0.1:{port}/mcp", autoApprove=["order"])
    with subprocess.Popen(
        [*SERVER, str(port)], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    ) as process:
        try:
            wait_for(lambda: "Uvicorn running" in process.stderr.readline())
            findings = cli("schema", "lint", path, "--json", status=1).json["findings"]
            assert ("stock.level", "legal_name") in [(each["tool"], each["rule"]) for each in findings]
            with mcp_tools(path) as tools:
                script = [
                    call("stock_level", item="a"),
                    lambda _: process.kill() or call("stock_level", item="b"),
                    "Ok.",
                ]
                assert outcomes(ask(build_agent(ScriptedModel(script), tools[:2], limits=FAST))) == ["ok", "skipped"]
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"command": "no-such-program"}, "no program"),
        ({"command": sys.executable, "args": ["-c", "raise SystemExit('bad token')"]}, "bad token"),
        ({"command": sys.executable, "env": {"A": "${UNSET_ONE}"}}, "UNSET_ONE"),
        ({"args": []}, '"command"'),
    ],
)
def test_a_server_that_cannot_start_is_named(cli, entry, words):
    error = cli.refuses("ask", "Go.", "--mcp", config(**entry))
    assert ("shop" in error, words in error) == (True, True)


def test_the_servers_may_be_given_as_a_dict():
    with mcp_tools({"shop": {"transport": "stdio", "command": SERVER[0], "args": SERVER[1:]}}) as tools:
        assert "order" in [tool.name for tool in tools]
    with (
        pytest.raises(InputError, match="the MCP config, server shop: give it either"),
        mcp_tools({"mcpServers": {"shop": {}}}),
    ):
        pass


def test_rows_pictures_an_old_schema_and_a_name_of_ours(cli, server):
    write("docs/a.md", "Ours.")
    other = config(command=sys.executable, args=[str(Path(__file__).with_name("odd_mcp_server.py"))])
    server.play(calling("read_file", path="a.md"), calling("surefoot_read_file", path="a.md"), "Done.")
    done = cli(
        "ask", "Go.", "--mcp", other, "--trust-mcp", "--docs", "docs", "--live", "--base-url", server.url, "--json"
    )
    theirs, ours = (made["result"] for made in done.json["calls"])
    assert (theirs, ours) == ('Found 2 rows.\n[a picture]\n{"rows": [1, 2]}', "Ours.")
    assert ("data:image/png;base64,AAAA" in server.sent(), "old_tool" in server.sent()) == (True, False)
    assert "left out. The schema of old_tool" in done.err
