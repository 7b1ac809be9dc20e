"""Words, sentences and passages."""

import re
import textwrap
import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import snowballstemmer

_STOPWORDS = """
a about after all also am an and any are as at be because been before being both but by can could d did do does doing
for from had has have having he her here hers him his how i if in into is it its just ll m me more most my of on or
other our out over re s she should so some such t than that the their them then there these they this those to too up
us ve very was we were what when where which while who whom whose why will with would you your
"""
STOPWORDS = frozenset(_STOPWORDS.split())
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# \w leaves out combining marks, which are the vowels of Hindi and its neighbours.
_MARKS = "".join(mark for mark in map(chr, range(0x300, 0x2000)) if unicodedata.category(mark) in ("Mn", "Mc"))
_LETTERS = rf"[^\W_{_UNSPACED}]"
_WORD = re.compile(rf"([{_UNSPACED}]+)|({_LETTERS}+(?:[{_MARKS}]+{_LETTERS}*)*)")
_SENTENCE_END = re.compile(r"(?<=[.!?。])(?<!\b[A-Z0-9]\.)\s+|\n+")
_VALUE_STARTS = re.compile(r"(?:(?<![a-z0-9])|(?<=\\n))(?<!\d\.)")
_VALUE_ENDS = re.compile(r"(?![a-z0-9]|\.\d*[1-9])")
_LINE_NUMBER = re.compile(r"^ *\d+[→\t:|-]", re.M)
SHORTEST_LINE = 12
_ONLY_ALPHANUMERIC = bytes(byte if bytes([byte]).isalnum() else 32 for byte in range(256))

_stemmer = snowballstemmer.stemmer("english")
_stemmer_lock = threading.Lock()


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    with _stemmer_lock:
        return str(_stemmer.stemWord(word[:40]))


def words(text: str) -> list[str]:
    """Lower-case words. Chinese, Japanese and Korean give character pairs, which need no dictionary."""
    found = []
    for unspaced, word in _WORD.findall(text.casefold()):
        found += [word] if word else [unspaced[i : i + 2] for i in range(max(1, len(unspaced) - 1))]
    return found


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning."""
    return [stem(word) for word in words(text) if word not in STOPWORDS]


@lru_cache(maxsize=40_000)
def term_set(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


def passages(text: str, size: int) -> list[str]:
    """The text in pieces of at most `size` characters, cut between sentences where it can be."""
    if len(text) <= size:
        return [text] if text.strip() else []
    pieces: list[str] = []
    for sentence in sentences(text):
        for part in textwrap.wrap(sentence, size) if len(sentence) > size else [sentence]:
            if pieces and len(pieces[-1]) + len(part) < size:
                pieces[-1] += " " + part
            else:
                pieces.append(part)
    return pieces


def ascii_words(folded_text: str) -> set[bytes]:
    """The runs of a to z and digits, which are what `mentions` takes for a value's bounds."""
    return set(folded_text.encode(errors="replace").translate(_ONLY_ALPHANUMERIC).split())


def mentions(folded_text: str, value: str) -> bool:
    return next(places_of(folded_text, value), None) is not None


def places_of(folded_text: str, value: str) -> Iterator[int]:
    """Where case-folded text holds the value whole, so that 12 is not found in 1234 or 12.5."""
    value = value.casefold()
    start = folded_text.find(value)
    while start >= 0:
        if _VALUE_STARTS.match(folded_text, start) and _VALUE_ENDS.match(folded_text, start + len(value)):
            yield start
        start = folded_text.find(value, start + 1)


def without_line_numbers(text: str) -> str:
    return _LINE_NUMBER.sub("", text)


def plain_lines(text: str) -> list[str]:
    """The lines that are long enough to be told apart, without indent or line number."""
    lines = (line.strip() for line in without_line_numbers(text).split("\n"))
    return [line for line in lines if len(line) >= SHORTEST_LINE]
