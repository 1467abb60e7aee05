"""The language is chosen once, and the catalogue lacks nothing."""

import ast
import re

import pytest

from surefoot.evals import trials
from surefoot.messages import phrases
from surefoot.messages.catalogue import WRITTEN_IN_ENGLISH, sections, translated
from surefoot.nodes.distill import sentences
from surefoot.stores.experience import markdown
from surefoot.teaching import course, diagrams, views
from tests.helpers import ROOT

CHINESE = re.compile("[\u4e00-\u9fff]")
PACKAGE = ROOT / "surefoot"


def arguments(pattern, **positions):
    """In these files, the argument at a position of each call of a function."""
    for path in PACKAGE.glob(pattern):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            name = isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2]
            if name in positions and len(node.args) > positions[name]:
                yield node.args[positions[name]]


def literals(pattern, **positions):
    return {node.value for node in arguments(pattern, **positions) if isinstance(node, ast.Constant)}


def matches(pattern, regex):
    return {found for path in PACKAGE.glob(pattern) for found in re.findall(regex, path.read_text(encoding="utf-8"))}


def test_no_text_is_missing():
    labels = {label for name in diagrams.BUILDERS for label in diagrams.graph_edges(name).values()}
    labels |= set(diagrams.graph_edges("agent", careful=True).values())
    in_pages = r"""(?:\bt\(|data-t=|data-label=)"(.+?)"[,)> ]"""
    wanted = {
        "reports": phrases._PHRASES.values(),
        "lessons": sentences._SENTENCES.values(),
        "experience": [*markdown._TEXTS.values(), *trials._REASONS.values()],
        "diagram": {*labels, *views.LEGEND.values()} - {""},
        "labs": {*course.LABS.values(), *literals("teaching/labs/*.py", say=0, pick=0, check=1, ask=1)} - {"ping"},
        "offline": literals("models/offline/*.py", say=0) - {"try_local"},
        "exercises": matches("teaching/exercises/templates/*", "«(.*?)»") | literals("teaching/exercises/*.py", need=1),
        "page": matches("teaching/*.js", in_pages),
        "chat": matches("ui/static/*.*", in_pages) - sections()["page"].keys(),
    }
    missing = {section: set(texts) - sections()[section].keys() for section, texts in wanted.items()}
    assert (all(wanted.values()), {section: texts for section, texts in missing.items() if texts}) == (True, {})


def test_each_reason_that_a_step_gives_is_translated():
    reasons = [
        *arguments("nodes/agent/*.py", go=1),
        *arguments("nodes/agent/careful/*.py", go=1),
        *arguments("nodes/rag/*.py", go=1),
    ]
    samples = [
        "".join(part.value if isinstance(part, ast.Constant) else "7" for part in getattr(node, "values", [node]))
        for node in reasons
        if isinstance(node, ast.Constant | ast.JoinedStr)
    ]
    worded = [text for text in samples if re.search("[a-z]", text)]
    assert (len(worded) > 25, [text for text in worded if not CHINESE.search(translated(text, "zh"))]) == (True, [])


def test_an_entry_has_only_the_values_of_its_english_and_is_still_in_use():
    paths = [path for folder in ("surefoot", "nodes", "stores") for path in (ROOT / folder).rglob("*.py")]
    texts = [
        node.value
        for path in paths
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    source, stale = "\n".join([*texts, "No such file or directory"]), []
    for name, section in sections().items():
        for english, chinese in section.items():
            assert set(re.findall(r"\{\w+", chinese)) <= set(re.findall(r"\{\w+", english)), english
            words = re.findall(r"[a-z]+ [a-z]+ [a-z]+", re.sub(r"\{\w+\}", "|", english))
            if name in WRITTEN_IN_ENGLISH and words and not any(each in source for each in words):
                stale.append(english)
    assert stale == []


@pytest.mark.parametrize("clause", ["a, b; c: ", ", ", ": "])
def test_a_line_of_many_clauses_is_shown_as_it_is(clause):
    """Trying each way to split such a line anew would never end."""
    line = clause * (990 // len(clause))
    assert (translated(line, "zh"), translated(f"Error: {line}", "zh")) == (line, f"错误：{line}")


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
