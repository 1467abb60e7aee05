"""Help and usage errors come in the reader's language."""

import re

import pytest
import typer
from rich.cells import cell_len

from surefoot.cli.main import app

CHINESE = re.compile("[\u4e00-\u9fff]")
SENTENCE = re.compile("[a-z]{2,} [a-z]{2,} [a-z]{2,}")
ROOT_COMMAND = typer.main.get_command(app)


def paths(command, path=()):
    yield path
    for name, inner in getattr(command, "commands", {}).items():
        yield from paths(inner, (*path, name))


@pytest.mark.parametrize("name", ["", *ROOT_COMMAND.commands])
def test_each_commands_help_is_chinese_and_fits_the_terminal(cli, monkeypatch, name):
    monkeypatch.setenv("COLUMNS", "72")
    for path in paths(ROOT_COMMAND.commands[name], (name,)) if name else [()]:
        usage, *lines = cli(*path, "--help", "--lang", "zh").out.splitlines()

        assert usage.startswith("用法：surefoot")
        assert "选项：" in lines
        assert [line for line in lines if SENTENCE.search(line) and not CHINESE.search(line)] == []
        assert max(map(cell_len, lines)) <= 72


@pytest.mark.parametrize(
    "line",
    [
        "--lang zh docs search --help",
        "docs --lang zh search --help",
        "docs search --lang=ZH -h",
        "docs search --lang en --help --lang zh",
    ],
)
def test_the_language_may_stand_anywhere(cli, line):
    assert "显示最相关的段落" in cli(*line.split()).out


@pytest.mark.parametrize("setting", ["SUREFOOT_LANG", "LC_ALL"])
def test_help_follows_the_settings_unless_the_flag_is_given(cli, monkeypatch, setting):
    monkeypatch.setenv(setting, "zh_CN.UTF-8")

    assert "命令：" in cli("--help").out
    assert "Commands:" in cli("--help", "--lang", "en").out


def test_a_bad_language_setting_stops_a_command_but_not_its_help(cli, monkeypatch):
    monkeypatch.setenv("SUREFOOT_LANG", "fr")

    assert "Commands:" in cli("--help").out
    assert "must be en or zh" in cli.refuses("runs", "list")


def test_help_names_defaults_ranges_and_what_is_required(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "110")
    shown = cli("eval", "tasks", "--help", "--lang", "zh").out

    assert "（默认：4；范围 1 至 64）" in shown
    assert "（必填）" in shown


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("", "缺少命令"),
        ("dcs", "没有命令 'dcs'。你是想用 docs 吗？"),
        ("runs list --jsn", "没有选项 --jsn。你是想用 --json"),
        ("runs list --json=1", "--json 不接受取值"),
        ("runs list --user", "--user 后面需要一个值"),
        ("runs list a b", "多了这些参数：a b"),
        ("runs show", "缺少 'ID'"),
        ("docs index --top x", "'--top' 的值无效：必须是整数"),
        ("docs index --threshold x", "必须是数字"),
        ("learn x --workers 0", "范围 1 至 64"),
        ("distill x --extractor y", "只能是 offline, llm 之一"),
    ],
)
def test_a_usage_error_is_chinese(cli, line, problem):
    assert problem in cli("--lang", "zh", *line.split(), status=2).err
