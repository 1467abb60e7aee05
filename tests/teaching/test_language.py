"""The language is chosen once."""

import re

import pytest

from surefoot import build_agent
from tests.helpers import ROOT
from tests.helpers import question as asking

CHINESE = re.compile("[\u4e00-\u9fff]")


def test_the_chinese_labs_print_chinese():
    page = (ROOT / "docs/labs.zh-CN.md").read_text(encoding="utf-8")
    printed = "".join(re.findall(r"<!-- made by.*?-->\n```text\n(.*?)^```$", page, re.DOTALL | re.MULTILINE))
    foreign = [line for line in printed.splitlines() if not CHINESE.search(line) and not line.startswith("$")]
    assert [line for line in foreign if re.search(r"[a-z]+ [a-z]+ [a-z]+", line)] == []


@pytest.mark.parametrize(
    ("flags", "settings", "is_chinese"),
    [
        ((), {"LC_ALL": "zh_CN.UTF-8"}, True),
        ((), {"LC_ALL": "", "LC_MESSAGES": "", "LANG": "zh_TW.UTF-8"}, True),
        ((), {"LC_ALL": "zh_CN.UTF-8", "SUREFOOT_LANG": "en"}, False),
        (("--lang", "en"), {"SUREFOOT_LANG": "zh"}, False),
        (("--lang", "ZH"), {}, True),
    ],
)
def test_the_flag_beats_the_setting_which_beats_the_locale(cli, monkeypatch, flags, settings, is_chinese):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    shown = [
        cli("ask", "1 + 1", *flags).err,
        cli("runs", "show", "none", *flags, status=2).err,
        cli("diagram", *flags).out,
    ]
    assert [bool(CHINESE.search(text)) for text in shown] == [is_chinese] * 3
    assert not CHINESE.search(str(cli("runs", "show", "last", "--json", *flags).json["step_records"]))


@pytest.mark.parametrize(
    ("question", "calls"),
    [
        ("北京今天天气怎么样？明天呢？", 1),
        ("北京明天天气怎么样", 0),
        ("北京气温加上海气温是多少", 0),
        ("100美元加50欧元是多少人民币", 0),
        ("美元对人民币的汇率是多少？", 0),
        ("Convert 100 USD to CNY with a 3% fee", 0),
        ("What is the weather in Paris in July?", 0),
        ("Is 3*7 a prime number?", 0),
    ],
)
def test_the_offline_rules_do_not_guess(cli, question, calls):
    report = cli("ask", question, "--json", "--no-save").json
    made = [each for each in report["calls"] if each["tool"] != "search_docs"]
    assert (len(made), report["citations"], "Ollama" in report["answer"]) == (calls, [], True)
    assert re.split("(?<=？)(?=.)", question)[-1] in report["answer"]


def test_a_skipped_file_is_explained_in_either_language_from_the_cache(cli, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/empty.txt").touch()
    (tmp_path / "notes/torn.md").write_text("Half a \ufffd letter.", encoding="utf-8")
    cli("docs", "index", "--docs", "notes")

    again = cli("docs", "index", "--docs", "notes", "--lang", "zh", "--json")

    assert again.json["index"] == "cache"
    assert again.json["skipped"] == {"empty.txt": "it is empty"}
    assert "已跳过 empty.txt：文件是空的。" in again.err
    assert "torn.md 只读取了一部分：有些字符无法读取" in again.err


def test_a_users_words_stay_as_they_are_though_surefoot_has_the_same(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        'def run(lab):\n    lab.say("Delete it.")\n    lab.check(True, "Fine.", "很好。")'
    )

    shown = cli("lab", "mine.py", "--lang", "zh").out

    assert "# Delete it." in shown
    assert "[通过] 很好。" in shown


def test_an_error_keeps_its_language_inside_another(cli, tmp_path):
    (tmp_path / "tools.py").write_text('from surefoot import ToolPolicy\nToolPolicy(serial="no")')

    shown = cli("schema", "lint", "tools.py", "--lang", "zh", status=2).err

    assert "无法导入 tools.py 第 2 行：InputError: serial 必须是 True 或 False" in shown


def test_a_finding_is_chinese_on_screen_and_english_in_json(cli, tmp_path):
    (tmp_path / "tools.json").write_text('[{"name": "look"}]')
    command = ("schema", "lint", "tools.json", "--lang", "zh")

    assert "缺少描述" in cli(*command).out
    assert cli(*command, "--json").json["findings"][0]["message"].startswith("It has no description.")


def test_the_offline_model_gives_a_built_in_tools_error_in_chinese_and_leaves_another_tools_alone():
    def calculator(expression: str) -> str:
        """Work out a sum."""
        raise ValueError("division by zero")

    built_in = build_agent().invoke(asking("1 除以 0 等于多少？"))["report"]
    own = build_agent(tools=[calculator]).invoke(asking("1 除以 0 等于多少？"))["report"]

    assert "除数不能为零" in built_in["answer"]
    assert own["answer"].endswith("：division by zero。")
