"""Read YAML as JSON with fewer marks: `no`, `007`, `3.10`, `10:30` and `2026-01-31` stay the texts that were typed."""

import json
import re
from typing import Any

import yaml

from surefoot.messages import say
from surefoot.text.strings import one_line

MAX_VALUES = 2_000_000  # as aliases let a short file stand for a huge one
_HASH_SIGN = re.compile(r" #[^\s#]")  # as in "order #7", which YAML would cut short
_AS_IN_JSON = re.compile(r"true|false|null|-?(?:0|[1-9]\d{0,99})(?:\.\d*[1-9]|\.0)?", re.IGNORECASE | re.ASCII)


def yaml_values(text: str) -> list[Any]:
    """One value for each document. Raises `ValueError`, also for a key that stands twice."""
    left = MAX_VALUES

    def value_of(node: yaml.Node) -> Any:
        nonlocal left
        left -= 1
        if left < 0:
            raise ValueError(say("files.too_many_values", most=MAX_VALUES))
        if isinstance(node, yaml.SequenceNode):
            return [value_of(item) for item in node.value]
        if isinstance(node, yaml.ScalarNode):
            if not node.style and _HASH_SIGN.match(text, node.end_mark.index):
                raise ValueError(say("files.yaml_comment", line=node.end_mark.line + 1))
            return _scalar(node)
        found: dict[str, Any] = {}
        for key, item in node.value:
            if str(key.value) in found:
                raise ValueError(say("files.same_key", key=one_line(str(key.value), 60), line=key.start_mark.line + 1))
            found[str(key.value)] = value_of(item)
        return found

    try:
        values = [value_of(document) for document in yaml.compose_all(text, yaml.BaseLoader)]
    except yaml.YAMLError as error:
        cause = one_line(re.sub(r'in "<unicode string>", |:\n.*\n *\^', " ", str(error)), 300)
        raise ValueError(say("files.bad_yaml", cause=cause)) from None
    return [value for value in values if value is not None]


def _scalar(node: yaml.ScalarNode) -> Any:
    if node.style:  # it was quoted
        return node.value
    if _AS_IN_JSON.fullmatch(node.value):
        return json.loads(node.value.lower())
    return node.value or None
