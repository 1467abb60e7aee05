"""Name a new family by what its requests say, and other families' do not."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import count

from surefoot.messages import say, shown
from surefoot.nodes.distill.grouping.likeness import Likeness, features_of
from surefoot.nodes.distill.requests import USUAL, as_written, most_typical, word_shares
from surefoot.stores.experience.evidence import Evidence
from surefoot.stores.experience.names import family_key, family_name
from surefoot.text.terms import is_cjk, terms

WORDS = 3
MAX_CHARS = 60


def name_for(runs: Sequence[Evidence], taken: Collection[str], likeness: Likeness) -> str:
    keys = set(map(family_key, taken))
    names = (family_name(name[:MAX_CHARS]) for name in _names(runs, likeness))
    return next(name for name in names if name and family_key(name) not in keys)


def _names(runs: Sequence[Evidence], likeness: Likeness) -> Iterator[str]:
    """The best first. That is its usual tool's name, if the requests say the same: it can hold nobody's name."""
    words, shares = _telling_words(runs, likeness), word_shares(runs)
    change = _usual([features_of(run)["changes"] for run in runs])
    tool = change or _usual([run["tools"][-1:] for run in runs])
    telling = terms(tool)[:1] if change else terms(tool)[-1:]  # a change's verb, or what a lookup finds
    if any(shares.get(term, 0) >= USUAL for term in telling):
        yield tool
    if len(terms(words)) > 1 or not tool:  # one word says too little
        yield words
    yield f"{words} ({tool})" if words and tool else tool
    stem = (words or tool or shown(say("lessons.tasks"), runs[0]["language"]))[: MAX_CHARS - 5]
    yield stem
    yield from (f"{stem} {number}" for number in count(2))


def _telling_words(runs: Sequence[Evidence], likeness: Likeness) -> str:
    """In the order in which people say them."""
    shares = word_shares(runs)
    requests = most_typical(runs, shares)
    usual = [word for word in shares if shares[word] >= USUAL]
    telling = sorted(usual, key=lambda word: (-(shares[word] ** 2) * likeness.weights["words", word], word))
    said = " ".join(requests[:20]).lower()
    written = as_written(telling, shares, requests)
    most = WORDS - 1 if is_cjk("".join(written)) else WORDS  # there each is a phrase
    return " ".join(sorted(written[:most], key=said.find))


def _usual(tools_by_run: Sequence[Sequence[str]]) -> str:
    """The tool that most of the runs have, in plain words. There may be none."""
    used = Counter(tool for tools in tools_by_run for tool in tools)
    tool = min(used, key=lambda tool: (-used[tool], tool), default="")
    return tool.replace("_", " ") if 2 * used[tool] >= len(tools_by_run) else ""
