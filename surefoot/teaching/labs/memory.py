"""A fact is written, expires and is deleted."""

from datetime import UTC, datetime, timedelta

from langgraph.store.memory import InMemoryStore

from surefoot import Facts, build_agent
from surefoot.teaching.labs import Lab


def run(lab: Lab) -> None:
    store = InMemoryStore()
    facts, agent = Facts(store), build_agent(lab.model(), tools=[], store=store, limits=lab.limits)
    fact, question = lab.pick("My locker is number 417"), lab.pick("Which is my locker?")

    lab.say(
        "Write a fact that lasts one day. `recall` puts it into the prompt.",
    )
    facts.set("locker", fact, ttl_days=1)
    lab.check("417" in lab.ask(agent, question)["answer"], "The fact was read.")

    lab.say("Now pretend that it was written two days ago.")
    Facts(store, clock=lambda: datetime.now(UTC) - timedelta(days=2)).set("locker", fact, ttl_days=1)
    lab.check(
        "417" not in lab.ask(agent, question)["answer"],
        "It has expired, and is no longer read.",
    )
    lab.check(facts.list(expired=True), "Expiry only hides it: it is still stored.")

    lab.say("Delete it.")
    facts.delete("locker")
    lab.check(not facts.list(expired=True), "It is deleted.")
    lab.check(
        not any(lab.home.iterdir()),
        "Nothing persists: this store lives in memory.",
    )
