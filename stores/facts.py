"""What a user has confirmed about themselves, each fact until it expires."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta

from langgraph.store.base import BaseStore, GetOp, Item, PutOp

from surefoot.errors import InputError, readable
from surefoot.messages import say
from surefoot.stores.items import DEFAULT_USER, EVERYTHING, namespace
from surefoot.text.secrets import redact
from surefoot.text.strings import check_name, estimate_tokens, well_formed
from surefoot.text.terms import finder, query_terms

FORMAT = 1
DEFAULT_DAYS, MAX_DAYS = 30, 365
MAX_CHARS = 2000
MAX_FACTS = 10_000
PROMPT_TOKENS = 2500
_MARKUP_TOKENS = 6


@dataclass(frozen=True)
class Fact:
    id: str
    content: str
    updated_at: str
    expires_at: str


def check_fact(fact_id: str, content: str, ttl_days: int) -> None:
    check_name(say("stores.fact_id"), fact_id)
    if not 0 < len(content.strip()) <= MAX_CHARS:
        raise InputError(say("stores.fact_length", most=MAX_CHARS))
    if isinstance(ttl_days, bool) or not 1 <= ttl_days <= MAX_DAYS:
        raise InputError(say("stores.fact_days", most=MAX_DAYS, days=ttl_days))


class Facts:
    """The facts that are kept about one user. Expiry only hides a fact; `purge` removes it.

    Args:
        store: Any LangGraph store, such as the one from `open_store`.
        user: Whose facts.
        clock: Gives the time now.
    """

    def __init__(
        self, store: BaseStore, user: str = DEFAULT_USER, *, clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    ) -> None:
        self._store, self._namespace, self._clock = store, namespace(user, "facts"), clock

    def set(self, fact_id: str, content: str, ttl_days: int = DEFAULT_DAYS) -> Fact:
        """Keep a fact for `ttl_days`, in place of any with the same id."""
        check_fact(fact_id, content, ttl_days)
        if self._store.search(self._namespace, offset=MAX_FACTS - 1) and not self._store.get(self._namespace, fact_id):
            raise InputError(say("stores.too_many_facts", most=MAX_FACTS))
        now = self._clock()
        stamps = (moment.isoformat(timespec="seconds") for moment in (now, now + timedelta(days=ttl_days)))
        fact = Fact(fact_id, redact(well_formed(content.strip().replace("\0", " "))), *stamps)
        self._store.put(self._namespace, fact_id, {"format": FORMAT, **asdict(fact)}, index=False)
        return fact

    def delete(self, fact_id: str) -> bool:
        """Remove a fact. False if there was none."""
        found = self._store.get(self._namespace, check_name(say("stores.fact_id"), fact_id))
        self._store.delete(self._namespace, fact_id)
        return found is not None

    def purge(self) -> int:
        """Remove the expired facts, and say how many there were."""
        expired = self.list(expired=True)
        self._store.batch([PutOp(self._namespace, fact.id, None) for fact in expired])
        return len(expired)

    def get(self, ids: Iterable[str]) -> list[Fact]:
        """The facts with these ids, unless they have expired."""
        items = self._store.batch([GetOp(self._namespace, fact_id) for fact_id in ids])
        return self._facts([item for item in items if isinstance(item, Item)], expired=False)

    def for_prompt(self, question: str) -> list[Fact]:
        """All the live facts, or as many as fit: the most relevant first, and among equals the newest."""
        return self.chosen_for(question)[0]

    def chosen_for(self, question: str) -> tuple[list[Fact], bool]:
        """The facts of `for_prompt`, and whether others were left out."""
        facts = self.list()
        if sum(map(_tokens, facts)) <= PROMPT_TOKENS:
            return facts, False
        found_in = finder(query_terms(question[:MAX_CHARS]))
        shared = {fact.id: found_in(f"{fact.id} {fact.content}") for fact in facts}
        counts = Counter(term for found in shared.values() for term in found)
        scores = {
            name: sum(math.log(1 + len(facts) / counts[term]) for term in found) for name, found in shared.items()
        }
        chosen, room = [], PROMPT_TOKENS
        for fact in sorted(facts, key=lambda fact: (scores[fact.id], fact.updated_at), reverse=True):
            if _tokens(fact) <= room:
                chosen.append(fact)
                room -= _tokens(fact)
        return chosen, True

    def _facts(self, items: Iterable[Item], *, expired: bool) -> list[Fact]:
        values, now = (readable(item.value, FORMAT, say("stores.fact", name=item.key)) for item in items), self._clock()
        facts = (Fact(value["id"], value["content"], value["updated_at"], value["expires_at"]) for value in values)
        return [fact for fact in facts if (datetime.fromisoformat(fact.expires_at) <= now) == expired]

    def list(self, *, expired: bool = False) -> list[Fact]:
        """The live facts, or the expired ones, by id."""
        items = self._store.search(self._namespace, limit=EVERYTHING)
        return self._facts(sorted(items, key=lambda item: item.key), expired=expired)


def _tokens(fact: Fact) -> int:
    return estimate_tokens(fact.id + fact.content) + _MARKUP_TOKENS
