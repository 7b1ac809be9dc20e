"""The items of an expected answer, and whether a text holds one. "Lisbon, Oslo and Vienna" has three."""

import calendar
import re
from functools import lru_cache

from prunebench.history.text import terms, words
from prunebench.scoring.values import identifiers

_BETWEEN_ITEMS = re.compile(r"[,;]\s+(?:and )?|\n| and ")
_MONTH = re.compile(rf"\b(?:{'|'.join([*calendar.month_name[1:], *calendar.month_abbr[1:]])})\b", re.I)
_NUMBER_SPELLING = re.compile(r"(?<=\d)(?:,(?=\d{3}\b)|(?:st|nd|rd|th)\b|\.0+\b(?!\.\d))|(?<![\w.:,-])0(?=\d\b|\d:)")
_BEFORE_AM_OR_PM = re.compile(r"(?<=\d)(?=[ap]m\b)")
_WITH_DIGITS = re.compile(r"\b(?:[a-z]+-)?[a-z]*\d(?:[a-z\d]|[.:]\d)*")

Item = frozenset[str]  # its key words


def items_of(reference: str, question: str) -> list[Item]:
    """Without the question's own words, which any reply may repeat."""
    # In "the assistant gives the number A-4100", the rest is no part of the answer.
    ids = [id for id in identifiers(reference) if id[0].isalpha() and id not in question]
    parts = _BETWEEN_ITEMS.split(reference)
    if len(parts) == 1 and ids:
        parts = ids
    items = [key_words(part) - key_words(question) for part in parts]
    return [item for item in items if item] or [key_words(reference) or frozenset(words(reference))]


def share_held(references: tuple[str, ...], question: str, text: str) -> float:
    """The share of a reference's items that stand in the text, for the reference that it comes closest to."""
    said = key_words(text) | frozenset(words(text))
    shares = []
    for reference in references:
        items = items_of(reference, question)
        shares.append(sum(item <= said for item in items) / len(items))
    return max(shares, default=0.0)


@lru_cache(maxsize=20_000)
def key_words(text: str) -> frozenset[str]:
    """Stems, ids and numbers. "14-Jul" has the same as "July 14th", and "$1,200" the same as "1200"."""
    plain = _MONTH.sub(lambda month: f" {month[0][:3]} ", text).casefold()
    plain = _BEFORE_AM_OR_PM.sub(" ", _NUMBER_SPELLING.sub("", plain))
    return frozenset(_WITH_DIGITS.findall(plain)) | frozenset(terms(_WITH_DIGITS.sub(" ", plain)))
