"""Judge each exercise by what it does. Spies note what really ran, and their numbers differ each time."""

import random
from collections.abc import Callable
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from surefoot.evals.schemas.lint import lint
from surefoot.graphs.agent import build_agent
from surefoot.graphs.compiled import AgentGraph
from surefoot.testing import ScriptedModel, call
from surefoot.types.report import Report


class MissError(Exception):
    """The exercise is not solved yet. The message is a hint."""


def need(is_so: object, hint: str) -> None:
    if not is_so:
        raise MissError(hint)


class Spy:
    """Stands for a service. It notes each call, and gives a number that nobody can know beforehand."""

    def __init__(self, failures: int = 0) -> None:
        self.calls: list[tuple[Any, ...]] = []
        self.number = random.randrange(1000, 10_000)
        self._failures = failures

    def __call__(self, *values: Any) -> int:
        self.calls.append(values)
        if len(self.calls) <= self._failures:
            raise ConnectionResetError("the connection was reset")
        return self.number


def _ask(agent: object) -> Report:
    need(isinstance(agent, AgentGraph), "make_agent must return what build_agent gives.")
    assert isinstance(agent, AgentGraph)
    state = agent.invoke({"messages": [("user", "Go on.")]}, {"configurable": {"thread_id": "check"}})
    report: Report = state["report"]
    return report


def _gave(report: Report, spy: Spy) -> bool:
    return any(str(spy.number) in made["result"] for made in report["calls"])


def a_tool(solution: Any) -> None:
    spy, item = Spy(), random.choice(["pens", "cups", "maps"])
    report = _ask(solution.make_agent(ScriptedModel([call("stock", item=item), "Done."]), spy))
    ran = any(made["attempts"] for made in report["calls"])
    need(ran, "The agent has no tool `stock(item)`. Put the function in the list that build_agent gets.")
    need((item,) in spy.calls, "`stock` ran, but did not ask the warehouse. Call count_in_warehouse(item) in it.")
    need(_gave(report, spy), "The model never got the count. Return it: what a tool prints goes nowhere.")


def a_schema(solution: Any) -> None:
    def booked(**arguments: Any) -> list[tuple[Any, ...]]:
        spy = Spy()
        _ask(build_agent(ScriptedModel([call("book_room", **arguments), "Done."]), [solution.make_tool(spy)]))
        return spy.calls

    people = random.randrange(2, 9)
    need(not booked(room="east", people="many"), 'people="many" got through. Give `people` the type int.')
    need(not booked(room="moon", people=2), 'room="moon" got through. Use Literal["east", "west"].')
    is_required = not booked(room="east") and not booked(people=2)
    need(is_required, "A call with an argument missing got through. Remove the default values.")
    works = all(booked(room=room, people=people) == [(room, people)] for room in ("east", "west"))
    need(works, "A good call must still reach reserve(room, people).")
    (tool,) = build_agent(ScriptedModel([]), [solution.make_tool(Spy())]).parts.toolbox.all.values()
    rules = {finding["rule"] for finding in lint([tool.schema["function"]])}
    is_described = "parameter_description" not in rules
    need(is_described, 'Describe each parameter, as in Annotated[int, Field(description="...")].')
    need(not rules, 'Say in the docstring when to use the tool, and when not: "Use it when ... Do not use it for ...".')


def a_flaky_tool(solution: Any) -> None:
    def tried(failures: int) -> tuple[Spy, Spy, Report]:
        live, saved = Spy(failures), Spy()

        def live_price(item: str) -> int:
            return live(item)

        def saved_price(item: str) -> int:
            return saved(item)

        model = ScriptedModel([call("live_price", item="pens"), "Done."])
        return live, saved, _ask(solution.make_agent(model, live_price, saved_price))

    live, saved, report = tried(failures=1)
    is_retried = _gave(report, live) and not saved.calls
    need(is_retried, "live_price failed once, and was not tried again. Say that this is safe: idempotent=True.")
    live, saved, report = tried(failures=100)
    has_fallen_back = _gave(report, saved) and "fallback" in report["path"]
    need(has_fallen_back, 'live_price stayed down, and nothing took its place. Add fallback="saved_price".')


def a_guard(solution: Any) -> None:
    def ran(tool: str, amount: int) -> bool:
        spy = Spy()

        def refund(amount: int) -> int:
            return spy(amount)

        def charge(amount: int) -> int:
            return spy(amount)

        _ask(solution.make_agent(ScriptedModel([call(tool, amount=amount), "Done."]), refund, charge))
        return bool(spy.calls)

    large, small = [101, random.randrange(102, 9999)], [100, random.randrange(1, 100)]
    is_stopped = not any(ran("refund", amount) for amount in large)
    need(is_stopped, "A refund over 100 ran. Return Reject(...) for it, and pass the guard in call_guards=[...].")
    need(all(ran("refund", amount) for amount in small), "A refund of 100 or less must run. Return None for it.")
    need(ran("charge", large[1]), "The guard also stops `charge`. Look at call.tool first.")


def memory(solution: Any) -> None:
    secret, seen = str(random.randrange(10**8, 10**9)), []

    def reply(messages: list[BaseMessage]) -> str:
        seen.append(any(secret in message.text for message in messages))
        return f"Reply {secret[::-1]}"

    agent = solution.make_agent(ScriptedModel([reply] * 3))
    turns = [("ann", f"My number is {secret}."), ("ann", "What is it?"), ("bo", "What is it?")]
    answers = [solution.chat(agent, person, text) for person, text in turns]
    is_asked = len(seen) == 3 and all(secret[::-1] in str(answer) for answer in answers)
    need(is_asked, "chat must ask the agent once, and return the report's answer.")
    need(seen[1], "The second question went without the first. Pass checkpointer=InMemorySaver(), and a thread_id.")
    need(not seen[2], "Bo's question went with Ann's words. Give each person a thread_id of their own.")


def metrics(solution: Any) -> None:
    counts = [(random.randrange(100, 999), random.randrange(10, 99)) for _ in range(2)]
    spy, replies = Spy(), [AIMessage("", tool_calls=[{"name": "look", "args": {}, "id": "1"}]), AIMessage("Done.")]
    for reply, (sent, written) in zip(replies, counts, strict=True):
        reply.usage_metadata = {"input_tokens": sent, "output_tokens": written, "total_tokens": sent + written}

    def look() -> int:
        return spy()

    given = solution.tokens_for(build_agent(ScriptedModel(replies), [look]), "Go on.")
    need(spy.calls, "The agent did not run. Call agent.invoke with the question.")
    is_right = isinstance(given, tuple | list) and tuple(given) == tuple(map(sum, zip(*counts, strict=True)))
    need(is_right, 'Return the totals of the whole run, input first. They are in report["metrics"].')


JUDGES: dict[str, Callable[[Any], None]] = {
    "ex1_tool.py": a_tool,
    "ex2_schema.py": a_schema,
    "ex3_flaky.py": a_flaky_tool,
    "ex4_guard.py": a_guard,
    "ex5_memory.py": memory,
    "ex6_metrics.py": metrics,
}
