"""Find out whether a call picks one of several records that fit the user's words equally."""

import re

from surefoot.nodes.agent.careful.records import lists_in
from surefoot.nodes.agent.guards.view import RunView
from surefoot.origins.texts import Text
from surefoot.text.strings import one_line
from surefoot.text.terms import STOP_WORDS
from surefoot.types.calls import Call

_EACH_OF_THEM = re.compile(
    r"(?i)\b(?:all (?:my|our|his|her|their|the|of)|them all|every|each|both)\b|全部|所有|全都|每[一个]"
)


def rivals_of(call: Call, run: RunView) -> list[str]:
    """The records that fit the user's words at least as well as the one that a value of the call is taken from."""
    said = Text("\n".join(message.text for message in run.graph_state["messages"] if message.type == "human"))
    looked_up = [origin for origin in run.origins(call) if "tool" in origin and "sum" not in origin]
    results = [earlier for turn in run.turns for earlier in turn if earlier.outcome == "ok"]
    for origin in looked_up:
        value = str(origin["value"])
        holding = [earlier.result for earlier in results if Text(earlier.result).holds(value)]
        for records in lists_in(holding[-1]) if holding else ():
            rivals = _rivals(value, records, said, wants_each=bool(_EACH_OF_THEM.search(run.question)))
            if rivals:
                return [one_line(record, 120) for record in rivals]
    return []


def _rivals(value: str, records: list[str], said: Text, *, wants_each: bool) -> list[str]:
    """If the user means each record that fits, those that fit equally do not compete."""
    chosen = {record for record in records if Text(record).holds(value)}
    if not chosen:
        return []
    best = max(_fit(record, said) for record in chosen)
    least = best + 1 if wants_each else best
    return [record for record in records if record not in chosen and _fit(record, said) >= least]


def _fit(record: str, said: Text) -> int:
    """How many of the user's words it holds."""
    return len(Text(record).terms & said.terms - STOP_WORDS)
