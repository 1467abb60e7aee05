"""Serving to many users: the graphs as a server offers them, tokens, and the filter on requests."""
