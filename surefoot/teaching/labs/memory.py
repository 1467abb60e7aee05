"""A fact is written, expires and is deleted."""

from datetime import UTC, datetime, timedelta

from langgraph.store.memory import InMemoryStore

from surefoot import Facts, build_agent
from surefoot.teaching.labs import Lab


def run(lab: Lab) -> None:
    store = InMemoryStore()
    facts, agent = Facts(store), build_agent(lab.model(), tools=[], store=store, limits=lab.limits)
    fact = lab.pick("My locker is number 417", "我的储物柜是 417 号")
    question = lab.pick("Which is my locker?", "我的储物柜是几号？")

    lab.say(
        "Write a fact that lasts one day. `recall` puts it into the prompt.",
        "写入一条有效期一天的事实，`recall` 会把它放进提示词。",
    )
    facts.set("locker", fact, ttl_days=1)
    lab.check("417" in lab.ask(agent, question)["answer"], "The fact was read.", "读到了这条事实。")

    lab.say("Now pretend that it was written two days ago.", "现在假设它是两天前写入的。")
    Facts(store, clock=lambda: datetime.now(UTC) - timedelta(days=2)).set("locker", fact, ttl_days=1)
    lab.check(
        "417" not in lab.ask(agent, question)["answer"],
        "It has expired, and is no longer read.",
        "它已过期，不再被读取。",
    )
    lab.check(facts.list(expired=True), "Expiry only hides it: it is still stored.", "过期只是隐藏，记录仍然存在。")

    lab.say("Delete it.", "删除它。")
    facts.delete("locker")
    lab.check(not facts.list(expired=True), "It is deleted.", "它已被删除。")
    lab.check(
        not any(lab.home.iterdir()),
        "Nothing persists: this store lives in memory.",
        "没有留下任何东西：这个存储只在内存里。",
    )
