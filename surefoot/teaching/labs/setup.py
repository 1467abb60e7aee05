"""Check the installation."""

from surefoot import build_agent
from surefoot.teaching.labs import Lab


def run(lab: Lab) -> None:
    lab.say("The smallest run: a question, no tool, and an answer.", "最小的一次运行：一个问题，没有工具，一个回答。")
    report = lab.ask(build_agent(lab.model(), tools=[], limits=lab.limits), "ping")
    lab.check(report["status"] == "completed", "The graph ran to its end.", "图从头运行到了结束。")
    lab.check(
        report["answer"] == "pong",
        "pong is a fixed reply: it proves the installation, not a connection.",
        "pong 是固定回复：它只证明安装正确，不代表连上了模型。",
        offline_only=True,
    )
