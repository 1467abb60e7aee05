"""Read the usual `mcpServers` JSON."""

import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.settings import environment
from surefoot.text.records import Record, read_values
from surefoot.text.secrets import protect

KEYS = ("mcpservers", "mcp_servers", "servers")
_SECRET = re.compile("key|token|secret|pass|auth", re.IGNORECASE)


@dataclass(frozen=True)
class ServerConfig:
    name: str
    command: list[str]  # empty for a server over HTTP
    cwd: str | None
    url: str = field(repr=False)
    is_sse: bool
    env: dict[str, str] = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    waived: list[str]  # tools that need no approval


def read_config(config: str | Path | Mapping[str, Any]) -> list[ServerConfig]:
    """The servers that a file names, or a dict. A dict may also be the servers themselves, by name."""
    where = config_name(config)
    if isinstance(config, Mapping):
        wrapped = Record.of(config, where).get(*KEYS)
        servers = dict(config) if wrapped is None else wrapped
    else:
        servers = Record.of(read_values(Path(config).expanduser())[0], where).get(*KEYS)
    if not isinstance(servers, dict) or not servers:
        raise InputError(say("tools.no_server", where=where))
    records = {name: Record.of(server, say("tools.server", where=where, name=name)) for name, server in servers.items()}
    return [_server(name, record) for name, record in records.items() if not record.flag("disabled")]


def config_name(config: str | Path | Mapping[str, Any]) -> str:
    """What errors call the config. A dict is not shown, as it may hold keys."""
    return "the MCP config" if isinstance(config, Mapping) else str(config)


def _server(name: str, record: Record) -> ServerConfig:
    settings = environment()

    def variable(found: re.Match[str]) -> str:
        if (value := settings.get(found[1], found[2])) is None:
            record.fail(say("tools.unset_variable", name=found[1]))
        protect(value if _SECRET.search(found[1]) else None)
        return str(value)

    def filled(text: object) -> str:
        return re.sub(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}", variable, str(text))

    def mapping(key: str) -> dict[str, str]:
        if not isinstance(given := record.get(key) or {}, dict):
            record.fail(say("tools.not_a_mapping", key=key))
        values = {label: filled(value) for label, value in given.items()}
        for label, value in values.items():
            protect(value.removeprefix("Bearer ") if _SECRET.search(label) else None)
        return values

    program, url, env = filled(record.text("command")), filled(record.text("url", "serverurl")), mapping("env")
    cwd, arguments = filled(record.text("cwd")) or None, record.get("args") or []
    if (
        bool(program) == bool(url)
        or (url and not url.startswith(("http://", "https://")))
        or not isinstance(arguments, list)
    ):
        record.fail(say("tools.command_or_url"))
    if program and not shutil.which(program, path=env.get("PATH")) and not Path(cwd or "", program).is_file():
        record.fail(say("tools.no_program", program=program))
    command = [program, *map(filled, arguments)] if program else []
    is_sse = record.text("type", "transport").lower() == "sse" or url.endswith("/sse")
    return ServerConfig(
        name, command, cwd, url, is_sse, env, mapping("headers"), record.texts("autoapprove", "alwaysallow")
    )
