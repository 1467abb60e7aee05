"""Score a whole conversation, and export it as one run."""

from typing import Any

from langgraph.store.base import BaseStore

from surefoot.errors import InputError, readable
from surefoot.messages import say
from surefoot.nodes.agent.state import position_of
from surefoot.runs import storage
from surefoot.stores.experience.names import is_of_family
from surefoot.stores.experience.scored import question_key
from surefoot.stores.items import EVERYTHING, namespace
from surefoot.stores.opening import open_store
from surefoot.stores.runs import check_score, checked_family, openai_messages

FORMAT = 1
KIND = "thread-scores"


def score_thread(thread_id: str, score: float, family: str | None, task: str | None, user: str) -> dict[str, Any]:
    check_score(score)
    last = storage.read_thread(thread_id)["messages"][-1].id
    return keep_score(open_store(name="runs"), user, thread_id, last, score, family, task)


def keep_score(
    store: BaseStore, user: str, thread_id: str, last: str, score: float, family: str | None, task: str | None = None
) -> dict[str, Any]:
    """Only the score is stored, with the message that it reaches to. So deleting the thread leaves no copy of it."""
    family = checked_family(family)
    about = {"thread_id": thread_id, "score": score, "task_family": family}
    stored = {"format": FORMAT, **about, "task_id": task, "last": last}
    store.put(namespace(user, KIND), thread_id, stored, index=False)
    return about


def score_of(store: BaseStore, user: str, thread_id: str) -> dict[str, Any] | None:
    item = store.get(namespace(user, KIND), thread_id)
    return {"score": item.value["score"], "family": item.value["task_family"]} if item else None


def scored_threads(user: str, family: str | None = None) -> list[dict[str, Any]]:
    """Each as `distill` reads a run. One that has been deleted since is left out."""
    items = storage.existing_store("runs").search(namespace(user, KIND), limit=EVERYTHING)
    items.sort(key=lambda item: item.key)
    scores = [readable(item.value, FORMAT, say("session.score_of", thread=item.key)) for item in items]
    records = [_as_one_run(score) for score in scores if is_of_family(score, family)]
    return [record for record in records if record]


def _as_one_run(score: dict[str, Any]) -> dict[str, Any] | None:
    try:
        storage.threads_holding(score["thread_id"])
    except InputError:
        return None
    messages = storage.read_thread(score["thread_id"])["messages"]
    last = position_of(messages, score["last"])
    if last is None:
        return None
    said = [str(message.text) for message in messages[: last + 1] if message.type == "human"]
    return {
        "id": f"thread-{score['thread_id']}",
        "thread_id": score["thread_id"],
        "task_id": score["task_id"] or question_key("\n".join(said)),  # many conversations start with only "Hello"
        "task_family": score["task_family"],
        "question": said[0],
        "environment_score": score["score"],
        "messages": openai_messages(messages[: last + 1]),
    }
