"""Take one part of `careful` out: python -m benchmarks.real_model.ablations URL MODEL --cache FILE"""

import argparse
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from benchmarks.common import print_table
from benchmarks.real_model.__main__ import attempt
from benchmarks.real_model.kinds import KINDS
from benchmarks.real_model.proxy import Proxy
from surefoot.graphs import careful
from surefoot.nodes.agent.careful import focus, narrow, review, rules


def without_rules(*left_out):
    return patch.object(careful, "CAREFUL_RULES", [rule for rule in rules.CAREFUL_RULES if rule not in left_out])


VARIANTS = {
    "careful": nullcontext(),
    "without origins": without_rules(rules.no_invented_value),
    "without narrowed requests": patch.object(narrow, "_focus", lambda _: {}),
    "with failed calls left in": patch.object(focus, "_without_calls", lambda messages, _: list(messages)),
    "without the lookups before the question": patch.object(narrow, "_may_start_afresh", lambda _: False),
    "without second chances": patch.object(review, "CHECKS", []),
    "without the limits on help": without_rules(
        rules.no_further_change, rules.no_unwanted_change, rules.no_write_back, rules.the_person_chooses
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("model")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=4)
    arguments = parser.parse_args()
    proxy = Proxy(arguments.url, arguments.cache)
    tasks = [(kind, seed) for kind in KINDS for seed in range(arguments.seeds)]
    table = [["", f"solved of {len(tasks)}", "unwanted side effects", "tokens a task"]]
    for name, change in VARIANTS.items():
        with change:
            rows = [attempt("careful", kind, seed, proxy, arguments.model, False) for kind, seed in tasks]
        solved, unwanted, tokens = (sum(row[column] for row in rows) for column in ("solved", "unwanted", "tokens"))
        table.append([name, solved, unwanted, tokens // len(tasks)])
    print_table(table)


if __name__ == "__main__":
    main()
