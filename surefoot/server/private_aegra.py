"""All that Surefoot knows of Aegra's tables. `tests/serving/test_aegra.py` checks it against a real server."""

from functools import cache

from surefoot.stores.opening import open_threads

# Aegra lists its own threads in `thread`. LangGraph keeps everyone's in `checkpoints`. `thread_options` is Surefoot's.
_IS_LOCAL = """
SELECT EXISTS (SELECT 1 FROM thread_options WHERE thread_id = ?)
    OR EXISTS (SELECT 1 FROM checkpoints WHERE thread_id = ?) AND NOT EXISTS (SELECT 1 FROM thread WHERE thread_id = ?)
"""
_threads = cache(open_threads)


def is_local(thread_id: str) -> bool:
    """Did the command line or Python write this thread? It is then marked as such, or stored unknown to Aegra."""
    return bool(_threads().sql(_IS_LOCAL, thread_id, thread_id, thread_id)[0])
