"""What a value means where it stands. A rewrite that has the value, and says something else of it, has lost it."""

import re
from collections.abc import Iterator
from itertools import islice

from prunebench.history.messages import Message
from prunebench.history.text import STOPWORDS, places_of, stem, without_line_numbers

REACH = 240  # characters on each side of a value
WORDS_BEFORE = 3
PLACES_READ = 12  # in one message
_WORD = re.compile(r"[\w./@-]*\w")
_IS_A_VALUE = re.compile(r"\d|/|@")
_KEY_ENDS = re.compile(r"""[\\"'*`]*\s*[:=]""")
_OPENS_AN_OBJECT = re.compile(r"""([{\[])\s+(?=[{"])""")
_BETWEEN_FIELDS = re.compile(r""",\s*(?=\{?"[\w-]+"\s*:)""")
_NAMED_AFTER = re.compile(r"""["'`]?\s*(?:\(|(?:is|was|are) )((?:[^\W\d]+ ?){1,4})""")
_VAGUE = frozenset(map(stem, ["id", "ids", "number", "value", "key", "name", "code", "item", "data", "result"]))


def meanings(message: Message, value: str) -> frozenset[str]:
    """The words that label the value, the tool that was called with it, and the words that it stands between."""
    text = message.content.replace("\\n", "\n").casefold()
    found: set[str] = set()
    for start in islice(places_of(text, value), PLACES_READ):
        end = start + len(value.casefold())
        before = _a_field_a_line(text[max(0, start - REACH) : start])
        after = _a_field_a_line(text[end : end + REACH]).partition("\n")[0]
        line_start = without_line_numbers(before.rpartition("\n")[2])
        found.update(_telling(_label(before)))
        if named := _NAMED_AFTER.match(after):
            found.update(_telling(named[1].split()))
        found.add(f"between {_WORD.findall(line_start)[-1:]} and {_WORD.findall(after)[:1]}")
    for call in message.calls:
        if value.casefold() in call.arguments.casefold():
            found.update(_telling([call.name.casefold()]))
    return frozenset(found)


def _a_field_a_line(text: str) -> str:
    """So that JSON means the same however it is laid out."""
    return _BETWEEN_FIELDS.sub("\n", _OPENS_AN_OBJECT.sub(r"\1", text))


def _label(before: str) -> list[str]:
    """The key of the value or of the list that it is in, or else the last few words of its line."""
    words: list[str] = []
    for word in reversed(list(_WORD.finditer(before))):
        if _IS_A_VALUE.search(word[0]) or word[0] in STOPWORDS:
            continue
        is_a_key = _KEY_ENDS.match(before, word.end())
        if is_a_key and not words and _telling([word[0]]) - _VAGUE:
            return [word[0]]
        if "\n" in before[word.end() :] or len(words) == WORDS_BEFORE:
            break
        words.append(word[0])
    return words


def _telling(words: list[str]) -> set[str]:
    """A word such as "id" fits any value, so it counts only where there is no other."""
    parts = set(_parts(words))
    return parts - _VAGUE or parts


def _parts(words: list[str]) -> Iterator[str]:
    for word in words:
        yield from (stem(part) for part in re.split(r"[_.-]", word) if part and part not in STOPWORDS)
