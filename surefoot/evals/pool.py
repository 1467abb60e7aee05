"""Do an evaluation's runs side by side."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import copy_context
from typing import TypeVar

from surefoot.evals.progress import Progress
from surefoot.messages import say
from surefoot.runtime.waiting import until_interrupted

T = TypeVar("T")


def run_each(
    work: Callable[[T], None], jobs: Sequence[T], workers: int, cancel: threading.Event, progress: Progress
) -> None:
    """Ctrl-C or an error sets `cancel`. No job starts after that, and those that are under way can still report."""

    def unless_cancelled(job: T) -> None:
        if not cancel.is_set():
            work(job)

    def everything() -> None:
        with ThreadPoolExecutor(workers) as pool:
            try:
                futures = [pool.submit(copy_context().run, unless_cancelled, job) for job in jobs]
                for done, future in enumerate(as_completed(futures), 1):
                    future.result()
                    if not cancel.is_set():
                        progress(say("evals.running"), done, len(jobs))
            finally:
                cancel.set()

    until_interrupted(everything, cancel)
