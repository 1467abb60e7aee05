"""The small moments of a day at the page, in real Chromium: slips, slow and cut connections, and a second tab."""

import threading
from contextlib import ExitStack
from typing import Literal

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langgraph.types import interrupt

from surefoot import Facts, ToolPolicy, build_agent, chat_model, open_store, open_threads
from surefoot.testing import ScriptedModel, call
from surefoot.ui import create_app
from tests.ui.browsing import ask, button, shoot
from tests.ui.serving import served
from tests.ui.test_service import TOKENS

pytestmark = pytest.mark.slow


@pytest.fixture
def visit(page):
    def opened(agent, token=None):
        app = create_app(agent)
        link = f"{stack.enter_context(served(app))}/#token={token or app.state.token}"
        page.goto(link)
        return link

    with ExitStack() as stack:
        yield opened


@pytest.fixture
def gate():
    gate = threading.Event()
    yield gate
    gate.set()


def held(gate, reply):
    return lambda _: gate.wait(30) and reply


def answered(page, text):
    page.wait_for_selector(f"article:has(.row):has-text('{text}')")


def test_code_and_paths_stay_as_they_are_written(page, visit):
    text = r"2**3 + 2**4 = 24, x**2 + y**2, __init__.py, C:\temp\*.txt, a_b_c, <b>R&D</b>"
    visit(build_agent(ScriptedModel([f"{text}\n\n- **one** *two*\n- `three`\n\n```\na < b\n```"]), []))
    ask(page, "Go.")
    answered(page, "three")
    assert page.inner_text(".answer > p") == text
    assert page.locator(".answer :is(strong, em, code)").all_inner_texts() == ["one", "two", "three", "a < b"]


def test_bold_text_and_links_in_chinese(page, visit):
    visit(build_agent(ScriptedModel(["增长**50%**以上，共**¥5**元，见https://example.com/y，谢谢"]), []))
    ask(page, "Go.")
    answered(page, "谢谢")
    assert page.locator(".answer :is(strong, a)").all_inner_texts() == ["50%", "¥5", "https://example.com/y"]


def test_a_double_click_sends_once_and_the_reader_keeps_their_place(page, visit, gate):
    long = "\n\n".join(f"Line {number}." for number in range(60))
    visit(build_agent(ScriptedModel([call("calculator", expression="1 + 1"), long, held(gate, "Later.")])))
    ask(page, "Write.")
    answered(page, "Line 59")
    page.fill("#question", "More.")
    page.dblclick("#send", delay=150)
    page.wait_for_selector("text=Working")
    page.click(".call summary")
    page.dblclick("text=Line 2.", position={"x": 10, "y": 10})
    place = page.evaluate("[log.scrollTop, String(getSelection())]")
    gate.set()
    answered(page, "Later.")
    assert page.evaluate("[log.scrollTop, String(getSelection())]") == place
    assert (place[1], page.locator(".call[open]").count(), page.locator("article").count()) == ("Line", 1, 2)


def test_stop_keeps_what_was_written(page, visit, gate, server):
    class Slow(BaseCallbackHandler):
        def on_llm_new_token(self, token, **kwargs):
            heard.append(token)
            if len(heard) == 40:
                gate.wait(30)

    heard = []
    server.play("A long tale. " * 100)
    visit(build_agent(chat_model("gpt-4o", base_url=server.url, callbacks=[Slow()]), []))
    ask(page, "Tell it.")
    page.wait_for_selector(".answer >> text=A long tale. A long")
    page.click("#stop")
    answered(page, "has not been checked")
    page.reload()
    answered(page, "A long tale.")
    assert "$0.0000 " not in page.inner_text("article .row") + " "
    shoot(page, "cut")


def test_an_edit_is_checked_in_its_card_and_a_second_tab_keeps_up(page, visit):
    def refund(amount: int, way: Literal["card", "cash"] = "card") -> str:
        made.append((amount, way))
        return "refunded"

    made = []
    model = ScriptedModel([call("refund", amount=5), "Refunded."])
    link = visit(build_agent(model, [refund], policies={"refund": ToolPolicy(needs_approval=True)}))
    ask(page, "Refund 5.")
    page.wait_for_selector("#threads >> text=Waits for you")
    other = page.context.new_page()
    other.goto(link)
    button(other, "Reject").wait_for()

    button(page, "Edit").click()
    for typo, words in [("4o", "cannot be read"), ("4.5", "integer")]:
        page.get_by_label("amount").fill(typo)
        button(page, "Run as edited").click()
        page.wait_for_selector(f".card .doubtful:has-text('{words}')")
    page.get_by_label("amount").fill("4")
    page.select_option(".card select", label="cash")
    button(page, "中文").click()
    shoot(page, "form-zh")
    button(page, "按修改后的参数执行").dblclick()
    other.wait_for_selector(".receipt:has-text('amount=4')")
    assert (made, button(other, "Reject").count()) == ([(4, "cash")], 0)


def test_a_tools_question_is_answered(page, visit):
    def choose() -> str:
        return f"chose {interrupt('Which size?')}"

    visit(build_agent(ScriptedModel([call("choose"), "Done."]), [choose]))
    ask(page, "Choose.")
    page.get_by_label("Your answer").fill("large")
    page.keyboard.press("Enter")
    answered(page, "chose large")
    assert page.locator("section.card").count() == 0


def test_drafts_last_and_a_slow_or_cut_connection_loses_nothing(page, visit, pay, gate):
    visit(build_agent(ScriptedModel([held(gate, call("pay", amount=5)), "Paid."]), [pay]))
    waiting = []
    page.route("**/agent", lambda route: waiting.append(route))
    with page.expect_request("**/agent"):
        ask(page, "Pay 5.")
    page.keyboard.type("And then")
    while not waiting:
        page.wait_for_timeout(20)
    waiting[0].fulfill(status=200, body="")  # as when a proxy ends the stream at once
    page.unroute("**/agent")
    page.wait_for_selector("#send:enabled")
    assert page.input_value("#question") == "And then"

    ask(page, "Pay 5.")
    page.wait_for_selector("#threads .mark:has-text('running')")
    page.fill("#question", "A draft")
    page.context.set_offline(True)
    page.wait_for_selector("text=cannot be reached")
    gate.set()
    page.context.set_offline(False)
    answered(page, "Paid.")
    page.wait_for_selector("#problem", state="hidden")
    button(page, "New conversation").click()
    assert page.input_value("#question") == ""
    page.click("#threads button")
    page.reload()
    answered(page, "Paid.")
    assert (page.input_value("#question"), pay.ran) == ("A draft", [5])


def test_attach_copy_edit_ask_again_rename_and_search(page, visit):
    visit(build_agent(checkpointer=open_threads()))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.wait_for_selector(".welcome")
    page.set_input_files("#file", {"name": "gym.md", "mimeType": "text/plain", "buffer": b"The gym opens at six."})
    script = "const d = new DataTransfer(); d.items.add(new File(['city,amount\\na,2\\nb,5'], 's.csv')); d"
    page.dispatch_event("main", "drop", {"dataTransfer": page.evaluate_handle(script)})
    page.evaluate("""async () => {
        const canvas = new OffscreenCanvas(80, 40), clipboardData = new DataTransfer();
        canvas.getContext("2d").fillRect(0, 0, 40, 40);
        clipboardData.items.add(new File([await canvas.convertToBlob()], "shot.png"));
        question.dispatchEvent(new ClipboardEvent("paste", {clipboardData}));
    }""")
    ask(page, "When does the gym open?")
    page.wait_for_selector(".source:has-text('[1] gym.md')")
    page.wait_for_selector("img.photo[src]").evaluate("picture => picture.decode()")
    shoot(page, "attached")
    button(page, "Copy").click()
    button(page, "Copied").wait_for()
    assert "six" in page.evaluate("navigator.clipboard.readText()")

    ask(page, "6 * 7")
    answered(page, "42")
    button(page, "Edit question").click()
    page.fill(".editing textarea", "What is the total amount?")
    button(page, "Ask this instead").click()
    answered(page, "query_tables")
    with page.expect_response("**/agent"):
        button(page, "Ask again").click()
    page.wait_for_selector("article:last-of-type .row")
    assert page.locator(".question").all_inner_texts() == ["When does the gym open?", "What is the total amount?"]

    page.get_by_label("Rename").click()
    page.get_by_label("Name", exact=True).fill("健身房")
    page.keyboard.press("Enter")
    page.wait_for_selector("#threads >> text=健身房")
    page.get_by_label("Search").fill("swimming")
    page.wait_for_selector("text=No conversation holds")
    page.get_by_label("Search").fill("TOTAL six")
    page.wait_for_selector("#threads >> text=健身房")


def test_slips_can_be_taken_back_and_a_score_is_shown_as_it_was_saved(page, visit):
    facts = Facts(open_store(), "default")
    for name in "ab":
        facts.set(name, f"Fact {name}.")
    visit(build_agent(checkpointer=open_threads(), store=open_store()))
    button(page, "Facts").click()
    page.get_by_label("Delete: a").dblclick()
    page.get_by_label("Delete: b").click()
    page.get_by_label("Take back: b").click()
    with page.expect_response("**/facts/a"):
        page.keyboard.press("Escape")
    assert [fact.id for fact in facts.list()] == ["b"]

    ask(page, "6 * 7")
    button(page, "Score this conversation").click()
    page.get_by_label("Score, from").fill("0.25")
    page.get_by_label("Kind of task").fill("  ")
    page.keyboard.press("Enter")
    page.wait_for_selector("dialog .doubtful:not(:empty)")
    page.get_by_label("Kind of task").fill("sums")
    page.keyboard.press("Enter")
    page.wait_for_selector("text=Saved.")
    page.keyboard.press("Escape")
    button(page, "Score this conversation").click()
    assert page.get_by_label("Score, from").input_value() == "0.25"
    page.keyboard.press("Escape")

    button(page, "Step through").click()
    page.wait_for_selector(".stepper")
    page.keyboard.press("End")
    page.focus("#next")
    last = page.inner_text("#count")
    page.keyboard.press("ArrowLeft")
    assert page.inner_text("#count") != last


def test_signing_in_and_out_on_a_phone(page, visit, monkeypatch):
    monkeypatch.setenv("SUREFOOT_TOKENS", ",".join(map(":".join, TOKENS.items())))
    page.set_viewport_size({"width": 360, "height": 720})
    link = visit(build_agent(), token="wrong")
    page.wait_for_selector("text=does not know this token")
    shoot(page, "sign-in")
    page.get_by_label("Token").fill(f"“{TOKENS['ann']}”")
    page.keyboard.press("Enter")
    page.wait_for_selector("text=curly quote")
    page.get_by_label("Token").fill(TOKENS["ann"])
    page.keyboard.press("Enter")
    ask(page, "6 * 7")
    answered(page, "42")
    assert page.is_visible("text=Offline rules")
    page.fill("#question", "Ann's secret")
    page.click("#menu")
    shoot(page, "drawer")
    page.keyboard.press("Escape")
    assert not page.is_visible("#side")

    page.goto(link.replace("wrong", TOKENS["bo"]))
    page.wait_for_selector(".welcome")
    page.click("#menu")
    assert (page.inner_text("#user"), page.input_value("#question"), "6 * 7" in page.content()) == ("bo", "", False)
    button(page, "Sign out").click()
    page.reload()
    assert page.get_by_label("Token").input_value() == ""


def test_a_user_finds_a_bad_run_and_opens_it(page, visit):
    visit(build_agent())
    for text in ("What is 1 / 0?", "What is 6 * 7?"):
        ask(page, text)
        answered(page, text)
    button(page, "Runs").click()
    page.wait_for_selector("text=2 of 2 run(s)")
    shoot(page, "runs")

    page.check("[name=failed]")
    page.wait_for_selector("text=1 of 1 run(s)")
    assert "calculator: error" in page.inner_text("#runs")
    page.fill("[name=since]", "2999-01-01")
    page.wait_for_selector("text=0 of 0 run(s)")
    page.fill("[name=since]", "")
    page.click("#runs >> text=Step through")
    page.wait_for_selector("dialog .stepper")
