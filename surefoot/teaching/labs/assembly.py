"""The whole agent, in six scenes."""

from langgraph.checkpoint.memory import InMemorySaver

from surefoot import TransientError, build_agent
from surefoot.teaching.labs import Lab
from surefoot.testing import call


def run(lab: Lab) -> None:
    agent = build_agent(
        lab.model(), allow=["calculator", "get_weather"], limits=lab.limits, checkpointer=InMemorySaver()
    )

    lab.say("1. Plain chat.")
    lab.check(not lab.ask(agent, "Hello")["calls"], "No tool was needed.")

    lab.say("2. One tool.")
    report = lab.ask(agent, "What is (12 + 3) * 2?")
    lab.check("30" in [made["result"] for made in report["calls"]], "The calculator gave 30.")

    lab.say("3. Memory over turns: the thread keeps the history.")
    lab.check("60" in lab.ask(agent, "Double that")["answer"], "It knew the last result.")

    lab.say("4. Parallel tools: each call has its own `act`.")
    path = " ".join(lab.ask(agent, "What is the weather in Beijing and Shanghai?")["path"])
    lab.check("act act" in path, "Two calls ran side by side.", offline_only=True)

    lab.say("5. Recovery: this tool fails once.")
    outages = [TransientError(lab.pick("the line is busy"))]

    def next_train() -> str:
        """Get the time of the next train."""
        if outages:
            raise outages.pop()
        return "09:15"

    model = lab.model(call("next_train"), lambda messages: messages[-1].text)
    report = lab.ask(build_agent(model, [next_train], limits=lab.limits), "When is the next train?")
    lab.check("retry" in report["path"] and "15" in report["answer"], "A retry fixed it.")

    lab.say(
        "6. Token metrics. A script reports none, so they are estimated (~).",
    )
    calls = report["metrics"]["model_calls"]
    for made in calls:
        counts = lab.pick("{input_tokens} in, {output_tokens} out").format(**made)
        lab.show(f"  {made['model']}: {'~' * made['estimated']}{counts}")
    grew = len(calls) > 1 and calls[1]["input_tokens"] > calls[0]["input_tokens"]
    lab.check(grew, "Each turn sends the history again, so the input grows.")
