"""Check the numbers and names in the sentences that cite a passage."""

import re

from surefoot.nodes.agent.guards.citations import citations
from surefoot.nodes.agent.guards.view import RunView
from surefoot.origins.sources import Source
from surefoot.origins.texts import Text
from surefoot.origins.tracing import origins_of
from surefoot.text.terms import sentences
from surefoot.types.passages import without_marks

_NUMBER = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?", re.ASCII)
_NAME = re.compile(r"(?<=[a-z,;] )[A-Z][a-z]+|(?<=[^\x00-\x7f])[A-Z][A-Za-z]+")


def unsupported_fact(answer: str, run: RunView) -> tuple[str, str] | None:
    """The first one that is neither in its passages, nor in a result or the question, and the marks that it cites."""
    if run.agent.retriever is None or run.answer_format:
        return None
    others = [source for source in run.sources if source.tool != "search_docs" and source.kind != "answer"]
    for sentence in sentences(re.sub(r"([.。!！])\s*((?:\[\d+\])+)", r"\2\1", answer)):
        cited = [passage for passage in citations(sentence, run).values() if passage]
        if not cited:
            continue
        texts = [Text(f"{passage['source']} {passage['title']}\n{passage['text']}") for passage in cited]
        missing = _not_in([*(Source("tool", text) for text in texts), *others], without_marks(sentence))
        if missing:
            return missing, "".join(f"[{passage['n']}]" for passage in cited)
    return None


def _not_in(sources: list[Source], sentence: str) -> str | None:
    sentence = re.sub(r"^\W*\d+[.)] ", "", sentence)  # the number of a list's item
    for name in _NAME.findall(sentence):
        if not any(Text(name).terms <= source.text.terms for source in sources):
            return str(name)
    numbers = [number.strip(",") for number in _NUMBER.findall(sentence)]
    found = origins_of({"numbers": numbers}, {}, sources)
    return next((origin["value"] for origin in found if origin["origin"] == "nowhere"), None)
