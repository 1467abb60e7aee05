"""What AG-UI's clients depend on: resumes, cancelling, history, branches and their own tools."""

import json
import threading

import httpx2
import pytest

from surefoot import build_agent, chat_model, open_threads
from surefoot.testing import ScriptedModel, call
from surefoot.ui import ClientTools, create_app
from tests.server import Reply, calling, history
from tests.ui.serving import fill_the_disk, request, resume, served
from tests.ui.test_service import client_of, paying, run, text_of

pytestmark = pytest.mark.thorough


def said(seen):
    return [each for each in seen if each["type"] == "MESSAGES_SNAPSHOT"][-1]["messages"]


def words(seen):
    return [each["content"] for each in said(seen) if each["role"] != "tool" and each.get("content")]


def user(text, name=None):
    return {"id": name or text, "role": "user", "content": text}


def test_no_failure_keeps_a_thread_busy(monkeypatch):
    client = client_of(build_agent())
    body = json.dumps(request("1 + 1", runId="\ud800"))
    assert client.post("/agent", content=body, headers={"Content-Type": "application/json"}).status_code == 422
    with monkeypatch.context() as patch:
        patch.setattr("surefoot.ui.live.RunStartedEvent", None)
        assert run(client, request("1 + 1"))[-1]["type"] == "RUN_ERROR"
    assert "4" in text_of(run(client, request("2 + 2")))


@pytest.mark.parametrize("is_decided_elsewhere", [False, True])
def test_a_message_that_comes_with_a_resume_is_answered(pay, is_decided_elsewhere):
    client = client_of(paying(pay, call("pay", amount=5), "Paid.", "Welcome."))
    paused = run(client, request("Pay 5."))
    if is_decided_elsewhere:
        run(client, resume(paused[-1], True))
    seen = run(client, resume(paused[-1], True) | {"messages": [*said(paused), user("Thanks.")]})
    assert (words(seen), pay.ran) == (["Pay 5.", "Paid.", "Thanks.", "Welcome."], [5])


@pytest.mark.parametrize("setting", ["continue", "cancel"])
def test_a_setting_says_what_a_dropped_connection_means(pay, setting):
    started, gate = threading.Event(), threading.Event()

    def slowly(messages):
        started.set()
        gate.wait(20)
        return call("pay", amount=5)

    app = create_app(build_agent(ScriptedModel([slowly, "Paid."]), [pay]), on_disconnect=setting)
    headers = {"Authorization": f"Bearer {app.state.token}"}
    with served(app) as url, httpx2.Client(base_url=url, headers=headers, trust_env=False) as client:
        with client.stream("POST", "/agent", json=request("Pay 5.")):
            assert started.wait(20)
            live = app.state.service.live("default", "t")
        assert setting == "continue" or live.cancel.wait(20)
        gate.set()
        assert live.ended.wait(20)
        outcome = run(client, request())[-1].get("outcome")
    assert (pay.ran, outcome) == (([5], None) if setting == "continue" else ([], {"type": "cancelled"}))


def test_history_keeps_its_ids_and_an_earlier_request_gets_its_own_answer():
    client = client_of(build_agent(ScriptedModel(["One.", "Two."]), []))
    first = request(messages=[{"id": "hi", "role": "assistant", "content": "Hello."}, user("A")])
    seen = run(client, first)
    assert [each["id"] for each in said(seen)][:2] == ["hi", "A"]
    run(client, request(messages=[*said(seen), user("B")]))
    assert text_of(run(client, first)) == "One."


@pytest.mark.parametrize("last", [user("B"), user("C"), user("C", "B")])
def test_asking_again_or_an_edit_is_a_new_branch(last):
    model = ScriptedModel(["One.", "Two.", "Three."])
    client = client_of(build_agent(model, []))
    before = said(run(client, request(messages=[user("A")])))
    run(client, request(messages=[*before, user("B")]))
    again = request(messages=[*before, last])
    assert [words(run(client, again)) for _ in range(2)] == [["A", "One.", last["content"], "Three."]] * 2
    assert "Two." not in str(model.requests[-1])


def test_a_branch_repeats_no_side_effect_and_hides_none(pay):
    script = [call("pay", amount=5), "Paid.", call("pay", amount=5), "Paid before.", call("pay", amount=5), "Still."]
    client = client_of(build_agent(ScriptedModel(script), [pay]))
    run(client, request(messages=[user("Pay 5.")]))
    seen = run(client, request(messages=[user("Pay 5.")]))
    assert words(seen) == ["Pay 5.", "Paid.", "Pay 5.", "Paid before."]
    assert len({each["id"] for each in said(seen)}) == len(said(seen))
    last = client.get("/threads/t").json()["exchanges"][-1]["id"]
    seen = run(client, request("Pay 5, please.", forwardedProps={"replaces": last}))
    assert (words(seen), pay.ran) == (["Pay 5.", "Paid.", "Pay 5, please.", "Still."], [5])


def test_a_client_runs_the_tools_that_the_app_allows(server):
    both = Reply(calls=[*calling("paint", colour="red").calls, *calling("paint", colour="blue").calls])
    server.play(both, "Painted.", "Bye.")
    client = client_of(build_agent(chat_model("m", base_url=server.url), [], middleware=[ClientTools(["paint"])]))
    tools = [{"name": name, "description": "Does it.", "parameters": {"type": "object"}} for name in ("paint", "wipe")]
    seen = run(client, request("Paint it.", tools=tools))
    assert [each["function"]["name"] for each in server.requests[0]["tools"]] == ["paint"]
    pending = seen[-1]["outcome"]["pendingToolCallIds"]
    assert sorted(pending) == sorted(each["id"] for each in both.calls)

    results = [{"id": each, "role": "tool", "toolCallId": each, "content": "now so"} for each in pending]
    seen = run(client, request(messages=[*said(seen), *results], tools=tools))
    assert (text_of(seen), ["now so" in each for each in server.results()]) == ("Painted.", [True, True])
    assert client.app.state.service.agent.graph.parts.toolbox.is_untrusted("paint")
    run(client, request("Bye."))
    assert not server.requests[-1].get("tools")


def test_a_full_disk_still_ends_in_a_report(monkeypatch):
    def pay(amount: int) -> str:
        fill_the_disk(monkeypatch)
        return "paid"

    agent = build_agent(ScriptedModel([call("pay", amount=5), "Paid."]), [pay], checkpointer=open_threads())
    seen = run(client_of(agent), request("Pay 5."))
    assert ([each["args"] for each in seen[-1]["result"]["effects"]], "not saved" in str(seen)) == (
        [{"amount": 5}],
        True,
    )


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_step_through_shows_the_request_that_was_sent(server, pay, api):
    server.play(calling("pay", amount=5), "Paid.")
    client = client_of(build_agent(chat_model("m", base_url=server.url, api=api), [pay]))
    greeting = {"id": "g", "role": "assistant", "content": "Hello."}
    report = run(client, request(messages=[greeting, user("Hi."), user("Pay 5.")]))[-1]["result"]
    data = client.get(f"/runs/{report['run_id']}").json()
    panels = [entries for step in data["steps"] for _, entries, name in step["panels"] if name == "stepper.sent"]
    for entries, sent in zip(panels, server.requests, strict=True):
        (_, tools, _), *shown = [data["texts"][number] for number in entries]
        assert json.loads(tools).items() <= sent["tools"][0].get("function", sent["tools"][0]).items()
        for (role, text, _), (kind, _, content) in zip(shown, history(sent), strict=True):
            assert role == {"call": "assistant", "result": "tool"}.get(kind, kind)
            assert kind == "call" or text == (content if isinstance(content, str) else content[0]["text"])


def test_asking_again_does_not_bring_back_a_call_that_a_person_had_edited(pay):
    client = client_of(paying(pay, call("pay", amount=5), "Paid.", call("pay", amount=5), "Paid before."))
    paused = run(client, request(messages=[user("Pay 5.")]))[-1]
    run(client, resume(paused, {"approved": True, "editedArgs": {"amount": 4}}))
    report = run(client, request(messages=[user("Pay 5.")]))[-1]["result"]
    assert (report["status"], "amount=4" in report["calls"][0]["result"], pay.ran) == ("completed", True, [4])
    assert client.get("/threads/t").json()["exchanges"][-1]["calls"][0]["is_a_repeat"]


def test_an_exchange_that_stays_keeps_what_was_said_during_it():
    def pay(amount: int) -> str:
        client.post("/threads/t/steer", json={"text": "Not Bo."})
        return "paid"

    client = client_of(build_agent(ScriptedModel([call("pay", amount=5), "Paid.", "As before."]), [pay]))
    run(client, request(messages=[user("Pay.")]))
    assert words(run(client, request(messages=[user("Pay.")]))) == ["Pay.", "Not Bo.", "Paid.", "Pay.", "As before."]


def test_a_client_that_uses_one_id_for_all_loses_nothing():
    client = client_of(build_agent(ScriptedModel(["1", "2", "3"]), []))
    for count in (1, 2, 3):
        seen = run(client, request(messages=[user(text, "same") for text in "ABC"[:count]]))
    assert (words(seen), len({each["id"] for each in said(seen)})) == (list("A1B2C3"), 6)
