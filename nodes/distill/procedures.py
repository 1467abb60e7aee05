"""What the successful runs of a family have in common: a procedure for each goal, and one worked example."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import mean
from typing import NamedTuple

from surefoot.messages import Language, joined, say, shown
from surefoot.nodes.distill.state import Candidate
from surefoot.nodes.distill.ways import USER
from surefoot.stores.experience.evidence import ENOUGH, Evidence, Step, tasks
from surefoot.stores.experience.scored import grade

MAX_PROCEDURES = 4
MAX_STEPS = 6
USUAL = 0.5  # of the tasks that reach a goal, the share that must take a step for it to be one of the procedure
# A recorded run does not say which tools have side effects, so their names must.
_READS = re.compile(
    r"(?i)get|find|search|list|check|read|look|fetch|query|show|calculat|think|can_|is_|run_|查|搜|获取"
)


class Procedure(NamedTuple):
    tools: list[str]
    runs: list[Evidence]  # the successful ones that follow it


def only_reads(tool: str) -> bool:
    return bool(_READS.match(tool))


def follows(run: Evidence, tools: Sequence[str]) -> bool:
    """Did the run call these tools in this order, whatever else it called?"""
    remaining = iter(run["tools"])
    return all(tool in remaining for tool in tools)


def procedures(runs: Sequence[Evidence]) -> list[Procedure]:
    """The best supported first. One that is only a part of another is left out, unless it stands alone often enough."""
    by_goal: dict[str, list[Evidence]] = defaultdict(list)
    for run in runs:
        if grade(run["score"]) == "success":
            for goal in [tool for tool in run["tools"] if not only_reads(tool)] or run["tools"][-1:]:
                by_goal[goal].append(run)
    found = [_way_to(goal, reaching) for goal, reaching in sorted(by_goal.items()) if tasks(reaching) >= ENOUGH]
    own = []
    for procedure in found:
        longer = [other.tools for other in found if set(procedure.tools) < set(other.tools)]
        if tasks(run for run in procedure.runs if not any(follows(run, tools) for tools in longer)) >= ENOUGH:
            own.append(procedure)
    own = [each for each in own if len(each.tools) > 1 or not only_reads(each.tools[0])] or own
    return sorted(own or found, key=lambda procedure: -tasks(procedure.runs))[:MAX_PROCEDURES]


def _way_to(goal: str, runs: list[Evidence]) -> Procedure:
    """The usual steps before the goal. The rarest are dropped until most of these runs follow what is left."""
    users: dict[str, list[Evidence]] = defaultdict(list)
    for run in runs:
        for tool in run["tools"][: run["tools"].index(goal)]:
            users[tool].append(run)
    enough = max(ENOUGH, USUAL * tasks(runs))
    usual = sorted((tool for tool in users if tasks(users[tool]) >= enough), key=lambda t: (-tasks(users[t]), t))
    for count in reversed(range(min(len(usual), MAX_STEPS - 1) + 1)):
        steps = sorted(usual[:count], key=lambda tool: mean(run["tools"].index(tool) for run in users[tool]))
        following = [run for run in runs if follows(run, [*steps, goal])]
        if tasks(following) >= max(ENOUGH, enough / 2):
            break
    return Procedure([*steps, goal], following)


def procedure_candidates(runs: Sequence[Evidence], language: Language) -> Iterator[Candidate]:
    """Failed runs often take the same steps, so only newer ones count against a procedure, when it is verified."""
    rounds = sorted({run["round"] for run in runs})
    found = procedures(runs)
    for position, procedure in enumerate(found):
        steps = _usual_steps(procedure)
        failed = [run for run in runs if grade(run["score"]) == "failure" and follows(run, procedure.tools)]
        shown_by = sorted(run["id"] for run in [*procedure.runs, *failed])
        text = _in_words(steps)
        if len(found) > 1:
            goal = procedure.tools[-1]
            text = (
                say("lessons.only_reading", steps=text)
                if only_reads(goal)
                else say("lessons.for_goal", tool=goal, steps=text)
            )
        text = shown(text, language)
        yield {"section": "procedures", "text": text, "shown_by": shown_by, "opposed_by": [], "contrast": rounds}
        example = _example(procedure, steps, language) if position == 0 else None
        if example:
            yield {"section": "example", "text": example, "shown_by": shown_by, "opposed_by": [], "contrast": rounds}


def _usual_steps(procedure: Procedure) -> list[Step]:
    """Each tool with the arguments that most runs gave it, and their most common origins."""
    ways = [run["way"] for run in procedure.runs if "way" in run]
    steps = []
    for tool in procedure.tools:
        seen = [step["origins"] for way in ways for step in way["steps"] if step["tool"] == tool]
        origins = {}
        for name in sorted({name for each in seen for name in each}):
            counts = Counter(sorted(each[name] for each in seen if name in each))
            origin, count = counts.most_common(1)[0]
            if counts.total() > len(seen) / 2:
                origins[name] = origin if count >= ENOUGH else ""
        steps.append(Step(tool=tool, origins=origins))
    return steps


def _in_words(steps: Sequence[Step]) -> str:
    numbers = {step["tool"]: number for number, step in enumerate(steps, 1)}
    parts = []
    for number, step in enumerate(steps, 1):
        by_origin: dict[str, list[str]] = defaultdict(list)
        for name, origin in step["origins"].items():
            if origin:
                by_origin[origin].append(name)
        sources = [
            say("lessons.from", names=", ".join(names), origin=_origin_in_words(origin, number, numbers))
            for origin, names in by_origin.items()
        ]
        if sources:
            what = joined(sources, say("lessons.and"))
            parts.append(say("lessons.step_with", number=number, tool=step["tool"], what=what))
        else:
            parts.append(say("lessons.step", number=number, tool=step["tool"]))
    return joined(parts, " ")


def _origin_in_words(origin: str, step: int, numbers: dict[str, int]) -> str:
    if origin == USER:
        return say("lessons.the_user")
    if numbers.get(origin, step) < step:
        return say("lessons.earlier_step", number=numbers[origin])
    return origin


def _example(procedure: Procedure, steps: Sequence[Step], language: Language) -> str | None:
    """The shortest request that went this way, and its calls. Every value in it is a placeholder."""
    runs = [run for run in procedure.runs if "way" in run]
    runs = [run for run in runs if run["language"] == language] or runs
    requests = sorted((run["way"]["request"] for run in runs), key=_awkwardness)
    if not requests:
        return None
    calls = []
    for position, step in enumerate(steps):
        arguments = ", ".join(f"{name}=<{name}>" for name in step["origins"])
        later = [
            name for other in steps[position + 1 :] for name, tool in other["origins"].items() if tool == step["tool"]
        ]
        gives = say("lessons.gives", what=", ".join(f"<{name}>" for name in dict.fromkeys(later))) if later else ""
        calls.append(f"`{step['tool']}({arguments})`{shown(gives, language)}")
    return shown(say("lessons.example", request=requests[0], calls=" → ".join(calls)), language)


def _awkwardness(request: str) -> tuple[bool, int, str]:
    """A request that is nothing but placeholders shows nothing."""
    return not re.search(r"\w", re.sub(r"<\w+>", "", request)), len(request), request
