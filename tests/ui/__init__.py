"""The chat page and its service."""
