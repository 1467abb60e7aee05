"""The page in real Chromium, and the endpoint under AG-UI's own client. SCREENSHOTS may name a folder for pictures."""

import json
import os
import re
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
import pytest

from surefoot import ToolPolicy, TransientError, build_agent
from surefoot.options import Options
from surefoot.session import open_agent
from surefoot.testing import ScriptedModel, call
from surefoot.ui import ClientTools, create_app
from surefoot.ui.app import app_for
from surefoot.ui.service import Service
from tests.helpers import write
from tests.rules.shop import PENDING, Shop
from tests.ui.browsing import ask, button, shoot
from tests.ui.serving import fill_the_disk, request, served

pytestmark = pytest.mark.slow
MARKUP = '<img src="/x" onerror="document.title=1"><script>document.title=1</script> ![a](http://127.0.0.1:9/a.png)'


@contextmanager
def command(*flags):
    arguments = [sys.executable, "-m", "surefoot", "ui", "--no-browser", "--port", "0", *flags]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.kill()


def test_the_command_with_a_citation_an_approval_and_a_restart(page):
    with command() as link:
        page.goto(link)
        page.wait_for_selector(".welcome button")
        shoot(page, "empty")
        ask(page, "What is (12 + 3) * 2, and where do I keep my API key?")
        page.click(".source")
        assert ".env" in page.inner_text("dialog mark")
        shoot(page, "passage")
        page.keyboard.press("Escape")
        ask(page, "Remember that I live in Hangzhou.")
        page.wait_for_selector("#node-approve.active")
        page.reload()
        button(page, "Approve").wait_for()
        shoot(page, "approval")
        assert "token" not in page.url
    with command() as link:
        page.goto(link)
        button(page, "Edit").click()
        page.get_by_label("content").fill("I live in Suzhou.")
        shoot(page, "form")
        button(page, "Run as edited").click()
        assert "Suzhou" in page.inner_text(".receipt")
        button(page, "Step through").click()
        page.wait_for_selector(".stepper")
        page.keyboard.press("ArrowRight")
        assert page.inner_text("#title").startswith("plan → guard")
        shoot(page, "steps")
        page.keyboard.press("Escape")
        button(page, "Facts").click()
        button(page.locator("dialog"), "Close").wait_for()
        page.click("dialog .link")
        page.wait_for_selector("text=No facts are kept")
        page.keyboard.press("Escape")
        button(page, "中文").click()
        button(page, "深色").click()
        page.set_viewport_size({"width": 360, "height": 720})
        ask(page, "北京和上海的天气怎么样？")
        page.wait_for_selector("article:nth-of-type(3) .row")
        shoot(page, "phone")
    ask(page, "1 + 1")
    page.wait_for_selector("text=连不上服务器")
    assert page.input_value("#question") == "1 + 1"


def test_text_stays_text_and_a_run_can_be_stopped_and_settled(page):
    tries, gate = [], threading.Event()

    def look() -> str:
        tries.append(1)
        if len(tries) == 1:
            raise TransientError("busy")
        return MARKUP

    def pay(amount: int) -> str:
        return str(gate.wait(30))

    answer = f"**注意：**这里 2*3*4, 5~6, 7~8 {MARKUP} [x](javascript:alert(1))\n\n| a | b |\n|-|-|\n| 1 | 2 |"
    model = ScriptedModel([call("look"), answer, call("pay", amount=12345678901234567891)])
    app = create_app(build_agent(model, [look, pay], policies={"look": ToolPolicy(idempotent=True)}))
    with served(app) as url:
        page.goto(url)
        page.fill("input[type=password]", app.state.token)
        page.keyboard.press("Enter")
        ask(page, MARKUP)
        button(page, "Step through").wait_for()
        page.click(".call summary")
        assert ("retried 1×" in page.inner_text(".call"), "<img" in page.inner_text(".answer")) == (True, True)
        assert [page.locator(f"#log {tag}").count() for tag in ("strong", "table", "img", "script")] == [1, 1, 0, 0]
        assert "2*3*4, 5~6, 7~8" in page.inner_text(".answer")
        assert page.locator("a[href^=javascript]").count() == 0
        ask(page, "Pay.")
        page.wait_for_selector("#node-act.active")
        page.reload()
        page.wait_for_selector("#node-act.active")
        page.click("#stop")
        button(page, "It did").wait_for()
        assert "12345678901234567891" in page.inner_text("section.card")
        assert "May have changed:\n- pay(amount=12345678901234567891)" in page.locator(".receipt").last.inner_text()
        shoot(page, "stopped")
        button(page, "中文").click()
        assert page.locator(".receipt").last.inner_text().startswith("可能已生效：")
        shoot(page, "stopped-zh")
        button(page, "逐步回看").click()
        page.wait_for_selector(".stepper")
        page.keyboard.press("ArrowRight")
        assert "发给模型的内容" in page.inner_text("#panels")
        shoot(page, "steps-zh")
        page.keyboard.press("Escape")
        button(page, "English").click()
        button(page, "It did").click()
        page.wait_for_selector("section.card", state="detached")
        gate.set()
        button(page, "Score this conversation").click()
        page.get_by_label("Kind of task").fill("payments")
        page.keyboard.press("Enter")
        page.wait_for_selector("text=Saved.")
        page.goto(f"{url}/docs")
        page.wait_for_selector("text=Settle Call")
    assert [each for each in page.asked if not each.startswith(url) or each.endswith("/x")] == []


def test_an_answer_that_cannot_be_saved_is_still_shown(page, monkeypatch):
    fill_the_disk(monkeypatch)
    app = app_for(Service(open_agent(Options(), ExitStack()), "zh"))
    with served(app) as url:
        page.goto(f"{url}/#token={app.state.token}")
        ask(page, "6 * 7")
        page.wait_for_selector("text=这次运行没有保存")
        assert "42" in page.locator(".answer").last.inner_text()
        assert page.locator("article").count() == 1


CLIENT = """
import {HttpAgent} from "@ag-ui/client";
const agent = new HttpAgent({url: process.argv[2], headers: {Authorization: `Bearer ${process.argv[3]}`}});
agent.addMessage({id: "m1", role: "user", content: "Pay 5."});
await agent.runAgent();
const answer = {status: "resolved", payload: {approved: true}};
const resume = agent.pendingInterrupts.map(each => ({interruptId: each.id, ...answer}));
await agent.runAgent({resume});
agent.addMessage({id: "m2", role: "user", content: "Thanks."});
await agent.runAgent();
const show = () => console.log(JSON.stringify(agent.messages.map(each => each.content ?? "")));
show();

agent.setMessages(agent.messages.slice(0, -1)); // regenerate
await agent.runAgent();
const picture = {type: "image", source: {type: "data", value: btoa("GIF89a"), mimeType: "image/gif"}};
agent.addMessage({id: "m3", role: "user", content: [{type: "text", text: "Paint this."}, picture]});
const tools = [{name: "paint", description: "Paint it.", parameters: {type: "object"}}];
await agent.runAgent({tools});
agent.addMessage({id: "r", role: "tool", toolCallId: agent.messages.at(-1).toolCalls[0].id, content: "ok"});
await agent.runAgent({tools});
show();

agent.addMessage({id: "m4", role: "user", content: "Pay 6."});
await agent.runAgent();
const late = agent.pendingInterrupts.map(each => ({interruptId: each.id, ...answer}));
await new HttpAgent({url: agent.url, headers: agent.headers, threadId: agent.threadId}).runAgent({resume: late});
await agent.runAgent({resume: late});
agent.addMessage({id: "m5", role: "user", content: "Wait."});
const stop = agent.url.replace(/agent$/, `threads/${agent.threadId}/stop`);
await agent.runAgent({}, {
  onStepFinishedEvent: () => void fetch(stop, {method: "POST", headers: agent.headers}),
  onRunFinishedEvent: ({event}) => console.log(JSON.stringify(event.outcome)),
});
"""


def test_with_the_protocols_own_client(pay):
    if "TEST_NODE_MODULES" not in os.environ:
        pytest.skip("TEST_NODE_MODULES names no folder that holds @ag-ui/client")
    Path("node_modules").symlink_to(os.environ["TEST_NODE_MODULES"])
    script = [call("pay", amount=5), "Paid.", "Welcome.", "Gladly.", call("paint"), "Painted."]
    model = ScriptedModel([*script, call("pay", amount=6), "Paid.", lambda _: threading.Event().wait(30)])
    policies = {"pay": ToolPolicy(needs_approval=True)}
    app = create_app(build_agent(model, [pay], policies=policies, middleware=[ClientTools(["paint"])]))
    with served(app) as url:
        arguments = ["node", write("client.mjs", CLIENT), f"{url}/agent", app.state.token]
        done = subprocess.run(arguments, capture_output=True, text=True, timeout=60, check=False)
    assert (done.stderr, pay.ran) == ("", [5, 6])
    first, later, outcome = map(json.loads, done.stdout.splitlines())
    assert first == ["Pay 5.", "", "paid 5", "Paid.", "Thanks.", "Welcome."]
    assert (later[:6], later[6][1]["type"], later[-1]) == ([*first[:5], "Gladly."], "image", "Painted.")
    assert outcome == {"type": "cancelled"}


def test_a_client_gets_its_report_when_the_server_is_told_to_end():
    write("slow.py", "import time\ndef nap() -> str:\n    'Nap.'\n    time.sleep(30)\nTOOLS = [nap]")
    arguments = [sys.executable, "-m", "surefoot", "ui", "--no-browser", "--port", "0", "--tools", "slow.py"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        url, token = re.search(r"(http://\S+)#token=(\S+)", process.stdout.readline()).groups()
        about = {"json": request("nap"), "headers": {"Authorization": f"Bearer {token}"}, "trust_env": False}
        with httpx2.stream("POST", f"{url}agent", **about, timeout=30) as response:
            lines = response.iter_lines()
            next(line for line in lines if "TOOL_CALL_END" in line)
            process.terminate()
            *_, last = filter(None, lines)
    assert json.loads(last[6:])["result"]["stop_reason"] == "cancelled"


def test_the_rules_are_listed_and_a_run_is_undone_from_its_receipt(page):
    reopened = []
    policy = ToolPolicy(requires=[PENDING], undo=lambda args, result: reopened.append(args["order_id"]))
    app = create_app(
        Shop().agent(call("cancel_order", order_id=7), "It is cancelled.", policies={"cancel_order": policy})
    )
    with served(app) as url:
        page.goto(url)
        page.fill("input[type=password]", app.state.token)
        page.keyboard.press("Enter")
        ask(page, "Cancel order 7.")
        button(page, "Undo these changes").wait_for()
        assert "cancel_order requires get_order" in page.inner_text("#rules")
        shoot(page, "rules")

        button(page, "Undo these changes").click()  # the question is dismissed
        assert reopened == []

        page.on("dialog", lambda dialog: dialog.accept())
        button(page, "Undo these changes").click()
        page.wait_for_selector(".receipt:has-text('Undone')")
        assert reopened == [7]
        assert button(page, "Undo these changes").count() == 0
        shoot(page, "undone")


def test_a_message_to_a_run_in_progress(page, pay):
    gate = threading.Event()

    def slowly(messages):
        gate.wait(30)
        return call("pay", amount=50)

    model = ScriptedModel([slowly, call("pay", amount=30), "I have paid 30."])
    app = create_app(build_agent(model, [pay]))
    with served(app) as url:
        page.goto(f"{url}#token={app.state.token}")
        ask(page, "Pay 50.")
        page.wait_for_selector("#steps li")
        page.fill("#question", "Wait, only 30.")
        page.dblclick("#send")
        page.wait_for_selector(".question >> text=only 30")
        shoot(page, "steering")
        gate.set()
        button(page, "Step through").wait_for()
        page.reload()
        page.wait_for_selector(".answer >> text=I have paid 30.")
        assert page.locator(".question").all_inner_texts() == ["Pay 50.", "Wait, only 30."]
        assert page.locator("article").count() == 1
        assert pay.ran == [30]
        shoot(page, "steered")
        button(page, "Step through").click()
        page.wait_for_selector("dialog[open]")


def test_a_chart_is_shown_and_a_table_is_downloaded(page):
    write("data/sales.csv", "地区,2024,2025\n华北,1200,1500\n华东,2300,2100\n华南,900,1750\n")
    sql = "SELECT * FROM sales"
    code = f"plot({sql!r}, 'bar', '各地区销售额')\nsave_table({sql!r}, '销售.csv')"
    model = ScriptedModel([call("run_python", code=code), "I have saved the chart and the table."])
    app = create_app(build_agent(model, [], tables="data", files="out", code=True))
    with served(app) as url:
        page.goto(url)
        page.fill("input[type=password]", app.state.token)
        page.keyboard.press("Enter")
        ask(page, "Chart the sales, and save them.")
        page.wait_for_selector("img.chart[src]").evaluate("picture => picture.decode()")
        with page.expect_download() as download:
            button(page, "Download 销售.csv").click()
        assert "华东,2300,2100" in download.value.path().read_text("utf-8")
        shoot(page, "chart")


def test_the_api_does_what_its_description_says():
    """Two checks are left out. A 422 may follow from the thread's state, and Starlette's `Allow` names one route."""
    if "TEST_SCHEMATHESIS" not in os.environ:
        pytest.skip("TEST_SCHEMATHESIS does not name that program")
    with command() as link:
        url, token = link.split("#token=")
        flags = ["-H", f"Authorization: Bearer {token}", "-n", "25", "--seed", "1"]
        flags += ["--exclude-checks", "positive_data_acceptance,allow_header_conformance"]
        arguments = [os.environ["TEST_SCHEMATHESIS"], "run", f"{url}openapi.json", *flags]
        done = subprocess.run(arguments, capture_output=True, text=True, timeout=200, check=False)
    assert done.returncode == 0, done.stdout
