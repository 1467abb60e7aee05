"""Gather, from the evidence of one family, each possible lesson with the runs for and against it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from surefoot.messages import Language, say, shown
from surefoot.nodes.distill.checks import advises_guessing, is_a_check
from surefoot.nodes.distill.habits import Habit, real_habits
from surefoot.nodes.distill.procedures import procedure_candidates
from surefoot.nodes.distill.requests import applies_when
from surefoot.nodes.distill.state import Candidate
from surefoot.nodes.distill.wording import Groups, Wording
from surefoot.stores.experience.evidence import Evidence, Fix, Section, ToolError, listed
from surefoot.stores.experience.scored import LISTS, grade
from surefoot.text.strings import language

MAX_CAPABILITIES = 8
_SECTIONS: tuple[Section, ...] = ("capabilities", "applies_when", "strategies", "mistakes", "exceptions")


def candidates(family: str, runs: Sequence[Evidence]) -> list[Candidate]:
    language = main_language([text for run in runs for name in LISTS for text in _listed(run, name)], runs)
    found = [*_from_lists(runs), *_from_errors(runs, language), *_from_habits(runs, language)]
    found += procedure_candidates(runs, language)
    have = {candidate["section"] for candidate in found}
    traced = [run for run in runs if run["tools"]]
    if "capabilities" not in have:
        for tool, _ in Counter(tool for run in traced for tool in run["tools"]).most_common(MAX_CAPABILITIES):
            found.append(_candidate("capabilities", f"`{tool}`", [run["id"] for run in traced if tool in run["tools"]]))
    if "applies_when" not in have:
        when = applies_when(runs, language) or shown(say("lessons.kind", what=family), language)
        found.append(_candidate("applies_when", when, [run["id"] for run in runs]))
    return found


def main_language(texts: Sequence[str], runs: Sequence[Evidence]) -> Language:
    """That of the lessons, or where the runs bring none, that of their questions."""
    votes = [*map(language, texts)] or [run["language"] for run in runs]
    return "zh" if 2 * votes.count("zh") > len(votes) else "en"


def _from_lists(runs: Sequence[Evidence]) -> Iterator[Candidate]:
    failed = {run["id"] for run in runs if grade(run["score"]) == "failure"}
    for name, section in zip(LISTS, _SECTIONS, strict=True):
        said = [(text, run["id"]) for run in runs for text in _listed(run, name)]
        if section != "mistakes":
            said = [(text, run_id) for text, run_id in said if not advises_guessing(text)]
        groups, shown, opposed = Groups(text for text, _ in said), defaultdict(set), defaultdict[str, set[str]](set)
        for text, run_id in said:
            shown[groups.leader[text]].add(run_id)
        if section == "strategies":
            for text, opposite in groups.opposed():
                opposed[text] |= shown[opposite] - failed
            for run in (run for run in runs if grade(run["score"]) != "success"):
                for mistake in _listed(run, "mistakes"):
                    opposed[groups.find(Wording.of(mistake)) or ""].add(run["id"])
        yield from (_candidate(section, text, ids, opposed[text]) for text, ids in shown.items())


def _from_errors(runs: Sequence[Evidence], language: Language) -> Iterator[Candidate]:
    by_pattern: dict[str, list[tuple[str, ToolError]]] = defaultdict(list)
    for run in runs:
        for error in run["errors"]:
            by_pattern[error["pattern"].casefold()].append((run["id"], error))
    for seen in by_pattern.values():
        pattern, tools = min(error["pattern"] for _, error in seen), ", ".join(sorted({e["tool"] for _, e in seen}))
        text = shown(say("lessons.error", tool=tools, pattern=pattern), language)
        mistake = _candidate("mistakes", text, [run for run, _ in seen])
        mistake["error"] = pattern
        if is_a_check(pattern):
            mistake["advice"] = shown(say("lessons.ask"), language)
        yield mistake

        tried: dict[tuple[str, str], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for run_id, error in seen:
            fix = error["mend"]
            if fix and _may_be_advised(fix, error):
                advice = shown(say(f"lessons.fix.{fix['how']}", what=fix["what"]), language)
                tried[error["tool"], advice][not error["mended"]].append(run_id)
        for (tool, advice), sides in tried.items():
            text = shown(say("lessons.if_it_fails", tool=tool, pattern=pattern, what=advice), language)
            yield {**_candidate("strategies", text, *sides), "error": pattern, "advice": advice}


def _may_be_advised(fix: Fix, error: ToolError) -> bool:
    """Where other values got past a check, the user had given them. A lesson must not suggest guessing."""
    if fix["how"] == "change":
        return not is_a_check(error["tool"], error["pattern"], fix["what"])
    return fix["how"] != "instead" or not is_a_check(error["pattern"])


def _from_habits(runs: Sequence[Evidence], language: Language) -> Iterator[Candidate]:
    """A habit that once looked real stays a candidate, so that its retirement can be reported."""
    contrasts: dict[Habit, list[int]] = defaultdict(list)
    for last in sorted({run["round"] for run in runs}):
        for habit in real_habits([run for run in runs if run["round"] <= last]):
            contrasts[habit].append(last)
    for habit, rounds in contrasts.items():
        text = shown(say(f"lessons.habit.{habit.kind}", tool=habit.tool, what=habit.detail), language)
        yield {**_candidate("strategies", text, [run["id"] for run in runs if habit.followed(run)]), "contrast": rounds}


def _listed(run: Evidence, name: str) -> list[str]:
    return list(dict.fromkeys(listed(run, name)))


def _candidate(section: Section, text: str, shown_by: Iterable[str], opposed_by: Iterable[str] = ()) -> Candidate:
    return {"section": section, "text": text, "shown_by": sorted(set(shown_by)), "opposed_by": sorted(set(opposed_by))}
