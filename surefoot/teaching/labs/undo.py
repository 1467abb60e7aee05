"""A booking fails half way, and is rolled back."""

from langgraph.checkpoint.memory import InMemorySaver

from surefoot import ToolPolicy, build_agent, undo
from surefoot.teaching.labs import Lab
from surefoot.testing import call


def run(lab: Lab) -> None:
    flights: list[str] = []

    def book_flight(city: str) -> str:
        """Book a flight to a city."""
        flights.append(city)
        return "booked"

    def book_hotel(city: str) -> str:
        """Book a hotel in a city."""
        raise ValueError(lab.pick("no room is free", "没有空房"))

    model = lab.model(
        call("book_flight", city="Rome"),
        call("book_hotel", city="Rome"),
        lab.pick("Your trip is booked.", "行程已订好。"),
        call("book_flight", city="Rome"),
        lab.pick("The flight is booked.", "机票已订好。"),
    )
    policies = {"book_flight": ToolPolicy(undo=lambda args, result: flights.remove(args["city"]))}
    tools = [book_flight, book_hotel]
    agent = build_agent(model, tools, policies=policies, rollback=True, checkpointer=InMemorySaver(), limits=lab.limits)

    lab.say(
        "The hotel fails after the flight was booked. With rollback=True, `undo` reverses the flight.",
        "机票订好之后，酒店预订失败了。设置了 rollback=True，`undo` 就会撤销机票。",
    )
    report = lab.ask(agent, "Book a flight to Rome, and a hotel there.", "订一张去 Rome 的机票，再订当地的酒店。")
    is_rolled_back = report["stop_reason"] == "rolled_back" and not flights
    lab.check(is_rolled_back, "No half of the trip is left.", "没有留下只订了一半的行程。", offline_only=True)

    lab.say(
        "The model has been told, so the flight can be booked afresh. Then a person undoes that run.",
        "模型已经知道机票被撤销了，所以可以重新预订。随后由人撤销这次运行。",
    )
    lab.ask(agent, "Then book only the flight.", "那就只订机票。")
    lab.check(flights == ["Rome"], "The flight is booked once.", "机票只订了一次。", offline_only=True)
    lab.show('>>> undo(agent, {"configurable": {"thread_id": "lab"}})')
    for effect in undo(agent, {"configurable": {"thread_id": "lab"}}):
        lab.show(f"{effect['tool']}: {effect['outcome']}")
    lab.check(not flights, "Nothing is booked.", "没有任何预订留下。", offline_only=True)
