"""Words for the names that data holds, such as an edge's label or a run's status."""

from surefoot.messages import entries, say


def label(group: str, name: str) -> str:
    """The text with the id `group.name`. A name that has none, such as one of a user's own, stays as it is."""
    text_id = f"{group}.{name}"
    topic, _, entry = text_id.partition(".")
    return say(text_id) if entry in entries(topic) else name
