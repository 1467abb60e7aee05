"""The names that a user has given to threads."""

from langgraph.store.base import BaseStore

from surefoot.errors import readable
from surefoot.stores.items import EVERYTHING, namespace
from surefoot.text.strings import one_line, well_formed

FORMAT = 1
KIND = "thread-titles"
MAX_CHARS = 200


def rename(store: BaseStore, user: str, thread_id: str, title: str) -> None:
    """With an empty title, it goes by its first question again."""
    if title.strip():
        stored = {"format": FORMAT, "title": one_line(well_formed(title), MAX_CHARS)}
        store.put(namespace(user, KIND), thread_id, stored, index=False)
    else:
        store.delete(namespace(user, KIND), thread_id)


def all_of(store: BaseStore, user: str) -> dict[str, str]:
    items = store.search(namespace(user, KIND), limit=EVERYTHING)
    return {item.key: readable(item.value, FORMAT, item.key)["title"] for item in items}
