"""The chat page, and the service behind it."""

from surefoot.errors import needing_extra

with needing_extra("ui"):
    from surefoot.ui.app import create_app
    from surefoot.ui.client_tools import ClientTools

__all__ = ["ClientTools", "create_app"]
