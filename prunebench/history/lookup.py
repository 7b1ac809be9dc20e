"""Which messages hold a value. An index of words keeps this from reading the whole log for each one."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from prunebench.history.history import History
from prunebench.history.messages import Message
from prunebench.history.text import ascii_words, mentions, plain_lines


class Lookup:
    """`messages` may grow between calls."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self._messages = messages
        self._texts: list[str] = []
        self._with_word: defaultdict[bytes, list[int]] = defaultdict(list)
        self._found: dict[str, tuple[int, list[int]]] = {}  # how many were searched, and those that hold it

    def holders(self, value: str) -> list[int]:
        for index in range(len(self._texts), len(self._messages)):
            self._texts.append(self._messages[index].content.casefold())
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


def holders(conversation: History, value: str) -> list[int]:
    return conversation.share("lookup", lambda: Lookup(conversation.messages)).holders(value)


class Lines:
    """Which messages hold a whole line, whatever its indent or the line number that a tool put before it."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self._messages, self._read = messages, 0
        self._with_line: dict[str, list[int]] = {}

    def holders(self, line: str) -> list[int]:
        for index in range(self._read, len(self._messages)):
            for found in message_lines(self._messages[index]):
                self._with_line.setdefault(found, []).append(index)
            self._read = index + 1
        return self._with_line.get(line, [])


def lines_of(conversation: History) -> Lines:
    return conversation.share("lines", lambda: Lines(conversation.messages))


def message_lines(message: Message) -> set[str]:
    arguments = (text for call in message.calls for text in call.values if isinstance(text, str))
    return set(plain_lines("\n".join([message.text, *(result.text for result in message.results), *arguments])))
