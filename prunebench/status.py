"""What slow work is going on. A progress bar takes these notes over while it is shown."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listeners: list[Callable[[str], object]] = []


def announce(work: str) -> None:
    if _listeners:
        _listeners[-1](work)
    else:
        print(work, file=sys.stderr)


@contextmanager
def shown_by(listener: Callable[[str], object]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
