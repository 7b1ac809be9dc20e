"""Which messages hold a value. An index of words keeps this from reading the whole log for each one."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from prunebench.history.history import History
from prunebench.history.messages import Message
from prunebench.history.text import SHORTEST_LINE, ascii_words, mentions, without_line_numbers


class Lookup:
    """Each call gives the same messages as the last, or those and more."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._with_word: defaultdict[bytes, list[int]] = defaultdict(list)
        self._found: dict[str, tuple[int, list[int]]] = {}  # how many were searched, and those that hold it

    def holders(self, messages: Sequence[Message], value: str) -> list[int]:
        for index in range(len(self._texts), len(messages)):
            self._texts.append(messages[index].content.casefold())
            # In a call's JSON arguments, a word may follow the two characters of a line break.
            for word in ascii_words(self._texts[index]) | ascii_words(self._texts[index].replace("\\n", " ")):
                self._with_word[word].append(index)
        searched, found = self._found.get(value, (0, []))
        if searched < len(self._texts):
            lists = [self._with_word.get(word, []) for word in ascii_words(value.casefold())]
            candidates: Sequence[int] = min(lists, key=len) if lists else range(len(self._texts))
            new = candidates[bisect_left(candidates, searched) :]
            found = found + [index for index in new if mentions(self._texts[index], value)]
            self._found[value] = len(self._texts), found
        return found


def holders(conversation: History, value: str, before: int) -> list[int]:
    found = conversation.lasting.of(Lookup).holders(conversation.messages, value)
    return found[: bisect_left(found, before)]


class Lines:
    """Which messages hold a line, or a passage in order and as spaced."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._with_line: defaultdict[str, list[int]] = defaultdict(list)

    def having_read(self, messages: Sequence[Message]) -> "Lines":
        for index in range(len(self._texts), len(messages)):
            self._texts.append(text_as_spaced(messages[index]))
            for found in set(_long_lines(self._texts[index])):
                self._with_line[found].append(index)
        return self

    def with_line(self, line: str, before: int) -> list[int]:
        """Whatever its indent."""
        indices = self._with_line.get(line, [])
        return indices[: bisect_left(indices, before)]

    def holders(self, passage: str, before: int) -> list[int]:
        """A quote may start and end within a line, so the lines that it has whole are tried first."""
        lines = _long_lines(passage)
        whole = lines[1:-1][:1] or lines
        candidates = sorted({index for line in whole for index in self.with_line(line, before)})
        return [index for index in candidates if passage in self._texts[index]]


def lines_of(conversation: History) -> Lines:
    return conversation.lasting.of(Lines).having_read(conversation.messages)


def text_as_spaced(message: Message) -> str:
    arguments = (text for call in message.calls for text in call.values if isinstance(text, str))
    return spaced("\n".join([message.text, *(result.text for result in message.results), *arguments]))


def spaced(text: str) -> str:
    """With its indents, but without the line numbers that a tool put before them, or the spaces that end a line."""
    return "\n".join(line.rstrip() for line in without_line_numbers(text).split("\n")).strip("\n")


def _long_lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.split("\n")) if len(line) >= SHORTEST_LINE]
