"""Score an answer as GAIA does, and say how sure a rate is."""

import math
import re
import string
import unicodedata
from collections.abc import Sequence
from typing import Any

from surefoot.errors import InputError
from surefoot.messages import say

MAX_REPEAT = 1000
ANSWER_INSTRUCTION = (
    "End your reply with one line: FINAL ANSWER: <a number without units, a few words, or a comma-separated list>."
)
_FINAL = re.compile(r"(?:FINAL ANSWER|最终答案)\W{0,3}[:：][\s*]*(.*)|<answer>(.*?)</answer>", re.IGNORECASE)
_WITH_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_Z = 1.96


def final_answer(reply: str) -> str:
    """The last marked answer, else the whole reply."""
    marked = ["".join(found) for found in _FINAL.findall(reply)]
    return re.sub(r"(?<=\S)\s*\[\d+\]\W*$", "", marked[-1]).strip(" *`") if marked else reply.strip()


def is_correct(answer: str, truth: str) -> bool:
    answer, truth = (unicodedata.normalize("NFKC", text) for text in (answer, truth))
    if _WITH_THOUSANDS.fullmatch(truth.strip()) and _same_item(answer, truth.replace(",", "")):
        return True  # GAIA's scorer takes "2,500" for a list of 2 and 500 only
    if _number(truth) is None and re.search("[,;]", truth):
        answers, truths = (re.split("[,;]", text) for text in (answer, truth))
        return len(answers) == len(truths) and all(map(_same_item, answers, truths))
    return _same_item(answer, truth) if _number(truth) is not None else _bare(answer) == _bare(truth)


def check_repeat(repeat: object) -> None:
    if type(repeat) is not int or not 1 <= repeat <= MAX_REPEAT:
        raise InputError(say("cases.bad_repeat", most=MAX_REPEAT))


def check_share(name: str, share: object) -> None:
    if isinstance(share, bool) or not isinstance(share, int | float) or not 0 <= share <= 1:
        raise InputError(say("cases.bad_share", name=name))


def pass_figures(counts: Sequence[tuple[int, int]], repeat: int) -> dict[str, Any]:
    """From how many repeats of each case have passed, and how many have a score. A rate of nothing is None.

    The repeats of one case go alike, so both intervals count cases, not repeats.
    """
    tried = [(passes, scored) for passes, scored in counts if scored]
    rate = sum(passes for passes, _ in tried) / sum(scored for _, scored in tried) if tried else None
    decided = [passes == repeat for passes, scored in tried if scored == repeat or passes < scored]
    return {
        "pass_rate": rate,
        "pass_interval": rate_interval((rate or 0) * len(tried), len(tried)),
        "pass_all": sum(decided) / len(decided) if decided else None,
        "pass_all_interval": rate_interval(sum(decided), len(decided)),
    }


def rate_interval(passed: float, total: int) -> list[float]:
    """Wilson's 95% interval."""
    centre = (passed + _Z**2 / 2) / (total + _Z**2)
    half = _Z * math.sqrt(passed * (total - passed) / max(total, 1) + _Z**2 / 4) / (total + _Z**2)
    return [round(max(centre - half, 0), 3), round(min(centre + half, 1), 3)]


def gain_interval(helped: int, harmed: int, total: int) -> list[float]:
    """Agresti and Min's 95% interval for the difference of two rates on the same tasks."""
    gain, changed, size = helped - harmed, helped + harmed + 1, total + 2
    half = _Z * math.sqrt(changed - gain**2 / size) / size
    return [round(max(gain / size - half, -1), 3), round(min(gain / size + half, 1), 3)]


def _same_item(answer: str, truth: str) -> bool:
    """In a list, punctuation counts."""
    if (number := _number(truth)) is not None:
        return _number(re.sub("[$%,]", "", answer)) == number
    return "".join(answer.lower().split()) == "".join(truth.lower().split())


def _number(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None


def _bare(text: str) -> str:
    kept = (char for char in text.lower() if char not in string.punctuation and unicodedata.category(char)[0] != "P")
    return "".join("".join(kept).split())
