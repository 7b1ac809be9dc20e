"""The messages that pruners add to one conversation. Each is numbered and measured once, however often it is sent."""

import threading
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from prunebench.history.columns import Column, join, take
from prunebench.history.messages import Message


class Additions(dict[Message, int]):
    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._number_of_text: dict[Hashable, int] = {}
        self._columns: dict[Hashable, tuple[np.ndarray, Column | None]] = {}  # each number's row, and the rows
        self._lock = threading.RLock()

    def __missing__(self, message: Message) -> int:
        """Equal messages share a number, as they share a place in the provider's cache."""
        with self._lock:
            text = hash(repr(message.raw)), message.second_of_pair
            number = self[message] = self._number_of_text.setdefault(text, len(self.messages))
            if number == len(self.messages):
                self.messages.append(message)
            return number

    def numbers(self, messages: Sequence[Message]) -> np.ndarray:
        return np.fromiter(map(self.__getitem__, messages), np.int64, len(messages))

    def column(self, numbers: np.ndarray, compute: Callable[..., Column], arguments: tuple[object, ...]) -> Column:
        key = compute, arguments
        with self._lock:
            row_of, rows = self._columns.get(key) or (np.zeros(0, dtype=np.int64), None)
            if len(row_of) < len(self.messages):
                row_of = np.append(row_of, np.full(len(self.messages) - len(row_of), -1))
            if len(new := numbers[row_of[numbers] < 0]):
                values = compute([self.messages[number] for number in new], *arguments)
                row_of[new] = row_of.max() + 1 + np.arange(len(new))
                rows = values if rows is None else join(rows, values)
            self._columns[key] = row_of, rows
            assert rows is not None
            return take(rows, row_of[numbers])
