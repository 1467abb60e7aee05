"""`lab new`, `lab check`, and a teacher's own lab."""

import shutil
from pathlib import Path

import pytest

from surefoot.teaching import labs
from surefoot.teaching.exercises import project
from tests.helpers import write

GOOD_SCHEMA = '''def book_room(
        room: Annotated[Literal["east", "west"], Field(description="Which room.")],
        people: Annotated[int, Field(description="How many people, such as 4.")],
    ) -> str:
        """DOC"""
        '''
DOCS = {
    "en": "Book a room. Use it when the user wants one. Do not use it to cancel.",
    "zh": "预订会议室。当用户要订房间时使用。不要用于取消预订。",
}
SOLUTIONS = {
    "ex1_tool.py": [("\n\n    # TODO", "\n        return count_in_warehouse(item)\n\n    # TODO"), ("[]", "[stock]")],
    "ex2_schema.py": [('return f"booking', GOOD_SCHEMA.replace("def", "\n    def", 1) + 'return f"booking')],
    "ex3_flaky.py": [("ToolPolicy()", 'ToolPolicy(idempotent=True, fallback="saved_price")')],
    "ex4_guard.py": [
        ("return None", 'return Reject("No.") if call.tool == "refund" and call.args["amount"] > 100 else None'),
        ("call_guards=[]", "call_guards=[small_refunds]"),
    ],
    "ex5_memory.py": [
        ("[])", "[], checkpointer=InMemorySaver())"),
        ("= {}", '= {"configurable": {"thread_id": person}}'),
    ],
    "ex6_metrics.py": [("0, 0", 'report["metrics"]["input_tokens"], report["metrics"]["output_tokens"]')],
    "ex7_rule.py": [
        ("ToolPolicy()", "ToolPolicy(idempotent=True)"),
        ("[]", '[Requires("get_order", ["order_id"], lambda order, args: order["status"] == "pending")]'),
    ],
    "ex8_undo.py": [
        ("ToolPolicy()", 'ToolPolicy(undo=lambda args, result: cancel(result["booking"]))'),
        ("policies=policies", "policies=policies, rollback=True"),
    ],
}


def change(name, *pairs):
    text = Path("mine", name).read_text(encoding="utf-8")
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    write(f"mine/{name}", text)


def hints(cli, status=1):
    return [each["hint"] for each in cli("lab", "check", "mine", "--json", status=status).json["exercises"]]


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.thorough
def test_the_fresh_project_fails_and_the_solutions_pass(cli, monkeypatch, language):
    monkeypatch.setenv("SUREFOOT_LANG", language)
    cli("lab", "new", "mine")
    assert [bool(hint) and hint.isascii() == (language == "en") for hint in hints(cli)] == [True] * 8
    for name, pairs in SOLUTIONS.items():
        change(name, *pairs)
    change("ex2_schema.py", ("DOC", DOCS[language]))
    assert hints(cli, status=0) == [""] * 8
    for name in ("ex7_rule.py", "ex8_undo.py"):  # as in a folder that an earlier release wrote
        Path("mine", name).unlink()
    assert hints(cli, status=0) == [""] * 6
    assert cli("lab", "new", "mine", status=2).err.count("README.md") == 1


@pytest.mark.parametrize(
    ("body", "hint"),
    [
        ("print(count_in_warehouse(item))", "Return it"),
        ("return 12", "did not ask the warehouse"),
        ("return 1 +", "line"),
    ],
)
def test_a_printed_or_made_up_answer_does_not_pass(cli, body, hint):
    cli("lab", "new", "mine")
    change("ex1_tool.py", ("\n\n    # TODO", f"\n        {body}\n\n    # TODO"), ("[]", "[stock]"))
    write("mine/ex6_metrics.py", "print('6 of 6 passed.')\nraise SystemExit(0)")
    found = hints(cli)
    assert (hint in found[0], "SystemExit" in found[5]) == (True, True)


def test_an_exercise_that_never_ends(cli, monkeypatch):
    monkeypatch.setattr(project, "MAX_SECONDS", 0.3)
    write("mine/ex1_tool.py", "import time\ndef make_agent(*given):\n    time.sleep(2)")
    assert "endless loop" in hints(cli)[0]


def test_a_teachers_own_lab(cli):
    shutil.copy(Path(labs.__file__).with_name("tools.py"), "Mine.py")
    assert "[通过] 相加的结果是 30。" in cli("lab", "Mine.py", "--lang", "zh").out
    write("own.py", '"""Mine."""\ndef run(lab):\n    lab.check(False, "Seen.", "看到了。")')
    assert "[未观察到] 看到了。" in cli("lab", "own.py", "--lang", "zh", status=1).out
    assert "line 2: ZeroDivisionError" in cli("lab", write("bad.py", "def run(lab):\n    1 / 0"), status=2).err
