"""Keep the import paths of earlier releases working, as in `from surefoot.core.errors import Notice`."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

# Where each module is now. The names leave out "surefoot.".
MOVED = {
    "core.errors": "errors",
    "core.settings": "settings",
    "core.text": "text.strings",
    "core.network": "runtime.network",
    "core.pictures": "models.pictures",
    **{f"core.{name}": f"text.{name}" for name in ("delimited", "files", "numerals", "records", "secrets", "terms")},
    **{f"core.{name}": f"types.{name}" for name in ("approvals", "calls", "limits", "passages", "policies")},
    **{f"core.{name}": f"types.{name}" for name in ("report", "verdicts")},
    **{f"app.{name}": name for name in ("assembly", "options")},
    **{f"app.{name}": f"runs.{name}" for name in ("scoring", "storage", "watching")},
    **{f"app.{name}": f"server.{name}" for name in ("gate", "served", "serving", "tokens")},
    **{f"parts.{name}": f"config.{name}" for name in ("agent", "answer_format", "fields", "shapes")},
    **{f"stores.{name}": f"effects.{name}" for name in ("event_log", "ownership")},
    "models.arguments": "text.arguments",
    "models.endings": "models.replies",
    "models.hints": "models.failures",
    "models.roles": "models.history",
    "models.names": "models.binding",
    "runtime.claims": "runtime.locks",
    "runtime.compiled": "graphs.compiled",
    "tools.delegation": "graphs.delegation",
    "tools.toolbox": "config.toolbox",
}
GONE_FOLDERS = ("core", "app", "parts")


class OldPaths:
    """A finder for `sys.meta_path`. Python asks it last, so only for a module that is not there."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        if package != "surefoot" or old not in (*MOVED, *GONE_FOLDERS):
            return None
        return ModuleSpec(name, self, is_package=old in GONE_FOLDERS)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """None asks for an ordinary, empty one."""

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__.partition(".")[2]
        if old in MOVED:
            sys.modules[module.__name__] = import_module(f"surefoot.{MOVED[old]}")
