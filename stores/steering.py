"""Send a message to a run in progress."""

import uuid
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.runtime.waiting import run_blocking
from surefoot.stores.effects import open_ledger
from surefoot.text.strings import checked_question

MAX_MESSAGES = 1000  # for one run


def steer(threads: BaseCheckpointSaver[Any], thread_id: str, text: str) -> bool:
    """Add a user's message to a run in progress, from any process. The model reads it at its next turn.

    No side effect starts that was planned before the message arrived. Returns False if the run has ended already:
    the message is then kept, and the model reads it before the thread's next question.

    Args:
        threads: The checkpointer that keeps the ledger: that of `ledger=`, or else the thread's own.
        thread_id: The thread.
        text: The message. It counts as the user's own words.
    """
    return send(threads, thread_id, text, may_wait=True)


def send(threads: BaseCheckpointSaver[Any], thread_id: str, text: str, *, may_wait: bool) -> bool:
    """Was the message in time? If it was not, and `may_wait` is False, the caller must make a question of it."""
    if not isinstance(text, str):
        raise InputError(say("errors.bad_type", name="text", wanted="str", value=type(text).__name__))
    text = checked_question(text)
    ledger = open_ledger(threads, thread_id)
    inbox = ledger.inbox
    if may_wait and not ledger.log.length and not threads.get_tuple({"configurable": {"thread_id": str(thread_id)}}):
        raise InputError(say("session.no_thread", thread=thread_id))
    if not may_wait and not inbox.is_open:
        return False
    if inbox.is_ignored:
        raise InputError(say("session.not_steerable", thread=thread_id))
    if len(inbox.messages) - inbox.read >= MAX_MESSAGES:
        raise InputError(say("session.inbox_is_full", most=MAX_MESSAGES))

    message_id = str(uuid.uuid4())
    run_blocking(ledger.append({"type": "steer", "id": message_id, "text": text, "may_wait": may_wait}, blocking=True))
    return any(each["id"] == message_id and each["is_in_time"] for each in reversed(inbox.messages))
