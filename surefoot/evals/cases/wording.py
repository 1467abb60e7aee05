"""A result in words: for the terminal, and as JUnit XML for a CI server."""

import re
from collections.abc import Mapping
from typing import Any
from xml.etree import ElementTree

from surefoot.messages import Language, joined, restored, say, shown
from surefoot.text.secrets import redact
from surefoot.text.strings import one_line, printable, well_formed
from surefoot.types.report import brief


def failure_lines(case: Mapping[str, Any]) -> list[str]:
    """How a case failed: in its first failing repeat, and in each later one that failed in another way."""
    ways: dict[tuple[str, ...], Mapping[str, Any]] = {}
    for failure in case["failures"]:
        ways.setdefault(tuple(problem["check"] for problem in failure["problems"]), failure)
    lines: list[str] = []
    for failure in ways.values():
        step = failure["step"]
        why = brief(restored(step["why"], step["said"]), 160)
        lines.append(say("cases.first_wrong", turn=step["turn"], number=step["number"], node=step["node"], why=why))
        lines += [say("cases.problem", check=each["check"], text=_text_of(each)) for each in failure["problems"]]
        lines.append(say("cases.answer", text=one_line(failure["answer"], 200)))
        if failure["is_saved"]:
            lines.append(say("cases.open_run", run=failure["run_id"]))
    return lines


def _text_of(problem: Mapping[str, Any]) -> str:
    return brief(restored(problem["text"], problem["said"]), 400)


def junit(result: Mapping[str, Any], name: str, language: Language = "en") -> bytes:
    """One test for each case. It has an error where the provider failed, and otherwise a failure if a repeat did."""

    def text(said: object) -> str:
        """XML has no place for some characters, not even as references."""
        return re.sub("[\ufffe\uffff]", "\ufffd", printable(well_formed(redact(shown(said, language)))))

    suite = ElementTree.Element(
        "testsuite", name=text(name), tests=str(len(result["cases"])), time=str(result["seconds"])
    )
    for case in result["cases"]:
        test = ElementTree.SubElement(
            suite, "testcase", classname=text(name), name=text(case["id"]), time=str(case["seconds"])
        )
        if case["failures"]:
            first = _text_of(case["failures"][0]["problems"][0])
            message = say(
                "marks.about", subject=say("cases.passed", passes=case["passes"], scored=case["scored"]), text=first
            )
            ElementTree.SubElement(test, "failure", message=text(message)).text = text(
                joined(failure_lines(case), "\n")
            )
        elif case["unscored"]:
            message = say("evals.unscored_runs", count=case["unscored"], problem=result["problem"] or "")
            ElementTree.SubElement(test, "error", message=text(message))
    for kind in ("failure", "error"):
        suite.set(f"{kind}s", str(len(suite.findall(f"testcase/{kind}"))))
    suites = ElementTree.Element("testsuites", suite.attrib)
    suites.append(suite)
    ElementTree.indent(suites)
    return bytes(ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True))
