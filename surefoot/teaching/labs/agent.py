"""The agent finds its way past a missing file."""

from surefoot import build_agent
from surefoot.teaching.labs import Lab


def run(lab: Lab) -> None:
    lab.say(
        "A tool's error is an observation, not a crash. The model reads it, and chooses its next call.",
        "工具的错误只是一条观察结果，不会让程序崩溃。模型读到它，再决定下一步。",
    )
    agent = build_agent(lab.model(), allow=["list_files", "read_file"], limits=lab.limits)
    report = lab.ask(agent, "Read missing.md", "读取 setting.zh.md")

    calls = [(made["tool"], made["args"].get("path"), made["outcome"]) for made in report["calls"]]
    lab.check(
        ("read_file", lab.pick("missing.md", "setting.zh.md"), "error") in calls,
        "Reading missing.md failed.",
        "读取 setting.zh.md 失败。",
    )
    lab.check(("list_files", None, "ok") in calls, "The folder was listed.", "列出了文件夹。", offline_only=True)
    lab.check(
        ("read_file", lab.pick("setup.md", "setup.zh.md"), "ok") in calls,
        "setup.md was read.",
        "读取了 setup.zh.md。",
        offline_only=True,
    )
    lab.check(report["status"] == "completed", "The task is done.", "任务完成。")
