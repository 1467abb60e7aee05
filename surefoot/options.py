"""The choices behind the command line's flags. They hold no secret, so they are stored with threads and runs."""

import dataclasses
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.settings import Endpoint, chat_endpoint, environment
from surefoot.types.limits import Limits
from surefoot.types.policies import ToolPolicy

_PATHS = ("docs", "tools", "mcp", "experience", "skills", "tables", "files")
_LIVE_ONLY = ("model", "backup_model", "base_url", "provider", "api")
# `chat_endpoint` reads these two settings itself, as it must weigh them against DEEPSEEK_BASE_URL and the keys.
_READ_ELSEWHERE = ("base_url", "provider")
_TRUTH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)


@dataclass(frozen=True, kw_only=True)
class Options:
    live: bool = False
    model: str | None = None
    backup_model: str | None = None
    base_url: str | None = None
    provider: str | None = None
    api: str | None = None
    system: str | None = None
    docs: str | None = None
    embeddings: str | None = None
    top: int = 2
    threshold: float | None = None
    chunk_size: int | None = None
    chunk_overlap: int = 0
    experience: str | None = None
    tools: str | None = None
    mcp: str | None = None
    trust_mcp: bool = False
    web: bool = False
    allow: list[str] | None = None
    careful: bool = False
    untrusted: list[str] | None = None
    require: list[str] | None = None
    rollback: bool = False
    tool_search: bool = False
    skills: str | None = None
    tables: str | None = None
    files: str | None = None
    code: bool = False
    limits: str = "default"
    max_turns: int | None = None
    max_calls: int | None = None
    max_tokens: int | None = None
    max_cost: float | None = None
    price: list[str] | None = None
    max_seconds: float | None = None
    max_output_tokens: int | None = None
    timeout: float | None = None
    tool_timeout: float | None = None
    max_history_tokens: int | None = None
    max_context_tokens: int | None = None
    user: str = "default"
    save: bool = True

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Options":
        """From flags, or from what a thread or a run stored."""
        known = {field.name for field in dataclasses.fields(cls)}
        return cls(**{name: value for name, value in values.items() if name in known})

    def stored(self) -> dict[str, Any]:
        """What differs from the defaults, with paths that hold in any working folder."""
        defaults = Options()
        values = {name: value for name, value in vars(self).items() if value != getattr(defaults, name)}
        if not self.live:
            values.pop("base_url", None)  # only a live run checks that it holds no password
        folder = (self.embeddings or "local").removeprefix("local:")
        if folder != "local" and os.path.isdir(os.path.expanduser(folder)):
            values["embeddings"] = f"local:{os.path.abspath(os.path.expanduser(folder))}"
        return values | {name: os.path.abspath(os.path.expanduser(values[name])) for name in _PATHS if name in values}

    def chosen_limits(self, base: Limits | None = None) -> Limits:
        sets = {"default": Limits(), "classroom": Limits.classroom(), "long": Limits.long()}
        if self.limits.lower() not in sets:
            raise InputError(say("session.bad_limits", value=self.limits))
        given = {field.name: getattr(self, field.name, None) for field in dataclasses.fields(Limits)}
        changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        if self.max_output_tokens == 0:
            changes["max_output_tokens"] = None
        return dataclasses.replace(base or sets[self.limits.lower()], **changes)

    def prices(self) -> dict[str, dict[str, float]]:
        """A price that names no model is that of the main one."""
        prices = {}
        for given in self.price or ():
            name, _, rates = given.rpartition("=")
            if not re.fullmatch(r"\d*\.?\d+(?:, ?\d*\.?\d+){1,2}", rates.strip()):
                raise InputError(say("session.bad_price", value=given))
            name = name.strip() or (self.endpoint().model if self.live else "")
            prices[name] = dict(zip(("input", "output", "cached"), map(float, rates.split(",")), strict=False))
        return prices

    def allowed(self) -> list[str] | None:
        return self.allow and _names(self.allow)

    def required(self) -> list[str]:
        return _names(self.require or [])

    def with_untrusted(self, policies: Mapping[str, ToolPolicy]) -> dict[str, ToolPolicy]:
        """The policies of a tools file, with those tools marked that --untrusted names."""
        names = _names(self.untrusted or [])
        return {**policies, **{name: policies.get(name, ToolPolicy()).also(untrusted=True) for name in names}}

    def endpoint(self, model: str | None = None) -> Endpoint:
        return chat_endpoint(model or self.model, base_url=self.base_url, provider=self.provider, api=self.api)

    def idle_flags(self) -> list[str]:
        """Flags that were given, but do nothing offline."""
        return [f"--{name.replace('_', '-')}" for name in _LIVE_ONLY if getattr(self, name) and not self.live]


def with_settings(flags: Mapping[str, Any]) -> dict[str, Any]:
    """For a server: an option that no flag gives may be a setting, such as SUREFOOT_MAX_TURNS for --max-turns."""
    env, values = environment(), dict(flags)
    for field in dataclasses.fields(Options):
        setting = f"SUREFOOT_{field.name.upper()}"
        if setting in env and field.name not in (*flags, *_READ_ELSEWHERE):
            values[field.name] = _read_setting(setting, env[setting], field.type)
    return values


def _read_setting(setting: str, text: str, annotation: Any) -> object:
    kind, *_ = get_args(annotation) or [annotation]  # the `int` of `int | None`
    if kind == list[str]:
        return text.split()
    try:
        return _TRUTH[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        raise InputError(say(f"session.setting.{kind.__name__}", setting=setting, value=text)) from None


def _names(flags: list[str]) -> list[str]:
    """A flag may be repeated, or hold several names with commas between."""
    return [name.strip() for names in flags for name in names.split(",") if name.strip()]
