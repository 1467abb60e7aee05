"""A careless and a careful tool schema."""

import json

from surefoot.teaching.labs import Lab


def run(lab: Lab) -> None:
    lab.say(
        "The schema is all that a model knows of a tool. Here is one currency converter, described in two ways.",
        "模型对工具的全部了解都来自 schema。下面是同一个货币换算工具的两种写法。",
    )
    compare = ("schema", "compare", "--lang", lab.lang)
    lab.command(*compare)
    careless, careful = json.loads(lab.execute([*compare, "--json"])[1])["experiments"][lab.lang]["schemas"].values()
    rules = {finding["rule"] for finding in careless["findings"]}
    lab.check(
        rules >= {"when_to_use", "number_type", "required", "enum"},
        "The careless schema breaks all four rules.",
        "坏 schema 违反了全部四条规则。",
    )
    lab.check(
        sum(careless["lets_through"].values()) == 6 and not any(careful["lets_through"].values()),
        "It lets through six bad calls that the careful one refuses.",
        "它放行的六个错误调用，好 schema 全部拒绝。",
    )

    lab.say(
        "Now a model gets three questions under each schema. Only the first calls for the tool. Read its arguments.",
        "现在在两种 schema 下各问模型三个问题，其中只有第一个需要调用工具。请留意它给出的参数。",
    )
    status, _ = lab.command(*compare, *(lab.live_flags or ["--recorded"]))
    lab.check(status == 0, "The model decided under both schemas.", "模型在两种 schema 下都做出了决定。")

    lab.say(
        'With several tools, a model must choose. These three searches differ only in one sentence: "Use it when ...".',
        "工具不止一个时，模型必须做选择。下面三个搜索工具的两种写法只差一句话：“当……时使用”。",
    )
    status, _ = lab.command(*compare, "--choice", *(lab.live_flags or ["--recorded"]))
    lab.check(
        status == 0,
        "Each choice was scored against the tool that its question needs.",
        "每次选择都按问题所需的工具评了分。",
    )
