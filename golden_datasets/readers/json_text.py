"""JSON text of any size, a value at a time.

One parser reads small and large files. The streaming libraries refuse what Python writes and reads, such as NaN or half
an emoji.
"""

import json
import re
from typing import IO, Any

BLOCK_CHARACTERS = 1 << 22
_LOOKAHEAD = 16  # a number, a word or an escape that the end of a block has cut starts within so many characters of it
_NOT_SPACE = re.compile(r"\S")
_DECODER = json.JSONDecoder()


class TooLarge(Exception):
    """A value has more characters than the limit."""


class JsonText:
    def __init__(self, file: IO[str], limit: int) -> None:
        self.line = 1  # of the next value or, after an error, of the fault
        self._file, self._limit = file, limit
        self._text, self._at = "", 0

    def peek(self) -> str:
        """The next character that is no space, or nothing at the end of the file."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._move_to(len(self._text))
            if not self._read_more():
                return ""
        self._move_to(found.start())
        return found[0]

    def take(self, character: str) -> bool:
        """Pass over it if it comes next."""
        if self.peek() != character:
            return False
        self._at += 1
        return True

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                may_be_cut = error.msg.startswith("Unterminated string") or self._is_near_the_end(error.pos)
                if may_be_cut and self._read_more():
                    continue
                self._move_to(error.pos)
                raise
            if end - self._at > self._limit:
                raise TooLarge
            if not self._is_near_the_end(end) or not self._read_more():
                self._move_to(end)
                return value

    def _is_near_the_end(self, position: int) -> bool:
        return len(self._text) - position < _LOOKAHEAD

    def _read_more(self) -> bool:
        """As much again as is waiting, so that a long value is parsed only a few times."""
        waiting = len(self._text) - self._at
        room = self._limit + _LOOKAHEAD - waiting
        if room <= 0:
            raise TooLarge
        more = self._file.read(min(max(BLOCK_CHARACTERS, waiting), room))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._at, position)
        self._at = position
