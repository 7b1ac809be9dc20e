"""Conversations that take turns, so that one's Python runs while another waits for a local model.

Only one runs Python at a time. So a pruner's time is its own, and threads do not fight over the interpreter.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


class _Line:
    """The thread at its head may run. A plain lock would let that thread take it back at once."""

    def __init__(self) -> None:
        self._waiting: deque[int] = deque()
        self._moved = threading.Condition()
        self.closed = False

    def join(self) -> None:
        with self._moved:
            self._waiting.append(threading.get_ident())
            self._moved.wait_for(lambda: self._waiting[0] == threading.get_ident())
        if self.closed:
            raise CancelledError

    def leave(self) -> None:
        with self._moved:
            self._waiting.popleft()
            self._moved.notify_all()


_line: ContextVar[_Line | None] = ContextVar("line", default=None)


def in_turns(work: Callable[[T], R], items: Iterable[T], at_once: int) -> Iterator[R]:
    """The results, in the order of the items. An error or an interrupt stops the other work at its next turn."""
    if at_once == 1:
        yield from map(work, items)
        return
    line = _Line()

    def in_turn(item: T) -> R:
        _line.set(line)
        try:
            line.join()
            return work(item)
        finally:
            line.leave()

    started: deque[Future[R]] = deque()
    with ThreadPoolExecutor(at_once) as pool:
        try:
            for item in items:
                started.append(pool.submit(in_turn, item))
                if len(started) == 2 * at_once:  # so that one long item does not leave the threads idle
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
        finally:
            line.closed = True


@contextmanager
def aside() -> Iterator[None]:
    """For a wait in which others may run."""
    line = _line.get()
    if line:
        line.leave()
    token = _line.set(None)
    try:
        yield
    finally:
        _line.reset(token)
        if line:
            line.join()


def pass_turn() -> None:
    with aside():
        pass
