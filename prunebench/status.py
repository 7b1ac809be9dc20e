"""Text for the terminal. A progress bar takes over the notes on slow work while it is shown."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listeners: list[Callable[[str], object]] = []


def printable(text: object) -> str:
    """A log's control characters would steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", str(text))


def show(text: object = "") -> None:
    print(printable(text), flush=True)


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
