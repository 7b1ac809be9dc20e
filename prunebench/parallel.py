"""Work that waits on a server runs side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from prunebench.errors import Unscored

T = TypeVar("T")
R = TypeVar("R")


def attempt_each(work: Callable[[T], R], items: Sequence[T], threads: int = 1) -> list[R | Unscored]:
    """Each item's result, or the reason that it has none. Any other error stops the rest."""

    def attempt(item: T) -> R | Unscored:
        try:
            return work(item)
        except Unscored as reason:
            return reason.with_traceback(None)

    if threads == 1:  # else even one item gets a thread, since a notebook's own runs an event loop
        return [attempt(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(attempt, items))
