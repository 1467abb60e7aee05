"""Two real server processes. They need the three settings that .ci/run makes for them."""

import asyncio
import contextlib
import os
import uuid

import httpx
import pytest

from benchmarks import serving
from benchmarks.serving import asking
from surefoot import build_agent, open_threads
from surefoot.server.filtering import MAX_REQUEST_BYTES
from surefoot.server.private_aegra import is_local
from tests.helpers import fresh_database, outcomes, question, thread, wait_for

pytestmark = pytest.mark.slow
FLAGS = ["--max-calls", "2", "--user", "ann"]  # a token names the user all the same


@pytest.fixture(scope="module")
def servers():
    if not {"TEST_POSTGRES_URL", "TEST_REDIS_URL", "TEST_SERVER_PYTHON"} <= os.environ.keys():
        pytest.skip("no PostgreSQL, Redis or Aegra")
    with (
        fresh_database() as url,
        serving.cluster(url, os.environ["TEST_REDIS_URL"], os.environ["TEST_SERVER_PYTHON"], FLAGS) as found,
    ):
        yield found


@pytest.mark.parametrize("header", [None, "Bearer wrong", "Bearer ", "Basic {}"])
def test_a_token_is_demanded(servers, header):
    headers = {"Authorization": header.format(servers.tokens["ann"]).strip()} if header else {}
    for path in ("/threads", "/runs/wait", "/store/items/search"):
        assert httpx.post(servers.urls[0] + path, json={}, headers=headers, trust_env=False).status_code == 401


def test_one_user_can_neither_see_nor_resume_anothers(servers):
    async def scene():
        ann, bo = servers.client(0), servers.client(1, "bo")
        thread = (await ann.threads.create())["thread_id"]
        await ann.runs.wait(thread, "agent", **asking("Remember that my locker is 417"))
        await ann.runs.wait(thread, "agent", command={"resume": True})
        await ann.runs.wait(thread, "agent", **asking("Refund 5"))
        run = (await ann.runs.list(thread))[0]["run_id"]
        for attempt in (
            bo.threads.get(thread),
            bo.threads.get_state(thread),
            bo.threads.get_history(thread),
            bo.runs.get(thread, run),
            bo.runs.create(thread, "agent", command={"resume": True}),
            bo.runs.create(thread, "agent", **asking("What did I say?")),
            bo.threads.delete(thread),
        ):
            with pytest.raises(httpx.HTTPStatusError, match=r"(?i)not found|40[034]|not in"):
                await attempt
        assert thread not in str(await bo.threads.search(limit=100))
        assert "417" not in str([await bo.store.search_items(prefix) for prefix in ([], ["surefoot"])])
        posing = {"configurable": {"user_id": "ann", "thread_id": thread}}
        answers = [
            await user.runs.wait(None, "agent", config=posing, **asking("Which is my locker?")) for user in (ann, bo)
        ]
        assert (["417" in each["report"]["answer"] for each in answers], servers.effects("refund-5")) == (
            [True, False],
            [],
        )

    asyncio.run(scene())


def test_a_request_can_choose_no_path_and_raise_no_limit(servers):
    async def scene():
        ann, wishes = (
            servers.client(0),
            {"docs": "/", "tools": "other.py", "limits": {"max_turns": 999}, "out": "stolen"},
        )
        thread = (await ann.threads.create())["thread_id"]
        question = asking("Read tools.py")["input"] | wishes
        for options in (wishes, {"__pregel_checkpointer": None}, {"langgraph_auth_user": {"identity": "bo"}}):
            for field in ({"config": {"configurable": options}}, {"context": options}):
                with pytest.raises(httpx.HTTPStatusError, match="may not set"):
                    await ann.runs.create(thread, "agent", input=question, **field)
        state = await ann.runs.wait(thread, "agent", input=question)
        assert state["report"]["calls"] == []
        await ann.runs.wait(thread, "agent", **asking("Refund 6"))
        run = (await ann.threads.get_state(thread))["values"]["run"]
        lifted = {"run": run | {"turns": -999}}
        for attempt in (
            ann.threads.update_state(thread, lifted, as_node="guard"),
            ann.runs.wait(thread, "agent", command={"resume": True, "update": lifted}),
        ):
            with contextlib.suppress(Exception):
                await attempt
        assert (await ann.threads.get_state(thread))["values"]["run"] == run
        runs = [{"id": "a", "task_family": "f", "question": "q", "environment_score": 1}]
        (document,) = (await ann.runs.wait(None, "distill", input={"trajectories": runs, **wishes}))["documents"]
        assert (document["path"], (await ann.runs.wait(None, "rag", input={"question": "API key"}))["refused"]) == (
            None,
            False,
        )

    asyncio.run(scene())


def test_a_flag_of_serve_reaches_the_agent(servers):
    state = asyncio.run(
        servers.client(0).runs.wait(None, "agent", **asking("What is 1 + 1? What is 2 + 2? What is 3 + 3?"))
    )
    assert state["report"]["stop_reason"] == "tool_limit"


def test_aegras_tables_still_tell_its_threads_from_others(servers, monkeypatch):
    async def served_thread():
        ann = servers.client(0)
        name = (await ann.threads.create())["thread_id"]
        await ann.runs.wait(name, "agent", **asking("6 * 7"))
        return name

    monkeypatch.setenv("SUREFOOT_DATABASE_URL", servers.database_url)
    name, threads = asyncio.run(served_thread()), open_threads()
    assert not is_local(name)
    threads.sql("DELETE FROM thread WHERE thread_id = ?", name)
    assert is_local(name)


def test_a_token_may_come_as_x_api_key(servers):
    url, keys = f"{servers.urls[0]}/threads", (servers.tokens["ann"], "wrong")
    replies = [httpx.post(url, json={}, headers={"X-Api-Key": key}, trust_env=False) for key in keys]
    assert [reply.status_code for reply in replies] == [200, 401]


def test_a_request_has_a_size_limit(servers):
    headers = {"X-Api-Key": servers.tokens["ann"]}
    body = {"assistant_id": "agent", **asking("x" * (MAX_REQUEST_BYTES + 1))}
    assert httpx.post(f"{servers.urls[0]}/runs", json=body, headers=headers, trust_env=False).status_code == 413


def test_a_local_thread_is_out_of_reach_whoever_named_it_first(servers, cli, monkeypatch):
    async def scene():
        ann = servers.client(0)
        await ann.threads.create(thread_id=second)
        monkeypatch.setenv("SUREFOOT_DATABASE_URL", servers.database_url)
        for name in (first, second):
            await asyncio.to_thread(build_agent(checkpointer=open_threads()).invoke, question("6 * 7"), thread(name))
            for attempt in (
                ann.threads.create(thread_id=name, if_exists="do_nothing"),
                ann.threads.get_state(name),
                ann.runs.create(name, "agent", if_not_exists="create", **asking("What did I say?")),
                ann.threads.delete(name),
            ):
                with pytest.raises(httpx.HTTPStatusError, match="is taken"):
                    await attempt

    first, second = str(uuid.uuid4()), str(uuid.uuid4())
    asyncio.run(scene())
    assert all("42" in cli("threads", "show", name).out for name in (first, second))


def test_a_cancelled_run_has_a_report(servers):
    async def scene():
        ann = servers.client(0)
        name = (await ann.threads.create())["thread_id"]
        run = await ann.runs.create(name, "agent", **asking("Charge 3"))
        await asyncio.to_thread(wait_for, lambda: servers.effects("charge-3"))
        await ann.runs.cancel(name, run["run_id"], wait=True)
        async with asyncio.timeout(20):
            while not (report := (await ann.threads.get_state(name))["values"]["report"]):
                await asyncio.sleep(0.2)
        assert (report["stop_reason"], outcomes(report)) == ("cancelled", ["unknown"])
        assert (await ann.runs.wait(name, "agent", **asking("Charge 4")))["report"]["status"] == "waiting"

    asyncio.run(scene())


def test_conversations_at_once_across_processes(servers):
    assert asyncio.run(serving.crowd(servers, 10))["conversations answered rightly"] == 10


def test_an_approval_crosses_processes_and_acts_once(servers):
    assert list(asyncio.run(serving.handed_over(servers)).values()) == ["waiting, completed", "0, 1"]


def test_last_a_killed_process_loses_no_thread_and_repeats_no_effect(servers):
    _, *found = asyncio.run(serving.killed(servers)).values()
    assert found == [["unknown"], ["What is 6 * 7?", "Charge 9"], [1, 1]]
