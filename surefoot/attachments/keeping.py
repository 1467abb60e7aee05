"""An attachment is stored beside its thread's ledger, so only that thread can read it, and it goes with the thread."""

import base64
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage
from typing_extensions import TypedDict

from surefoot.errors import InputError, cause_of, readable
from surefoot.messages import say
from surefoot.models.pictures import MAX_PICTURE_CHARS
from surefoot.runtime.waiting import run_blocking
from surefoot.stores.documents.folder import is_hidden
from surefoot.stores.documents.reading import READER_OF, SAVE_AS, suffix_of
from surefoot.stores.results import Place

FORMAT = 1
MAX_BYTES = 20_000_000
MAX_PICTURE_BYTES = MAX_PICTURE_CHARS * 3 // 4
MAX_NAME_BYTES = 200
MAX_IN_A_THREAD = 50
ATTACHED = "attached"  # in the `response_metadata` of a question
_PICTURES = {
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"RIFF....WEBP": "image/webp",
}


class Attachment(TypedDict):
    id: str
    name: str


def keep(saver: Any, thread_id: str, name: str, data: bytes) -> Attachment:
    """Refused unless it is a picture that models take, or a kind of document that is read."""
    name = re.sub(r'[\x00-\x1f\x7f:*?"<>|\ud800-\udfff]', "_", re.split(r"[/\\]", name)[-1]).strip()
    most = MAX_PICTURE_BYTES if picture_type(data) else MAX_BYTES
    if not 0 < len(data) <= most:
        raise InputError(say("attachments.size", name=name, megabytes=most / 1_000_000))
    if not 0 < len(name.encode()) <= MAX_NAME_BYTES or is_hidden(name):
        raise InputError(say("attachments.name", most=MAX_NAME_BYTES))
    if suffix_of(name) in SAVE_AS:
        raise InputError(say("attachments.save_as", name=name, ending=SAVE_AS[suffix_of(name)]))
    if not picture_type(data) and suffix_of(name) not in READER_OF:
        raise InputError(say("attachments.kind", name=name))

    attachment = Attachment(id=hashlib.sha256(name.encode() + b"/" + data).hexdigest()[:32], name=name)
    place = Place(saver, thread_id, attachment["id"])
    run_blocking(place.put({"format": FORMAT, "name": name, "base64": base64.b64encode(data).decode()}, blocking=True))
    return attachment


def bytes_of(path: str) -> bytes:
    """No more of a file than it takes to see that it is too large."""
    try:
        with Path(path).expanduser().open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(say("attachments.unreadable", path=path, why=cause_of(error))) from None


def fetch(saver: Any, thread_id: str, attachment_id: str) -> tuple[str, bytes]:
    """Its name and its bytes."""
    is_an_id = re.fullmatch("[0-9a-f]{32}", attachment_id)
    stored = run_blocking(Place(saver, thread_id, attachment_id).get(blocking=True)) if is_an_id else None
    if not stored or "base64" not in stored:
        raise InputError(say("attachments.gone"))
    return readable(stored, FORMAT, stored["name"])["name"], base64.b64decode(stored["base64"])


def picture_type(data: bytes) -> str | None:
    return next((kind for start, kind in _PICTURES.items() if re.match(start, data, re.DOTALL)), None)


def with_attachments(question: HumanMessage, ids: Sequence[str], saver: Any, thread_id: str) -> HumanMessage:
    """A picture becomes part of the message. Any other file is only named in it."""
    if len(ids) > MAX_IN_A_THREAD:
        raise InputError(say("attachments.too_many", most=MAX_IN_A_THREAD))
    listed: list[dict[str, Any]] = []
    pictures = []
    for each in dict.fromkeys(ids):
        name, data = fetch(saver, thread_id, each)
        kind = picture_type(data)
        if any(other["name"] == name for other in listed):
            name = f"{Path(name).stem} ({len(listed) + 1}){Path(name).suffix}"
        listed.append({"id": each, "name": name, "is_a_picture": bool(kind)})
        if kind:
            pictures.append({"type": "image", "base64": base64.b64encode(data).decode(), "mime_type": kind})
    content: Any = [*question.content_blocks, *pictures] if pictures else question.content
    about = question.response_metadata | ({ATTACHED: listed} if listed else {})
    return question.model_copy(update={"content": content, "response_metadata": about})


def documents_in(messages: Sequence[BaseMessage]) -> dict[str, str]:
    """The ids of a thread's files, by their names. A later file replaces an earlier one of its name."""
    listed = [each for message in messages for each in message.response_metadata.get(ATTACHED, ())]
    documents = {each["name"]: each["id"] for each in listed if not each["is_a_picture"]}
    if len(documents) > MAX_IN_A_THREAD:
        raise InputError(say("attachments.too_many", most=MAX_IN_A_THREAD))
    return documents
