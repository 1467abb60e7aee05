import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from langgraph_sdk import get_sync_client

from benchmarks.serving import asking, await_server, free_port
from surefoot.evals.transfer import SAMPLE
from tests.helpers import ROOT, write


def test_both_servers_are_given_the_same_graphs():
    studio, aegra = (json.loads((ROOT / name).read_bytes()) for name in ("langgraph.json", "aegra.json"))
    assert (list(studio["graphs"]), aegra["graphs"]) == (["agent", "rag", "distill"], studio["graphs"])


@pytest.mark.parametrize("tokens", ["", "ann:short", f"ann:{'x' * 16},bo:{'x' * 16}", "x" * 20, f"default:{'x' * 16}"])
def test_nothing_is_served_without_good_tokens(cli, monkeypatch, tokens):
    monkeypatch.setenv("SUREFOOT_TOKENS", tokens)
    assert "SUREFOOT_TOKENS" in cli.refuses("serve")


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="ends the server by its process group")
def test_langgraph_dev_with_no_key(cli, tmp_path):
    pytest.importorskip("langgraph_api")
    shutil.copy(ROOT / "langgraph.json", ".")
    write("graphs/studio.py", (ROOT / "graphs/studio.py").read_bytes())
    write("handbook/leave.md", "Staff get 25 days of annual leave.")
    cli("distill", SAMPLE)
    env = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true", "LANGSMITH_TRACING": "false"}
    env |= {"SUREFOOT_DOCS": "handbook", "SUREFOOT_EXPERIENCE": "experience"}
    command = [
        sys.executable,
        "-m",
        "langgraph_cli",
        "dev",
        "--no-browser",
        "--no-reload",
        "--port",
        str(port := free_port()),
    ]
    with (log := tmp_path / "log").open("w") as output:
        process = subprocess.Popen(command, env=os.environ | env, stdout=output, stderr=output, start_new_session=True)
    try:
        await_server(f"http://127.0.0.1:{port}/ok", process, log)
        client = get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None)
        thread = client.threads.create()["thread_id"]
        report = client.runs.wait(thread, "agent", **asking("What is 6 * 7, and how many days of annual leave?"))[
            "report"
        ]
        assert ("42" in report["answer"], report["citations"][0]["source"]) == (True, "leave.md")
        assert client.runs.wait(thread, "agent", **asking("Search the web for sources"))["report"]["experience"]
        assert (
            client.runs.wait(thread, "agent", **asking("Remember that my name is Ann"))["report"]["status"] == "waiting"
        )
        client.runs.wait(thread, "agent", command={"resume": True})
        assert "Ann" in client.runs.wait(None, "agent", **asking("What is my name?"))["report"]["answer"]
        assert "25 days" in client.runs.wait(None, "rag", input={"question": "annual leave"})["answer"]
        runs = json.loads(SAMPLE.read_bytes())["learning_trajectories"]
        assert len(client.runs.wait(None, "distill", input={"trajectories": runs})["documents"]) == 2
        agent = client.assistants.search(graph_id="agent")[0]["assistant_id"]
        assert "messages" in client.assistants.get_schemas(agent)["input_schema"]["properties"]
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
