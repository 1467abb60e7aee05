"""Start Aegra, the open server, with Surefoot's graphs and its authentication."""

import json
import os
import tempfile
from importlib import import_module
from pathlib import Path

from surefoot import graphs, settings
from surefoot.errors import InputError, needing_extra
from surefoot.server.served import served_graphs
from surefoot.server.tokens import users_by_token
from surefoot.stores.opening import open_threads

GUARDS = {"auth": {"path": "surefoot.server.tokens:auth"}, "http": {"app": "surefoot.server.gate:app"}}


def serve(host: str, port: int) -> None:
    """Whatever is wrong with the settings is raised before anything listens."""
    users_by_token()
    if not (url := settings.database_url()):
        raise InputError("Set SUREFOOT_DATABASE_URL to a PostgreSQL database, such as postgresql://localhost/surefoot.")
    with needing_extra("server"):
        uvicorn, _ = import_module("uvicorn"), import_module("aegra_api")
    open_threads()
    studio = Path(graphs.__file__).with_name("studio.py")
    config = {"graphs": {name: f"{studio}:{name}" for name in served_graphs()}, **GUARDS}
    redis = settings.environment().get("SUREFOOT_REDIS_URL")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "aegra.json").write_text(json.dumps(config), encoding="utf-8")
        os.environ |= {"AEGRA_CONFIG": str(Path(folder, "aegra.json")), "AUTH_TYPE": "custom", "DATABASE_URL": url}
        os.environ |= {"HOST": host, "PORT": str(port), "REDIS_BROKER_ENABLED": str(bool(redis))}
        os.environ |= {"REDIS_URL": redis} if redis else {}
        os.environ.setdefault("CRON_ENABLED", "false")  # nothing is to run, or cost, without a request
        uvicorn.run("aegra_api.main:app", host=host, port=port)
