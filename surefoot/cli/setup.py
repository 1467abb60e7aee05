"""What most commands do first, and tell the user about."""

import warnings
from typing import TYPE_CHECKING

from surefoot.cli import terminal
from surefoot.cli.flags import Flags
from surefoot.errors import Notice
from surefoot.messages import say
from surefoot.options import Options

if TYPE_CHECKING:
    from surefoot.stores.documents.cache import IndexStatus
    from surefoot.stores.documents.retriever import Retriever


def options_from(flags: Flags) -> Options:
    options = Options.of(flags)
    if idle := options.idle_flags():
        terminal.warn(say("terminal.idle_flags", flags=", ".join(idle)))
    return options


def refresh(retriever: "Retriever", *, quiet: bool = False, every_file: bool = False) -> "IndexStatus":
    with terminal.progress() as progress, warnings.catch_warnings(action="ignore", category=Notice):
        status = retriever.refresh(progress)
    left_out = status.left_out(None) if every_file else status.left_out()
    for notice in filter(None, [*left_out, *status.notices, status.error]):
        terminal.warn(notice)
    if not status.files:
        terminal.warn(say("documents.none_readable", folder=retriever.folder.root))
    if not quiet:
        terminal.note(str(status))
    return status
