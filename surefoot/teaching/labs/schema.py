"""A careless and a careful tool schema."""

import json

from surefoot.teaching.labs import Lab


def run(lab: Lab) -> None:
    lab.say("The schema is all that a model knows of a tool. Here is one currency converter, described in two ways.")
    compare = ("schema", "compare", "--lang", lab.lang)
    lab.command(*compare)
    careless, careful = json.loads(lab.execute([*compare, "--json"])[1])["experiments"][lab.lang]["schemas"].values()
    rules = {finding["rule"] for finding in careless["findings"]}
    lab.check(rules >= {"when_to_use", "number_type", "required", "enum"}, "The careless schema breaks all four rules.")
    lab.check(
        sum(careless["lets_through"].values()) == 6 and not any(careful["lets_through"].values()),
        "It lets through six bad calls that the careful one refuses.",
    )

    lab.say(
        "Now a model gets three questions under each schema. Only the first calls for the tool. Read its arguments."
    )
    status, _ = lab.command(*compare, *(lab.live_flags or ["--recorded"]))
    lab.check(status == 0, "The model decided under both schemas.")
