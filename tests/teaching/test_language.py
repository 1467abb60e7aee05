"""The language is chosen once."""

import re

import pytest

from tests.helpers import ROOT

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
