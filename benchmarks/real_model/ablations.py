"""Take one part of `careful` out, or add an idea: python -m benchmarks.real_model.ablations URL MODEL --cache FILE"""

import argparse
import json
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from benchmarks.common import print_table
from benchmarks.real_model.__main__ import attempt
from benchmarks.real_model.kinds import TUNING
from benchmarks.real_model.proxy import Proxy
from surefoot.nodes.agent import guard
from surefoot.nodes.agent.guards import careful, origins, outcome
from surefoot.nodes.agent.prompt import asking, focus

REPLY_TO = Proxy.reply_to


def without_rules(*names):
    return patch.object(careful, "OUTCOME_RULES", [rule for rule in careful.OUTCOME_RULES if rule not in names])


def is_for_a_lookup(body: dict) -> bool:
    last = body["messages"][-1]["content"]
    return len(body.get("tools", ())) == 1 and ("A first try of" in last or "Before you give up" in last)


def required(proxy: Proxy, body: dict) -> tuple[int, dict]:
    return REPLY_TO(proxy, {**body, "tool_choice": "required"} if is_for_a_lookup(body) else body)


def constrained(proxy: Proxy, body: dict) -> tuple[int, dict]:
    """The server may write nothing but the lookup's arguments, which are then made a call."""
    if not is_for_a_lookup(body):
        return REPLY_TO(proxy, body)
    function = body["tools"][0]["function"]
    answer_format = {"type": "json_schema", "json_schema": {"name": "call", "schema": function["parameters"]}}
    status, reply = REPLY_TO(proxy, {**body, "response_format": answer_format})
    reply = json.loads(json.dumps(reply))
    message = reply["choices"][0]["message"]
    if not message.get("tool_calls"):
        made = {"id": "", "type": "function", "function": {"name": function["name"], "arguments": message["content"]}}
        message |= {"content": "", "tool_calls": [made]}
    return status, reply


VARIANTS = {
    "careful": nullcontext(),
    "without origins": patch.object(
        guard, "CALL_RULES", [rule for rule in guard.CALL_RULES if rule is not origins.no_invented_value]
    ),
    "without narrowed requests": patch.object(asking, "focus_of", lambda *_: {}),
    "with failed calls left in": patch.object(focus, "_without_calls", lambda messages, _: list(messages)),
    "without the chance after giving up": without_rules(outcome.tried_the_tools),
    "without the chances to finish the job": without_rules(outcome.claims_are_true),
    "with tool_choice for the lookup": patch.object(Proxy, "reply_to", required),
    "with constrained output for the lookup": patch.object(Proxy, "reply_to", constrained),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("model")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=4)
    arguments = parser.parse_args()
    proxy = Proxy(arguments.url, arguments.cache)
    tasks = [(kind, seed) for kind in TUNING for seed in range(arguments.seeds)]
    table = [["", f"solved of {len(tasks)}", "unwanted side effects", "tokens a task"]]
    for name, change in VARIANTS.items():
        with change:
            rows = [attempt("careful", kind, seed, proxy, arguments.model, False) for kind, seed in tasks]
        solved, unwanted, tokens = (sum(row[column] for row in rows) for column in ("solved", "unwanted", "tokens"))
        table.append([name, solved, unwanted, tokens // len(tasks)])
    print_table(table)


if __name__ == "__main__":
    main()
