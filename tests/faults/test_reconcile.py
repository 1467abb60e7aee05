"""`ToolPolicy(reconcile=)` asks the service about an unknown call, so that no person has to."""

import asyncio
import threading

import pytest
from langchain.agents.middleware import before_agent
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from surefoot import InputError, ToolPolicy, build_agent, open_runs, replay, save_run, unknown_calls
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, outcomes, question, thread

PAY = call("pay", amount=5)


class Killed(BaseException):
    pass


class Bank:
    """The first payment ends in `fault`, after it was booked or before."""

    def __init__(self, fault, is_booked):
        self.faults, self.is_booked, self.booked = [fault], is_booked, []

    def was_done(self, args, key):
        return key in self.booked

    def agent(self, *script, saver=InMemorySaver, options=None, **policy):
        def pay(amount: int, config: RunnableConfig) -> str:
            if self.is_booked or not self.faults:
                self.booked.append(config["configurable"]["idempotency_key"])
            if self.faults:
                raise self.faults.pop()
            return "paid"

        self.model = ScriptedModel(script)
        policies = {"pay": ToolPolicy(**{"reconcile": self.was_done, **policy})}
        return build_agent(self.model, [pay], policies=policies, checkpointer=saver and saver(), **options or {})


@pytest.mark.parametrize("saver", [None, InMemorySaver], ids=["no thread", "a thread"])
@pytest.mark.parametrize(("is_booked", "expected"), [(True, ["ok", "rejected"]), (False, ["error", "ok"])])
def test_after_an_error_the_model_may_try_again_only_if_nothing_was_paid(saver, is_booked, expected):
    bank = Bank(ConnectionResetError(), is_booked)
    agent = bank.agent(PAY, PAY, "Done.", saver=saver)
    state = agent.invoke(question(), thread())
    report = state["report"]
    assert outcomes(report) == expected
    assert len(bank.booked) == 1
    assert report["calls"][0]["settled"]["by"] == "reconcile"
    assert report["path"][3:7] == ["act", "observe", "reconcile", "observe"]
    assert report["unfinished"] == []
    replay(open_runs().get(save_run(agent, state))).assert_same()


@pytest.mark.parametrize("unsure", [lambda args, key: None, lambda args, key: 1 / 0, lambda args, key: "no"])
def test_a_service_that_cannot_tell_leaves_it_unknown(unsure):
    agent = Bank(TimeoutError(), True).agent(PAY, "Check.", reconcile=unsure)
    report = ask(agent, config=thread())
    assert outcomes(report) == ["unknown"]
    assert report["path"].count("reconcile") == 1
    assert len(unknown_calls(agent.checkpointer, "t")) == 1


def test_it_may_be_async():
    async def was_done(args, key):
        return args == {"amount": 5}

    agent = Bank(TimeoutError(), True).agent(PAY, "Done.", reconcile=was_done)
    assert outcomes(asyncio.run(agent.ainvoke(question(), thread()))["report"]) == ["ok"]


def test_a_resumed_crash_is_settled():
    agent = Bank(Killed(), True).agent(PAY, "Done.")
    with pytest.raises(Killed):
        ask(agent, config=thread())
    assert outcomes(agent.invoke(None, thread())["report"]) == ["ok"]
    assert unknown_calls(agent.checkpointer, "t") == []


@pytest.mark.parametrize(
    "options", [{}, {"careful": True}, {"middleware": [before_agent(lambda state, runtime: None)]}]
)
def test_a_new_question_after_a_crash_settles_it_and_tells_the_model(options):
    bank = Bank(Killed(), True)
    agent = bank.agent(PAY, "Hello.", options=options)
    with pytest.raises(Killed):
        ask(agent, "Pay 5.", thread())
    report = ask(agent, "Any news?", thread())
    assert report["path"][:2] == ["recall", "reconcile"]
    assert ("before_agent" in report["path"][2]) == ("middleware" in options)
    assert [effect["outcome"] for effect in report["earlier_effects"]] == ["ok"]
    assert any("it took effect" in message.text for message in bank.model.requests[-1])
    assert bank.model.requests[-1][-1].text == "Any news?"


def test_not_done_never_starts_a_call_that_needs_approval():
    bank = Bank(TimeoutError(), False)
    agent = bank.agent(PAY, PAY, needs_approval=True)
    ask(agent, config=thread())
    assert agent.invoke(Command(resume=True), thread())["report"]["status"] == "waiting"
    assert bank.booked == []


def test_not_yet_is_not_believed_while_the_tool_still_runs():
    release = threading.Event()

    def pay() -> str:
        return str(release.wait(20))

    policies = {"pay": ToolPolicy(timeout=0.05, reconcile=lambda args, key: False)}
    report = ask(build_agent(ScriptedModel([call("pay"), "Check."]), [pay], policies=policies))
    release.set()
    assert outcomes(report) == ["unknown"]


def test_only_an_agent_that_asks_for_it_has_the_node():
    assert "reconcile" not in build_agent().nodes
    with pytest.raises(InputError, match="reconcile"):
        ToolPolicy(reconcile=True)


def _rewound_to_the_start(agent):
    *_, start = (each for each in agent.get_state_history(thread()) if each.next == ("recall",))
    return agent.invoke(None, start.config)


def test_a_rewind_does_not_start_a_call_that_was_settled_as_not_done_and_then_made_up_for():
    bank, reworded = Bank(ConnectionResetError(), is_booked=False), call("pay", amount=6)
    agent = bank.agent(*[PAY, reworded, "Done."] * 2)
    ask(agent, config=thread())

    report = _rewound_to_the_start(agent)["report"]

    assert outcomes(report) == ["error", "ok"]
    assert len(bank.booked) == 1


def test_a_payment_that_a_rewound_run_never_met_again_is_told_with_the_next_question():
    bank = Bank(None, is_booked=True)
    bank.faults = []
    agent = bank.agent(PAY, "Paid.", "I will not pay.", "Hello.")
    ask(agent, config=thread())
    _rewound_to_the_start(agent)

    ask(agent, "Hi.", thread())

    assert "paid" in [message.text for message in bank.model.requests[-1]]
