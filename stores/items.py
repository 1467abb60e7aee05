"""How facts and saved runs are filed. They go through LangGraph's store interface, so a server's store serves too."""

import hashlib
import re

from surefoot.messages import say
from surefoot.text.strings import check_name

DEFAULT_USER = "default"
ITEMS_FORMAT = 1  # of an SQLite file that keeps a store
EVERYTHING = 1_000_000_000


def namespace(user: str, kind: str) -> tuple[str, ...]:
    """Stores match namespaces by pattern and forbid dots, so any but a plain name is hashed."""
    is_plain = re.fullmatch(r"[a-z0-9-]+", check_name(say("stores.user_id"), user))
    return "surefoot", user if is_plain else f"~{hashlib.sha256(user.encode()).hexdigest()[:32]}", kind
