"""The agent finds its way past a missing file."""

from surefoot import build_agent
from surefoot.teaching.labs import Lab


def run(lab: Lab) -> None:
    lab.say(
        "A tool's error is an observation, not a crash. The model reads it, and chooses its next call.",
    )
    agent = build_agent(lab.model(), allow=["list_files", "read_file"], limits=lab.limits)
    report = lab.ask(agent, "Read missing.md")

    calls = [(made["tool"], made["args"].get("path"), made["outcome"]) for made in report["calls"]]
    lab.check(("read_file", lab.pick("missing.md"), "error") in calls, "Reading missing.md failed.")
    lab.check(("list_files", None, "ok") in calls, "The folder was listed.", offline_only=True)
    lab.check(("read_file", lab.pick("setup.md"), "ok") in calls, "setup.md was read.", offline_only=True)
    lab.check(report["status"] == "completed", "The task is done.")
