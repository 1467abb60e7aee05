"""Check the source's texts against `surefoot/messages`, as a linter would: python scripts/check_messages.py

Each id must exist and be given exactly its values. Each entry must have both languages, and be in use.
An id that is put together, as in `say(f"stops.{reason}")`, stands for all the entries that fit it,
and so does `label("edges", name)`. A page's script asks for a text by `t("topic.name")`, its HTML by `data-t` or
`data-label`, and an exercise's template by «topic.name».
"""

import ast
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from string import Formatter

from surefoot.messages import LANGUAGES, entries

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("surefoot", "graphs", "nodes", "stores", "scripts")
KINDS = ("py", "js", "html", "py.txt", "md.txt")
_IN_A_PAGE = re.compile(r"""(?:\bt\(|(?="page\.|"stepper\.word|«))["`«](\w+\.[^"`»]+)["`»]""")

Use = tuple[str, str, set[str] | None]  # where, the id with * for what is filled in, and the values if they are known


def values_in(entry: list[str]) -> set[str]:
    return {re.split(r"[.\[]", name)[0] for _, name, _, _ in Formatter().parse("".join(entry)) if name}


def uses_in(path: Path) -> Iterator[Use]:
    text, place = path.read_text(encoding="utf-8"), path.relative_to(ROOT)
    if path.suffix != ".py":
        yield from ((str(place), re.sub(r"\$\{.*?\}", "*", found), None) for found in _IN_A_PAGE.findall(text))
        return
    for node in ast.walk(ast.parse(text)):
        if not isinstance(node, ast.Call) or not node.args:
            continue
        where, function = f"{place}:{node.lineno}", ast.unparse(node.func)
        if function in ("say", "messages.say"):
            names = {keyword.arg or "" for keyword in node.keywords}
            yield from ((where, text_id, None if "" in names else names) for text_id in ids_in(node.args[0]))
        elif function == "label":
            yield from ((where, f"{group}.*", None) for group in ids_in(node.args[0]))


def ids_in(argument: ast.expr) -> list[str]:
    match argument:
        case ast.Constant(value=text_id):
            return [str(text_id)]
        case ast.JoinedStr(values=parts):
            return ["".join(str(part.value) if isinstance(part, ast.Constant) else "*" for part in parts)]
        case ast.IfExp(body=one, orelse=other):
            return [*ids_in(one), *ids_in(other)]
    return []


def problems() -> Iterator[str]:
    topics = [path.stem for path in (ROOT / "surefoot/messages").glob("*.toml")]
    texts = {f"{topic}.{name}": entry for topic in topics for name, entry in entries(topic).items()}
    for text_id, entry in texts.items():
        if len(entry) != len(LANGUAGES) or not all(entry):
            yield f"{text_id} needs its English and its Chinese."
    paths = [path for folder in FOLDERS for kind in KINDS for path in (ROOT / folder).rglob(f"*.{kind}")]
    unused = set(texts)
    for where, pattern, given in (use for path in paths if "vendor" not in path.parts for use in uses_in(path)):
        fitting = [text_id for text_id in texts if fnmatchcase(text_id, pattern)]
        unused -= set(fitting)
        if not fitting:
            yield f"{where}: there is no text {pattern}."
        elif given is not None and "*" not in pattern and given != values_in(texts[pattern]):
            yield f"{where}: {pattern} takes {sorted(values_in(texts[pattern]))}, not {sorted(given)}."
    yield from (f"{text_id} is not in use." for text_id in sorted(unused))


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or None)
