"""Propose rules from the procedures, each with its trial on the same runs. None is ever switched on."""

import json
from collections.abc import Iterable, Sequence

from surefoot.nodes.distill.procedures import only_reads, procedures
from surefoot.nodes.distill.state import ProposedRule
from surefoot.rules.recorded import Recording
from surefoot.rules.trial import rulebook_for, trial_on
from surefoot.stores.experience.evidence import Evidence
from surefoot.stores.experience.scored import ScoredRun, grade
from surefoot.text.strings import visible
from surefoot.types.calls import Call
from surefoot.types.policies import ToolPolicy
from surefoot.types.rules import Requires

USUAL = 0.8  # of the successful calls that follow a step, the share that must repeat a value for it to be `same`


def proposed_rules(families: Iterable[Sequence[Evidence]], runs: Sequence[ScoredRun]) -> list[ProposedRule]:
    """Each step of a procedure may be required before its goal."""
    ways = [procedure.tools for evidence in families for procedure in procedures(evidence)]
    pairs = sorted({(goal, step) for *steps, goal in ways for step in steps if not only_reads(goal)})
    recorded = [Recording(run, run["id"]) for run in runs]
    policies: dict[str, list[Requires]] = {}
    for goal, step in pairs:
        rules = policies.setdefault(goal, [])
        rules.append(Requires(step, same=_same_arguments(goal, step, recorded)))
    if not policies:
        return []

    book = rulebook_for(recorded, {goal: ToolPolicy(requires=rules) for goal, rules in policies.items()})
    listed = [(goal, rule) for goal, rules in policies.items() for rule in rules]
    return [
        ProposedRule(
            tool=goal,
            code=_code(rule),
            judged=tried["judged"],
            blocked_successful=tried["blocked_successful"],
            caught_failed=tried["caught_failed"],
        )
        for (goal, rule), tried in zip(listed, trial_on(recorded, book)["rules"], strict=True)
        if tried["judged"]
    ]


def as_code(rules: Sequence[ProposedRule], counts: Sequence[str]) -> str:
    """A `POLICIES` to paste into a tools file. `counts` become the comments, one for each rule."""
    lines = ["from surefoot import Requires, ToolPolicy", "", "POLICIES = {"]
    for tool in dict.fromkeys(rule["tool"] for rule in rules):
        lines.append(f"    {_quoted(tool)}: ToolPolicy(requires=[")
        own = [(rule, count) for rule, count in zip(rules, counts, strict=True) if rule["tool"] == tool]
        lines += [f"        {rule['code']},  # {count}" for rule, count in own]
        lines.append("    ]),")
    return "\n".join([*lines, "}"])


def _same_arguments(goal: str, step: str, recorded: Sequence[Recording]) -> list[str]:
    """Those whose value in the goal's call had usually been given to the step before."""
    repeated: list[set[str]] = []
    for recording in (each for each in recorded if grade(each.run["score"]) == "success"):
        steps: list[Call] = []
        for call in (call for call in recording.calls if call.outcome == "ok"):
            if call.tool == step:
                steps.append(call)
            elif call.tool == goal and steps:
                repeated.append(max((_shared(call, earlier) for earlier in steps), key=len))
    names = sorted(set().union(*repeated))
    return [name for name in names if sum(name in each for each in repeated) >= USUAL * len(repeated)]


def _shared(one: Call, other: Call) -> set[str]:
    return {name for name, value in one.args.items() if name in other.args and other.args[name] == value}


def _code(rule: Requires) -> str:
    same = f", same=[{', '.join(map(_quoted, rule.same))}]" if rule.same else ""
    return f"Requires({_quoted(rule.tool)}{same})"


def _quoted(name: str) -> str:
    """A name from a recording must stay a text when it is pasted."""
    return visible(json.dumps(name, ensure_ascii=False))
