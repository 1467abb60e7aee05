"""Declared rules: a lookup first, a check of its result, and a closing step."""

from typing import Any

from surefoot import Requires, ToolPolicy, build_agent
from surefoot.teaching.labs import Lab
from surefoot.testing import call


def run(lab: Lab) -> None:
    orders = {7: "pending", 8: "shipped"}

    def get_order(order_id: int) -> dict[str, str]:
        """Look up an order."""
        return {"status": orders[order_id]}

    def cancel_order(order_id: int) -> str:
        """Cancel an order."""
        orders[order_id] = "cancelled"
        return "cancelled"

    def write_summary(text: str) -> str:
        """Write down what was done."""
        return "written"

    message = lab.pick("Only a pending order can be cancelled.", "只有待发货的订单才能取消。")
    pending = Requires("get_order", ["order_id"], lambda order, args: order["status"] == "pending", message)
    policies = {"get_order": ToolPolicy(idempotent=True), "cancel_order": ToolPolicy(requires=[pending])}
    tools: list[Any] = [get_order, cancel_order, write_summary]

    lab.say(
        "A rule says that cancel_order requires get_order. This model forgets that, so `look_up` makes the lookup.",
        "规则规定 cancel_order 之前必须先执行 get_order。这个模型忘了，于是由 `look_up` 代为查询。",
    )
    model = lab.model(call("cancel_order", order_id=8), lab.pick("It has shipped already.", "它已经发货了。"))
    report = lab.ask(
        build_agent(model, tools, policies=policies, limits=lab.limits), "Cancel order 8.", "取消 8 号订单。"
    )
    lab.check(
        "look_up" in report["path"], "The lookup took no turn.", "这次查询没有占用模型的轮数。", offline_only=True
    )
    lab.check(orders[8] == "shipped", "The shipped order was not cancelled.", "已发货的订单没有被取消。")

    lab.say(
        "Now write_summary is required too. The model answers without it, so `remind` takes that answer back.",
        "现在还要求必须调用 write_summary。模型没有调用就作答，于是 `remind` 收回了这个回答。",
    )
    answer = lab.pick("Order 7 is cancelled.", "7 号订单已取消。")
    model = lab.model(call("cancel_order", order_id=7), answer, call("write_summary", text=answer), answer)
    agent = build_agent(model, tools, policies=policies, required=["write_summary"], limits=lab.limits)
    report = lab.ask(agent, "Cancel order 7.", "取消 7 号订单。")
    is_written = any(made["tool"] == "write_summary" for made in report["calls"])
    lab.check(orders[7] == "cancelled", "The pending order was cancelled.", "待发货的订单已取消。", offline_only=True)
    lab.check(
        is_written or report["status"] == "stopped",
        "The run did not complete without the summary.",
        "没有写总结，运行就不会完成。",
    )
