"""Check the installation."""

from surefoot import build_agent
from surefoot.teaching.labs import Lab


def run(lab: Lab) -> None:
    lab.say("The smallest run: a question, no tool, and an answer.")
    report = lab.ask(build_agent(lab.model(), tools=[], limits=lab.limits), "ping")
    lab.check(report["status"] == "completed", "The graph ran to its end.")
    lab.check(
        report["answer"] == "pong",
        "pong is a fixed reply: it proves the installation, not a connection.",
        offline_only=True,
    )
