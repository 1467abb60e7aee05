"""The tool errors of one run, as patterns free of its ids, names and addresses, each with what was tried next."""

from collections.abc import Sequence

from surefoot.nodes.distill.particulars import as_pattern, choices
from surefoot.stores.experience.evidence import Fix, ToolError
from surefoot.stores.experience.scored import Call, ScoredRun
from surefoot.text.strings import one_line

MAX_PATTERN_CHARS = 200
NOT_THE_TOOLS = "Not run"  # so start the words of a guard or a person, which an exported run holds as results
LOOK_AHEAD = 20  # calls


def tool_errors(run: ScoredRun) -> list[ToolError]:
    """One for each tool and pattern: the attempt that fixed it, else the first."""
    calls, found = run["calls"], dict[tuple[str, str], ToolError]()
    for position, call in enumerate(calls):
        if call["error"] and not call["error"].startswith(NOT_THE_TOOLS):
            pattern = one_line(as_pattern(one_line(call["error"], 1000), run), MAX_PATTERN_CHARS)
            fix, fixed = _next_try(call, calls[position + 1 : position + LOOK_AHEAD])
            if (call["tool"], pattern) not in found or fixed > found[call["tool"], pattern]["mended"]:
                found[call["tool"], pattern] = ToolError(tool=call["tool"], pattern=pattern, mend=fix, mended=fixed)
    return list(found.values())


def _next_try(failed: Call, later: Sequence[Call]) -> tuple[Fix | None, bool]:
    """What was done before the tool's next call, and whether that call went well."""
    for position, call in enumerate(later):
        if call["tool"] != failed["tool"]:
            continue
        changed = {name: call["args"].get(name) for name in sorted({*call["args"], *failed["args"]})}
        changed = {name: value for name, value in changed.items() if value != failed["args"].get(name)}
        between = [other["tool"] for other in later[:position] if not other["error"]]
        if between:
            fix = Fix(how="first", what=between[-1])
        elif changed:
            named = (choice for name, value in changed.items() for choice in choices({name: value}) or [name])
            fix = Fix(how="change", what=", ".join(named))
        else:
            fix = Fix(how="again", what="")
        return fix, not call["error"]
    if (
        later
        and not later[0]["error"]
        and failed["args"]
        and [*later[0]["args"].values()] == [*failed["args"].values()]
    ):
        return Fix(how="instead", what=later[0]["tool"]), True
    return None, False
