"""Settings: flags beat the environment, which beats `.env` in the working folder."""

import io
import ipaddress
import locale
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from dotenv import dotenv_values

from surefoot.errors import InputError
from surefoot.messages import Language, say
from surefoot.text.files import read_text
from surefoot.text.secrets import protect, protect_environment

OPENAI_URL = "https://api.openai.com/v1"
DEEPSEEK_URL = "https://api.deepseek.com"
MAX_ENV_BYTES = 1_000_000


@dataclass(frozen=True)
class Endpoint:
    """Where live requests go, and the names of the settings that chose it, for error messages."""

    base_url: str
    model: str
    key: str | None = field(repr=False)
    provider: str = "openai"
    api: str = "chat"
    key_setting: str = "OPENAI_API_KEY"
    model_setting: str = "OPENAI_MODEL"
    url_setting: str = "SUREFOOT_BASE_URL"

    @property
    def official(self) -> bool:
        return urlsplit(self.base_url).hostname == "api.openai.com"

    @property
    def loopback(self) -> bool:
        host = urlsplit(self.base_url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"


def environment() -> dict[str, str]:
    """The settings in force. `.env` is read but never exported, and an empty value counts as not set."""
    values: dict[str, str | None] = {}
    if (path := Path(".env")).is_file():
        parsed = dotenv_values(stream=io.StringIO(read_text(path, MAX_ENV_BYTES)))
        values = {name.upper(): value for name, value in parsed.items()}
    values |= {name: value for name, value in os.environ.items() if value.strip()}
    found = {name: value.strip() for name, value in values.items() if value and value.strip()}
    protect_environment(found)
    return found


def chosen_language() -> Language | None:
    """That of `SUREFOOT_LANG`, or else of the locale. None if neither names one."""
    chosen = environment().get("SUREFOOT_LANG", "").lower()
    if chosen and not re.match(r"(?:en|zh)(?:$|[_.-])", chosen):
        raise InputError(say("errors.bad_language", chosen=chosen))
    settings = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    name = (chosen or next(filter(None, settings), None) or locale.getlocale()[0] or "c").lower()
    if name.partition(".")[0] in ("c", "posix"):
        return None
    return "zh" if name.startswith(("zh", "chinese")) else "en"  # Windows spells it out


def home() -> Path:
    """The folder for all that is stored. Asking does not create it."""
    return Path(environment().get("SUREFOOT_HOME", ".surefoot")).expanduser().absolute()


def database_url() -> str | None:
    """PostgreSQL, in place of the SQLite files in the home."""
    if not (url := environment().get("SUREFOOT_DATABASE_URL")):
        return None
    if not url.startswith(("postgresql://", "postgres://")):
        raise InputError(say("errors.bad_database_url"))
    credentials = url.partition("://")[2].rpartition("@")[0]
    password = credentials.partition(":")[2]
    if password:
        protect(password)
        protect(f"{credentials}@")  # even if the password is an ordinary word
    return url


def chat_endpoint(
    model: str | None = None,
    *,
    base_url: str | None = None,
    provider: str | None = None,
    api: str | None = None,
    api_key: str | None = None,
) -> Endpoint:
    env = environment()
    only_deepseek = "DEEPSEEK_API_KEY" in env and "OPENAI_API_KEY" not in env and not api_key
    provider = (provider or env.get("SUREFOOT_PROVIDER") or ("deepseek" if only_deepseek else "openai")).lower()
    if provider == "deepseek":
        names = "DEEPSEEK_API_KEY", "MODEL", "DEEPSEEK_BASE_URL"
        url = base_url or env.get("DEEPSEEK_BASE_URL") or env.get("SUREFOOT_BASE_URL") or DEEPSEEK_URL
        model = model or env.get("MODEL", "deepseek-flash")
    elif provider == "openai":
        names = "OPENAI_API_KEY", "OPENAI_MODEL", "SUREFOOT_BASE_URL"
        url = base_url or env.get("SUREFOOT_BASE_URL") or _official_url(env)
        model = model or env.get("OPENAI_MODEL", "gpt-5.4-mini-2026-03-17")
    else:
        raise InputError(say("errors.unknown_provider", provider=provider))
    if api not in (None, "responses", "chat"):
        raise InputError(say("errors.unknown_api", api=api))
    url = _checked_url(url, names[2])
    api = api or ("responses" if Endpoint(url, model, None).official else "chat")
    return _with_key_checked(Endpoint(url, model, api_key or env.get(names[0]), provider, api, *names))


def embedding_endpoint(chat: Endpoint) -> Endpoint | None:
    """Where vectors come from: an endpoint of their own, else the chat endpoint, and never a third host."""
    env = environment()
    model = env.get("OPENAI_EMBEDDING_MODEL", "text-embedding-3-small")
    if url := env.get("SUREFOOT_EMBEDDING_BASE_URL"):
        url_setting, key_setting = "SUREFOOT_EMBEDDING_BASE_URL", "SUREFOOT_EMBEDDING_API_KEY"
        url, key = _checked_url(url, url_setting), env.get(key_setting)
    elif chat.provider == "deepseek":
        return None
    else:
        url, key, url_setting, key_setting = chat.base_url, chat.key, chat.url_setting, chat.key_setting
    return _with_key_checked(
        Endpoint(
            url, model, key, key_setting=key_setting, model_setting="OPENAI_EMBEDDING_MODEL", url_setting=url_setting
        )
    )


def _official_url(env: Mapping[str, str]) -> str:
    for name in ("OPENAI_BASE_URL", "OPENAI_API_BASE"):
        if env.get(name, OPENAI_URL).rstrip("/") != OPENAI_URL:
            raise InputError(say("errors.ignored_url", name=name))
    return OPENAI_URL


def _checked_url(url: str, setting: str) -> str:
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    # The value is not repeated in these messages: it may be a key pasted into the wrong place.
    if not valid or any(char.isspace() for char in url.strip()):
        raise InputError(say("errors.bad_url", setting=setting))
    if parts.username or parts.password or parts.query:
        raise InputError(say("errors.secret_in_url", setting=setting))
    return url.strip().rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")


def _with_key_checked(endpoint: Endpoint) -> Endpoint:
    protect(endpoint.key)
    if not endpoint.key and not endpoint.loopback:
        raise InputError(say("errors.no_key", setting=endpoint.key_setting))
    if endpoint.key and not all("!" <= char <= "~" for char in endpoint.key):
        raise InputError(say("errors.bad_key", setting=endpoint.key_setting))
    return endpoint
