"""The whole agent, in six scenes."""

from langgraph.checkpoint.memory import InMemorySaver

from surefoot import TransientError, build_agent
from surefoot.teaching.labs import Lab
from surefoot.testing import call


def run(lab: Lab) -> None:
    agent = build_agent(
        lab.model(), allow=["calculator", "get_weather"], limits=lab.limits, checkpointer=InMemorySaver()
    )

    lab.say("1. Plain chat.", "1. 普通对话。")
    lab.check(not lab.ask(agent, "Hello", "你好")["calls"], "No tool was needed.", "不需要工具。")

    lab.say("2. One tool.", "2. 一个工具。")
    report = lab.ask(agent, "What is (12 + 3) * 2?", "(12 + 3) * 2 等于多少？")
    lab.check("30" in [made["result"] for made in report["calls"]], "The calculator gave 30.", "计算器算出了 30。")

    lab.say("3. Memory over turns: the thread keeps the history.", "3. 多轮记忆：会话保存着历史。")
    lab.check(
        "60" in lab.ask(agent, "Double that", "再乘以 2")["answer"], "It knew the last result.", "它记得上一个结果。"
    )

    lab.say("4. Parallel tools: each call has its own `act`.", "4. 并行工具：每个调用都有自己的 `act`。")
    path = " ".join(lab.ask(agent, "What is the weather in Beijing and Shanghai?", "北京和上海的天气怎么样？")["path"])
    lab.check("act act" in path, "Two calls ran side by side.", "两个调用同时运行。", offline_only=True)

    lab.say("5. Recovery: this tool fails once.", "5. 故障恢复：这个工具会失败一次。")
    outages = [TransientError(lab.pick("the line is busy", "线路繁忙"))]

    def next_train() -> str:
        """Get the time of the next train."""
        if outages:
            raise outages.pop()
        return "09:15"

    model = lab.model(call("next_train"), lambda messages: messages[-1].text)
    report = lab.ask(
        build_agent(model, [next_train], limits=lab.limits), "When is the next train?", "下一班火车是几点？"
    )
    lab.check("retry" in report["path"] and "15" in report["answer"], "A retry fixed it.", "重试之后恢复了。")

    lab.say(
        "6. Token metrics. A script reports none, so they are estimated (~).",
        "6. token 统计。脚本不报告用量，所以是估算值（~）。",
    )
    calls = report["metrics"]["model_calls"]
    for made in calls:
        counts = lab.pick(
            "{input_tokens} in, {output_tokens} out", "{input_tokens} 个输入 token，{output_tokens} 个输出 token"
        ).format(**made)
        lab.show(f"  {made['model']}: {'~' * made['estimated']}{counts}")
    grew = len(calls) > 1 and calls[1]["input_tokens"] > calls[0]["input_tokens"]
    lab.check(grew, "Each turn sends the history again, so the input grows.", "每一轮都会重发历史，所以输入越来越长。")
