"""A model calls tools, and fixes a bad call."""

from surefoot import build_agent
from surefoot.teaching.labs import Lab
from surefoot.testing import call


def run(lab: Lab) -> None:
    lab.say(
        "A model only asks for a call; the graph runs it. This one first asks with an empty city.",
        "模型只是请求调用，真正执行的是图。这个模型第一次把城市留空了。",
    )
    model = lab.model(
        call("get_weather", city=""),
        call("get_weather", city=lab.pick("Beijing", "北京")),
        call("calculator", expression="22 + 8"),
        lambda messages: lab.pick("22 °C plus 8 is ", "22 °C 加 8 等于 ") + messages[-1].text,
    )
    agent = build_agent(model, allow=["get_weather", "calculator"], limits=lab.limits)
    report = lab.ask(agent, "Get Beijing's temperature, and add 8.", "查一下北京的气温，再加 8。")

    outcomes, results = [made["outcome"] for made in report["calls"]], [made["result"] for made in report["calls"]]
    lab.check(
        outcomes[:2] == ["error", "ok"],
        "The empty city was refused, and fixed.",
        "空城市被拒绝，随后得到改正。",
        offline_only=True,
    )
    lab.check(any('"temperature": 22' in result for result in results), "The weather is 22 °C.", "气温是 22 °C。")
    lab.check("30" in results, "The sum is 30.", "相加的结果是 30。")
    lab.check(report["metrics"]["turns"] == 4, "It took four turns.", "一共用了四轮。", offline_only=True)
