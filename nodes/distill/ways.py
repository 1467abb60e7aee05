"""The way that one run took: its good calls, where their arguments came from, and the same as an example."""

import json
import re
from collections import Counter

from surefoot.nodes.distill.particulars import as_request
from surefoot.origins.sources import Source
from surefoot.origins.texts import Text
from surefoot.origins.tracing import origins_of
from surefoot.stores.experience.evidence import Step, Way
from surefoot.stores.experience.scored import Call, ScoredRun, opening_of
from surefoot.text.strings import one_line

MAX_STEPS = 40
MAX_RESULT_CHARS = 20_000  # in which values are looked for
MAX_REQUEST_CHARS = 200
USER = "the user"  # no tool can have this name, as it holds a space


def way_of(run: ScoredRun) -> Way:
    """Each tool stands once, where it first worked. No value is kept, only its origin."""
    said = [Source("user", Text(text)) for text in run["said"] or [run["question"]]]
    results: list[Source] = []
    steps: dict[str, Step] = {}
    for call in run["calls"]:
        if call["error"]:
            continue
        if call["tool"] not in steps and len(steps) < MAX_STEPS:
            origins = _origins(call, [*said[: call["heard"] or 1], *results])
            steps[call["tool"]] = Step(tool=call["tool"], origins=origins)
        echo = Text(json.dumps(call["args"], ensure_ascii=False))
        results.append(Source("tool", Text(call["result"][:MAX_RESULT_CHARS]), call["tool"], echo))
    return Way(request=scrubbed_request(run), steps=list(steps.values()))


def scrubbed_request(run: ScoredRun) -> str:
    return one_line(as_request(one_line(opening_of(run), 2 * MAX_REQUEST_CHARS), run), MAX_REQUEST_CHARS)


def _origins(call: Call, sources: list[Source]) -> dict[str, str]:
    """By argument: `USER`, the name of a tool, or "" if the model chose the value."""
    found = {}
    for name, value in call["args"].items():
        if not re.fullmatch(r"\w{1,60}", name) or value is None:
            continue
        leaves = [] if isinstance(value, bool) else origins_of({name: value}, {}, sources)
        tools = Counter(leaf["tool"] for leaf in leaves if "tool" in leaf)
        is_given = any(leaf["origin"] == "user" for leaf in leaves)
        found[name] = tools.most_common(1)[0][0] if tools else USER if is_given else ""
    return found
