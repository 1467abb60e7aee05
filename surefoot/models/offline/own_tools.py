"""A skill for tools that the rules have never seen: match a tool by its words, and fill its schema from the request."""

import re
from typing import Any

from surefoot.messages import say
from surefoot.models.offline.talk import Talk
from surefoot.text.numerals import in_digits
from surefoot.text.strings import HAN, cut
from surefoot.text.terms import is_cjk, query_terms, terms

_BUILT_IN = {
    "calculator": ("expression",),
    "get_weather": ("city",),
    "convert_currency": ("amount", "from_currency", "to_currency"),
    "search_web": ("query",),
    "search_docs": ("query",),
    "list_files": (),
    "read_file": ("path",),
    "remember": ("id", "content"),
    "forget": ("id",),
    "list_tables": (),
    "query_tables": ("sql",),
    "save_table": ("sql", "name"),
    "plot": ("sql", "kind", "name"),
    "run_python": ("code",),
    "read_result": ("id",),
    "read_skill": ("name",),
    "find_tools": ("query",),
}
_LOOKING = set(terms("get fetch lookup look up find check query show tool by for info details"))
# Rules cannot weigh a doubt, so they do nothing that a request forbids or only asks about.
_HOLDING_BACK = re.compile(
    r"\b(?:not|never|no|without|should|if|why|did|how (?:do|to|can))\b|n['’]t\b|不要|别|不用|不想|如何"
    r"|怎么(?!样)|要不要|为什么",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"""["“「`](.+?)["”」`]|(?<!\w)'(.+?)'(?!\w)""")
_CODE = re.compile(r"[\w.+-]+@[\w.-]+\w|(?<![A-Za-z\d])#?(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[A-Za-z\d][\w-]*", re.ASCII)
_NUMBER = re.compile(r"(?<![A-Za-z\d.-])-?\d{1,18}(?:\.\d+)?(?![A-Za-z\d])")


def matching_tool(request: str, talk: Talk) -> str | None:
    said, scores = set(terms(request)), {}
    for name, tool in talk.tools.items():
        if name in _BUILT_IN and talk.has(name, *_BUILT_IN[name]):
            continue
        named = set(terms(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))) - _LOOKING
        described = {
            term
            for term in terms(re.split(r"[，。,.\n]", tool.get("description", ""))[0])
            if len(term) == 2 and is_cjk(term)
        }
        if named and named <= said:
            scores[name] = float(len(named))
        elif (
            described
            and len(described & said) >= min(2, len(described))
            and len(described & said) / len(described) >= 0.4
        ):
            scores[name] = len(described & said) / len(described)
    return None if _HOLDING_BACK.search(request) else max(scores, key=scores.__getitem__, default=None)


def own_tool(request: str, talk: Talk) -> str | None:
    if not (name := matching_tool(request, talk)):
        return None
    schema = talk.tools[name].get("parameters", {})
    args = _arguments(request, name, talk.tools[name].get("description", ""), schema)
    if missing := ", ".join(key for key in schema.get("required", ()) if key not in args):
        return say("offline.needs", name=name, missing=missing)
    result = talk.call_each(name, [args])[0]
    return f"{name}: {cut(result.text, 2000)}" if result.ok else result.failure


def _number(text: str) -> float:
    return float(text) if "." in text else int(text)


def _arguments(request: str, name: str, description: str, schema: dict[str, Any]) -> dict[str, Any]:
    texts = [one or other for one, other in _QUOTED.findall(request)]
    rest, args = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", _QUOTED.sub(" ", request)), dict[str, Any]()
    properties = {key: part for key, part in schema.get("properties", {}).items() if isinstance(part, dict)}
    for key, part in properties.items():  # a value that stands right after its argument's name: "order 1042"
        label = re.escape(key.split("_")[0])
        labelled = re.search(rf"(?i)\b{label}(?: (?:id|number|no\.?|of))?[ :=#$]+(\w*\d[\w.-]*\b)", rest)
        is_text = part.get("type") == "string" and "enum" not in part
        is_number = part.get("type") in ("integer", "number")
        if len(label) > 2 and labelled and (is_text or (is_number and _NUMBER.fullmatch(labelled[1]))):
            args[key], rest = labelled[1] if is_text else _number(labelled[1]), rest.replace(labelled[0], " ", 1)
    texts += _CODE.findall(rest)
    numbers = _NUMBER.findall(rest) or _NUMBER.findall(in_digits(rest.lower()))
    texts += re.findall(r"(?<=[a-z,] )(?!I\b)[A-Z]\w*(?: [A-Z]\w*)*", _CODE.sub(" ", rest))
    known = set(terms(f"{name} {description}")) | _LOOKING
    words = re.findall(rf"[{HAN}]|[^\W\d{HAN}]+", re.sub("是?多少|怎么样|是?什么|一下|帮我|的", " ", rest))
    left_over = re.sub(rf"(?<=[{HAN}]) ", "", " ".join(word for word in words if set(query_terms(word)) - known))
    properties = {key: part for key, part in properties.items() if key not in args}
    kinds = {
        part.get("type") for key, part in properties.items() if key in schema.get("required", ()) and "enum" not in part
    }
    if "string" in kinds and len(kinds) > 1 and len(numbers) > 1 and not texts:
        return args  # nothing says which number is the amount and which the id
    for key, part in sorted(properties.items(), key=lambda item: item[1].get("type") == "string"):
        options = [value for value in part.get("enum", ()) if set(terms(str(value))) <= set(terms(rest))]
        options = sorted(
            (v for v in options if v not in args.values()), key=lambda v: rest.lower().find(str(v).lower())
        )
        if "enum" in part:
            args |= {key: options[0]} if options else {}
        elif key not in schema.get("required", ()):
            continue
        elif part.get("type") in ("integer", "number") and numbers:
            args[key] = _number(numbers.pop(0))
        elif part.get("type") == "string" and (texts or numbers or left_over):
            args[key], left_over = (texts or numbers or [left_over]).pop(0), ""
    return args
