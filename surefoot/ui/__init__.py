"""The chat page, and the service behind it."""

from surefoot.errors import needing_extra

with needing_extra("ui"):
    from surefoot.ui.app import create_app

__all__ = ["create_app"]
