"""Start Aegra, the open server, with Surefoot's graphs and its authentication."""

import json
import os
import tempfile
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from surefoot import graphs, settings
from surefoot.errors import InputError, needing_extra
from surefoot.messages import say
from surefoot.server.served import build_served
from surefoot.server.tokens import users_by_token
from surefoot.stores.opening import open_threads

GUARDS = {"auth": {"path": "surefoot.server.tokens:auth"}, "http": {"app": "surefoot.server.gate:app"}}


def serve(host: str, port: int, values: Mapping[str, Any]) -> None:
    """`values` are the options that were given. Whatever is wrong with them is raised before anything listens."""
    users_by_token()
    if not (url := settings.database_url()):
        raise InputError(say("server.needs_database"))
    with needing_extra("server"):
        uvicorn, _ = import_module("uvicorn"), import_module("aegra_api")
    open_threads()
    studio = Path(graphs.__file__).with_name("studio.py")
    config = {"graphs": {name: f"{studio}:{name}" for name in build_served(values)}, **GUARDS}
    redis = settings.environment().get("SUREFOOT_REDIS_URL")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "aegra.json").write_text(json.dumps(config), encoding="utf-8")
        os.environ |= {"AEGRA_CONFIG": str(Path(folder, "aegra.json")), "AUTH_TYPE": "custom", "DATABASE_URL": url}
        os.environ |= {"HOST": host, "PORT": str(port), "REDIS_BROKER_ENABLED": str(bool(redis))}
        os.environ |= {"REDIS_URL": redis} if redis else {}
        os.environ.setdefault("CRON_ENABLED", "false")  # nothing is to run, or cost, without a request
        uvicorn.run("aegra_api.main:app", host=host, port=port)
