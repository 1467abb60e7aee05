"""Loops, broken replies, limits and the four recoveries. `--scenario` chooses one."""

from typing import Any

from surefoot import ToolPolicy, TransientError, build_agent
from surefoot.teaching.labs import Lab
from surefoot.testing import call

GOOD, BROKEN = call("stock", item="pens"), call("stock", '{"item": "pens",,}')


def run(lab: Lab) -> None:
    report = SCENARIOS[lab.scenario](lab)
    if report["status"] == "stopped":
        lab.check(
            report["unfinished"] and report["next_step"] in report["answer"],
            "The stop lists what was done, what was not, and a next step.",
            "停止时列出了已完成、未完成的事项和下一步。",
        )


def ask(lab: Lab, *script: Any, outages: int = 0, **policy: Any) -> tuple[Any, int]:
    """Gives the report, and how often `stock` really ran."""
    attempts = []

    def stock(item: str) -> str:
        """Count an item in the warehouse."""
        attempts.append(item)
        if len(attempts) <= outages:
            raise TransientError(lab.pick("the warehouse does not answer", "仓库没有响应"))
        return "12"

    def last_count(item: str) -> str:
        """Get yesterday's count of an item. Use it only if stock is down."""
        return lab.pick("11 (yesterday)", "11（昨天的数）")

    tools = [stock, last_count] if "fallback" in policy else [stock]
    agent = build_agent(lab.model(*script), tools, policies={"stock": ToolPolicy(**policy)}, limits=lab.limits)
    return lab.ask(agent, "How many pens are in stock?", "笔还有多少库存？"), len(attempts)


def echo(messages: list[Any]) -> str:
    return str(messages[-1].text.splitlines()[0])


def repeat(lab: Lab) -> Any:
    lab.say("This model asks for the same call again and again.", "这个模型一遍又一遍地请求同一个调用。")
    report, attempts = ask(lab, *[GOOD] * 6)
    caught = (report["stop_reason"], report["metrics"]["turns"]) == ("repeated_action", 2)
    lab.check(caught, "The repeat was caught in turn 2.", "第 2 轮就发现了重复。", offline_only=True)
    lab.check(attempts == 1, "The tool ran once.", "工具只运行了一次。", offline_only=True)
    return report


def malformed(lab: Lab) -> Any:
    lab.say(
        "The first call's arguments are broken JSON. The error is returned to the model.",
        "第一次调用的参数是格式错误的 JSON，错误信息会退回给模型。",
    )
    report, _ = ask(lab, BROKEN, GOOD, echo)
    fixed = [made["outcome"] for made in report["calls"]] == ["rejected", "ok"] and not report["stop_reason"]
    lab.check(fixed, "One JSON error, then recovery.", "出现一次 JSON 错误，随后恢复。", offline_only=True)
    return report


def bad_json(lab: Lab) -> Any:
    lab.say("This model never writes valid JSON.", "这个模型始终写不出合法的 JSON。")
    report, attempts = ask(lab, *[BROKEN] * 6)
    stopped = (report["stop_reason"], report["metrics"]["turns"], attempts) == ("malformed_output", 2, 0)
    lab.check(
        stopped, "It stopped at the second, and no tool ran.", "第二次出错即停止，工具从未运行。", offline_only=True
    )
    return report


def docs(lab: Lab) -> Any:
    lab.say(
        "This takes 4 turns and 3 calls. Try --max-turns 1, or --max-calls 1.",
        "这个任务需要 4 轮、3 次调用。试试 --max-turns 1 或 --max-calls 1。",
    )
    limits = lab.limits
    report = lab.ask(
        build_agent(lab.model(), allow=["list_files", "read_file"], limits=limits), "Read setpu.md", "读取 setpu.zh.md"
    )
    if limits.max_turns < 4 or limits.max_calls < 3:
        lab.check(
            report["stop_reason"] in ("turn_limit", "tool_limit"),
            "A limit stopped the run.",
            "运行因达到限额而停止。",
            offline_only=True,
        )
    used = report["metrics"]
    lab.check(
        used["turns"] <= limits.max_turns and used["tool_calls"] <= limits.max_calls,
        "No limit was passed.",
        "没有超出任何限额。",
    )
    return report


def retry(lab: Lab) -> Any:
    lab.say(
        "RETRY: the tool fails twice, saying that nothing happened.", "重试：工具失败两次，并声明没有产生任何效果。"
    )
    report, attempts = ask(lab, GOOD, echo, outages=2)
    lab.check((report["path"].count("retry"), attempts) == (2, 3), "The third attempt worked.", "第三次尝试成功。")
    return report


def fallback(lab: Lab) -> Any:
    lab.say("FALLBACK: the tool stays down, but has a backup.", "降级：工具一直不可用，但它有备用工具。")
    report, _ = ask(lab, GOOD, echo, outages=99, fallback="last_count")
    lab.check(
        "fallback" in report["path"] and "11" in report["answer"], "The backup tool answered.", "备用工具给出了结果。"
    )
    return report


def skip(lab: Lab) -> Any:
    lab.say("SKIP: the tool stays down, and the run can do without it.", "跳过：工具一直不可用，但没有它也能继续。")
    report, _ = ask(lab, GOOD, lab.pick("I could not reach the warehouse.", "我没能连上仓库。"), outages=99)
    lab.check(
        "skip" in report["path"] and report["unfinished"],
        "The step was skipped, and the report says so.",
        "这一步被跳过，报告如实记录。",
    )
    return report


def abort(lab: Lab) -> Any:
    lab.say("ABORT: the tool stays down, and it is critical.", "中止：工具一直不可用，而它是关键工具。")
    report, _ = ask(lab, GOOD, outages=99, critical=True)
    lab.check(report["stop_reason"] == "critical_tool_failed", "The run was aborted.", "运行被中止。")
    return report


SCENARIOS = {
    each.__name__.replace("_", "-"): each for each in (repeat, malformed, bad_json, docs, retry, fallback, skip, abort)
}
