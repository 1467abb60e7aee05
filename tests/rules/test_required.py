"""`required=`: the steps without which a run does not complete."""

import pytest
from langchain.agents.structured_output import ToolStrategy
from langchain_core.tools import tool
from langgraph.types import Command
from pydantic import BaseModel

from surefoot import InputError, ToolPolicy, open_runs, replay, save_run
from surefoot.testing import call
from tests.helpers import ask, question, thread, write
from tests.rules.shop import Shop, made

SUMMARY, SHIP = call("write_summary", text="Shipped 7."), call("ship_order", order_id=7)
REQUIRED = ["write_summary"]


@pytest.fixture
def shop():
    return Shop()


@tool(return_direct=True)
def hand_in(text: str) -> str:
    """End the task."""
    return text


def test_a_run_that_takes_the_step_costs_nothing_more(shop):
    report = ask(shop.agent(SUMMARY, "Done.", required=REQUIRED), config=thread())

    assert report["status"] == "completed"
    assert "remind" not in report["path"]


@pytest.mark.parametrize("careful", [False, True])
def test_an_answer_that_comes_too_early_is_taken_back(shop, careful):
    agent = shop.agent(SHIP, "Too early.", SUMMARY, "Here you are.", required=REQUIRED, careful=careful)

    state = agent.invoke(question("Ship order 7, and write: Shipped 7."), thread())

    assert state["report"]["answer"] == "Here you are."
    assert "write_summary" in shop.model.requests[2][-1].text
    assert "Too early." not in [message.text for message in state["messages"]]


def test_the_model_is_told_a_bounded_number_of_times(shop, tmp_path):
    agent, runs = shop.agent(*["Done."] * 10, required=REQUIRED), open_runs(tmp_path)

    state = agent.invoke(question(), thread())

    assert state["report"]["stop_reason"] == "required_step_missing"
    assert "write_summary" in state["report"]["answer"]
    assert len(shop.model.requests) == 4
    replay(runs.get(save_run(agent, state, runs))).assert_same()


def test_a_model_that_ignores_the_reminder_is_offered_only_the_missing_tool(shop):
    offered = []

    def reply(messages):
        offered.append([each["function"]["name"] for each in shop.model.tools])
        return "Done."

    ask(shop.agent(*[reply] * 4, required=REQUIRED), config=thread())

    assert len(offered[0]) == 4
    assert offered[-1] == REQUIRED


def test_the_step_must_succeed_in_this_run(shop):
    agent = shop.agent(SUMMARY, "Done.", call("write_summary"), *["Done."] * 4, required=REQUIRED)
    ask(agent, config=thread())

    assert ask(agent, config=thread())["stop_reason"] == "required_step_missing"


def test_a_step_that_a_person_has_denied_is_not_pressed(shop):
    agent = shop.agent(
        SUMMARY, "I did not.", required=REQUIRED, policies={"write_summary": ToolPolicy(needs_approval=True)}
    )
    agent.invoke(question(), thread())

    report = agent.invoke(Command(resume=False), thread())["report"]

    assert report["stop_reason"] == "required_step_missing"
    assert len(shop.model.requests) == 2


def test_a_direct_tool_waits_for_the_others(shop):
    end = call("hand_in", text="All done.")
    options = {"tools": [*shop.tools, hand_in], "required": ["write_summary", "hand_in"]}

    report = ask(shop.agent(end, SUMMARY, end, **options), config=thread())
    assert made(report) == [("hand_in", "rejected"), ("write_summary", "ok"), ("hand_in", "ok")]
    assert report["answer"] == "All done."

    report = ask(shop.agent([SUMMARY, end], "Done.", **options), config=thread())
    assert made(report) == [("write_summary", "ok"), ("hand_in", "ok")]

    assert ask(shop.agent(*[end] * 10, **options), config=thread())["stop_reason"] == "required_step_missing"


def test_a_structured_answer_waits_too(shop):
    class Result(BaseModel):
        done: bool

    script = [call("Result", done=False), SUMMARY, call("Result", done=True)]
    state = shop.agent(*script, required=REQUIRED, response_format=ToolStrategy(Result)).invoke(question(), thread())

    assert state["structured_response"] == Result(done=True)


@pytest.mark.parametrize(
    "options", [{"required": ["summary"]}, {"required": [len]}, {"required": REQUIRED, "allow": ["get_order"]}]
)
def test_a_step_that_can_never_be_taken_is_an_error_when_the_agent_is_built(shop, options):
    with pytest.raises(InputError, match="required"):
        shop.agent(**options)


TOOLS = """
def close_ticket(number: int) -> str:
    return "closed"

TOOLS = [close_ticket]
"""


def test_a_flag_or_the_tools_file_declares_it(cli):
    plain, declared = write("plain.py", TOOLS), write("declared.py", TOOLS + 'REQUIRED = ["close_ticket"]')

    for flags in (["--tools", plain, "--require", "close_ticket"], ["--tools", declared]):
        done = cli("ask", "What is 1 + 1?", *flags, "--json", status=1)
        assert done.json["stop_reason"] == "required_step_missing"
    assert "each run must call close_ticket" in cli("diagram", "--tools", declared).out
