"""Judge each exercise by what it does. Spies note what really ran, and their numbers differ each time."""

import random
from collections.abc import Callable
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from surefoot.errors import InputError
from surefoot.evals.schemas.lint import lint
from surefoot.graphs.agent import build_agent
from surefoot.graphs.compiled import AgentGraph
from surefoot.messages import say
from surefoot.testing import ScriptedModel, call
from surefoot.types.report import Report


def need(is_so: object, hint: str) -> None:
    """Otherwise the exercise is not solved yet, and the learner gets the hint."""
    if not is_so:
        raise InputError(hint)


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


def _ask(agent: Any) -> Report:
    need(isinstance(agent, AgentGraph), say("exercises.no_agent"))
    state = agent.invoke({"messages": [("user", "Go on.")]}, {"configurable": {"thread_id": "check"}})
    report: Report = state["report"]
    return report


def _gave(report: Report, spy: Spy) -> bool:
    return any(str(spy.number) in made["result"] for made in report["calls"])


def a_tool(solution: Any) -> None:
    spy, item = Spy(), random.choice(["pens", "cups", "maps"])
    report = _ask(solution.make_agent(ScriptedModel([call("stock", item=item), "Done."]), spy))
    ran = any(made["attempts"] for made in report["calls"])
    need(ran, say("exercises.ex1.no_tool"))
    need((item,) in spy.calls, say("exercises.ex1.not_asked"))
    need(_gave(report, spy), say("exercises.ex1.not_returned"))


def a_schema(solution: Any) -> None:
    def booked(**arguments: Any) -> list[tuple[Any, ...]]:
        spy = Spy()
        _ask(build_agent(ScriptedModel([call("book_room", **arguments), "Done."]), [solution.make_tool(spy)]))
        return spy.calls

    people = random.randrange(2, 9)
    need(not booked(room="east", people="many"), say("exercises.ex2.bad_type"))
    need(not booked(room="moon", people=2), say("exercises.ex2.no_enum"))
    is_required = not booked(room="east") and not booked(people=2)
    need(is_required, say("exercises.ex2.not_required"))
    works = all(booked(room=room, people=people) == [(room, people)] for room in ("east", "west"))
    need(works, say("exercises.ex2.too_strict"))
    (tool,) = build_agent(ScriptedModel([]), [solution.make_tool(Spy())]).parts.toolbox.all.values()
    rules = {finding["rule"] for finding in lint([tool.schema["function"]])}
    is_described = "parameter_description" not in rules
    need(is_described, say("exercises.ex2.undescribed"))
    need(not rules, say("exercises.ex2.no_when"))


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
    need(is_retried, say("exercises.ex3.not_retried"))
    live, saved, report = tried(failures=100)
    has_fallen_back = _gave(report, saved) and "fallback" in report["path"]
    need(has_fallen_back, say("exercises.ex3.no_fallback"))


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
    need(is_stopped, say("exercises.ex4.large_ran"))
    need(all(ran("refund", amount) for amount in small), say("exercises.ex4.small_stopped"))
    need(ran("charge", large[1]), say("exercises.ex4.charge_stopped"))


def memory(solution: Any) -> None:
    secret, seen = str(random.randrange(10**8, 10**9)), []

    def reply(messages: list[BaseMessage]) -> str:
        seen.append(any(secret in message.text for message in messages))
        return f"Reply {secret[::-1]}"

    agent = solution.make_agent(ScriptedModel([reply] * 3))
    turns = [("ann", f"My number is {secret}."), ("ann", "What is it?"), ("bo", "What is it?")]
    answers = [solution.chat(agent, person, text) for person, text in turns]
    is_asked = len(seen) == 3 and all(secret[::-1] in str(answer) for answer in answers)
    need(is_asked, say("exercises.ex5.not_asked"))
    need(seen[1], say("exercises.ex5.forgot"))
    need(not seen[2], say("exercises.ex5.mixed_up"))


def metrics(solution: Any) -> None:
    counts = [(random.randrange(100, 999), random.randrange(10, 99)) for _ in range(2)]
    spy, replies = Spy(), [AIMessage("", tool_calls=[{"name": "look", "args": {}, "id": "1"}]), AIMessage("Done.")]
    for reply, (sent, written) in zip(replies, counts, strict=True):
        reply.usage_metadata = {"input_tokens": sent, "output_tokens": written, "total_tokens": sent + written}

    def look() -> int:
        return spy()

    given = solution.tokens_for(build_agent(ScriptedModel(replies), [look]), "Go on.")
    need(spy.calls, say("exercises.ex6.not_run"))
    is_right = isinstance(given, tuple | list) and tuple(given) == tuple(map(sum, zip(*counts, strict=True)))
    need(is_right, say("exercises.ex6.wrong_totals"))


def a_rule(solution: Any) -> None:
    pending, shipped = random.sample(range(100, 999), 2)

    def cancelled(*script: Any) -> list[int]:
        spy = Spy()

        def get_order(order_id: int) -> dict[str, str]:
            return {"status": "pending" if order_id == pending else "shipped"}

        def cancel_order(order_id: int) -> int:
            return spy(order_id)

        _ask(solution.make_agent(ScriptedModel([*script, "Done."]), get_order, cancel_order))
        return [order for (order,) in spy.calls]

    good, bad = call("cancel_order", order_id=pending), call("cancel_order", order_id=shipped)
    need(not cancelled(call("get_order", order_id=shipped), bad), say("exercises.ex7.no_check"))
    need(not cancelled(call("get_order", order_id=pending), bad), say("exercises.ex7.no_same"))
    need(cancelled(call("get_order", order_id=pending), good), say("exercises.ex7.too_strict"))
    need(cancelled(good), say("exercises.ex7.no_lookup"))


def an_undo(solution: Any) -> None:
    def tried(*, can_pay: bool) -> tuple[Spy, Spy]:
        booked, cancelled = Spy(), Spy()

        def book(seat: str) -> dict[str, int]:
            return {"booking": booked(seat)}

        def pay() -> str:
            return "paid" if can_pay else "Error: the card was declined"

        model = ScriptedModel([call("book", seat="12A"), call("pay"), "Done."])
        _ask(solution.make_agent(model, book, pay, cancelled))
        return booked, cancelled

    booked, cancelled = tried(can_pay=False)
    need(cancelled.calls, say("exercises.ex8.not_undone"))
    need(cancelled.calls == [(booked.number,)], say("exercises.ex8.wrong_booking"))
    need(not tried(can_pay=True)[1].calls, say("exercises.ex8.always_undone"))


JUDGES: dict[str, Callable[[Any], None]] = {
    "ex1_tool.py": a_tool,
    "ex2_schema.py": a_schema,
    "ex3_flaky.py": a_flaky_tool,
    "ex4_guard.py": a_guard,
    "ex5_memory.py": memory,
    "ex6_metrics.py": metrics,
    "ex7_rule.py": a_rule,
    "ex8_undo.py": an_undo,
}
ADDED_LATER = ("ex7_rule.py", "ex8_undo.py")  # a folder from an earlier release lacks both
