"""Each text for people, under an id, in English and in Chinese.

`say("steps.may_run", count=2)` is the entry `may_run` of `steps.toml`, with its values. It is put into words in the
reader's language only where it is shown. Nothing is decided by its words, and nobody else's words are translated.
`scripts/check_messages.py` checks each id and its values against the files.
"""

import tomllib
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal, get_args

Language = Literal["en", "zh"]
LANGUAGES: tuple[Language, ...] = get_args(Language)  # in the order in which an entry lists them
JOINED = "joined"  # the id of a phrase that is a list of others

Said = dict[str, Any]  # a phrase as plain JSON: its `id` and its `values`


class Phrase(str):
    """One of Surefoot's own texts. It is its English, so errors, logs and JSON need no more.

    An f-string or a `+` gives plain English. To keep the id, pass the phrase as a value of another, or use `joined`.
    """

    id: str
    values: dict[str, Any]


def say(text_id: str, /, **values: object) -> Phrase:
    """The text with this id. A value may be a number, a text, another phrase or an error."""
    for name, value in values.items():
        if isinstance(value, BaseException):
            values[name] = phrase_of(value)
    return _phrase(_template(text_id, "en").format_map(values), text_id, values)


def joined(parts: Sequence[str], between: str) -> str:
    """As `between.join(parts)`, but each phrase keeps its id. `COMMA` and `SEMICOLON` follow the language."""
    if len(parts) <= 1:
        return parts[0] if parts else ""
    return _phrase(between.join(parts), JOINED, {"parts": list(parts), "between": between})


def shown(text: object, language: Language) -> str:
    """A phrase, or an error that was raised with one, in this language. Any other text stays as it is."""
    if isinstance(text, BaseException):
        text = phrase_of(text)
    if not isinstance(text, Phrase) or language == "en":
        return str(text)
    if text.id == JOINED:
        return shown(text.values["between"], language).join(shown(part, language) for part in text.values["parts"])
    phrases = {name: shown(value, language) for name, value in text.values.items() if isinstance(value, Phrase)}
    return _template(text.id, language).format_map(text.values | phrases)


def in_both(text: object) -> dict[Language, str]:
    """For a page, whose reader may switch."""
    return {language: shown(text, language) for language in LANGUAGES}


def phrase_of(error: BaseException) -> str:
    """As `str(error)`, but a phrase keeps its id."""
    match error.args:
        case [Phrase() as phrase]:
            return phrase
    return str(error)


def stored(text: object) -> Any:
    """A phrase as plain JSON, to keep beside its English. None for any other text."""
    if not isinstance(text, Phrase):
        return None
    return {"id": text.id, "values": {name: _stored_value(value) for name, value in text.values.items()}}


def restored(english: str, said: Said | None) -> str:
    """The phrase that was stored. It stays English if there was none, or if this release has no such text."""
    if said is None:
        return english
    try:
        return reworded(english, like=_restored_value(said))
    except (LookupError, OSError):
        return english


def reworded(english: str, like: object) -> str:
    """A phrase whose English was cut or changed, and whose Chinese is still that of `like`."""
    return _phrase(english, like.id, like.values) if isinstance(like, Phrase) else english


def with_each_text(value: Any, change: Callable[[str], str]) -> Any:
    """A phrase whose values, where they are other people's texts, have gone through `change`."""
    if isinstance(value, Phrase):
        return _phrase(value, value.id, {name: with_each_text(each, change) for name, each in value.values.items()})
    if isinstance(value, list):
        return [with_each_text(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


@cache
def entries(topic: str) -> dict[str, list[str]]:
    """The texts of one file, by their names. It is read when the first of them is needed."""
    return tomllib.loads(Path(__file__).with_name(f"{topic}.toml").read_text(encoding="utf-8"))


def _phrase(english: str, text_id: str, values: dict[str, Any]) -> Phrase:
    phrase = Phrase(english)
    phrase.id, phrase.values = text_id, values
    return phrase


@cache
def _template(text_id: str, language: Language) -> str:
    topic, _, name = text_id.partition(".")
    return entries(topic)[name][LANGUAGES.index(language)]


def _stored_value(value: object) -> object:
    if isinstance(value, list):
        return [_stored_value(each) for each in value]
    return value if isinstance(value, int | float) else stored(value) or str(value)


def _restored_value(value: Any) -> Any:
    if isinstance(value, list):
        return [_restored_value(each) for each in value]
    if isinstance(value, dict):
        values = {name: _restored_value(each) for name, each in value["values"].items()}
        return joined(**values) if value["id"] == JOINED else say(value["id"], **values)
    return value


COMMA = say("marks.comma")
SEMICOLON = say("marks.semicolon")
