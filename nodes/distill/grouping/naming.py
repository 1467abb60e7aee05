"""Name a new family by what its requests say, and other families' do not."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import count

from surefoot.nodes.distill.grouping.likeness import Likeness, features_of
from surefoot.nodes.distill.requests import USUAL, as_written, most_typical, word_shares
from surefoot.stores.experience.evidence import Evidence
from surefoot.stores.experience.names import family_key, family_name
from surefoot.text.terms import terms

WORDS = 3
MAX_CHARS = 60


def name_for(runs: Sequence[Evidence], taken: Collection[str], likeness: Likeness) -> str:
    keys = set(map(family_key, taken))
    names = (family_name(name[:MAX_CHARS]) for name in _names(runs, likeness))
    return next(name for name in names if name and family_key(name) not in keys)


def _names(runs: Sequence[Evidence], likeness: Likeness) -> Iterator[str]:
    """The best first. The change that most of its runs make says most, if the requests use its verb too."""
    words, change = _telling_words(runs, likeness), _usual([features_of(run)["changes"] for run in runs])
    tool = change or _usual([run["tools"][-1:] for run in runs])
    if any(word_shares(runs).get(verb, 0) >= USUAL for verb in terms(change)[:1]):
        yield change
    yield words
    yield f"{words} ({tool})" if words and tool else tool
    stem = (words or tool or "tasks")[: MAX_CHARS - 5]
    yield from (f"{stem} {number}" for number in count(2))


def _telling_words(runs: Sequence[Evidence], likeness: Likeness) -> str:
    """In the order in which people say them."""
    shares = word_shares(runs)
    requests = most_typical(runs, shares)
    usual = [word for word in shares if shares[word] >= USUAL]
    telling = sorted(usual, key=lambda word: (-(shares[word] ** 2) * likeness.weights["words", word], word))
    said = " ".join(requests[:20]).lower()
    return " ".join(sorted(as_written(telling, shares, requests)[:WORDS], key=said.find))


def _usual(tools_by_run: Sequence[Sequence[str]]) -> str:
    """The tool that most of the runs have, in plain words. There may be none."""
    used = Counter(tool for tools in tools_by_run for tool in tools)
    tool = min(used, key=lambda tool: (-used[tool], tool), default="")
    return tool.replace("_", " ") if 2 * used[tool] >= len(tools_by_run) else ""
