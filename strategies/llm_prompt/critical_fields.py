"""The latest value of each critical field, found by the harness and not taken from a model."""

import re
from functools import cache
from typing import NamedTuple

from prunebench.history import History
from prunebench.history.text import sentences
from strategies.parts.codes import codes_in

_LINK = r"""\\?["']?\s*(?::|=|\b(?:is now|is actually|is|are|was|should be|changed to|to)\b)\s*\\?["']?"""


class FieldValue(NamedTuple):
    value: str
    message: int


@cache
def _name_pattern(field: str) -> re.Pattern[str]:
    """`booking reference` also matches `booking_reference` and `bookingReference`."""
    parts = re.findall(r"[A-Z]?[a-z0-9]+|[^\W_]+", field)
    return re.compile(r"(?<![a-z0-9])" + r"[\s_-]*".join(map(re.escape, parts)) + r"(?![a-z0-9])", re.I)


def carriers(history: History, field: str) -> list[FieldValue]:
    """Each value that the history gives the field, oldest first."""
    name, found, asked = _name_pattern(field), list[FieldValue](), False
    for index, message in enumerate(history.messages):
        if message.role == "system":
            continue
        text, before = message.content, len(found)
        for mention in name.finditer(text):
            if value := _value_after(text[mention.end() : mention.end() + 200]):
                found.append(FieldValue(value, index))
        # "What is your order number?" is answered by a bare "It's 5531".
        if asked and message.role == "user" and len(found) == before and (bare := codes_in(text)):
            found.append(FieldValue(bare[0], index))
        asked = message.role == "assistant" and len(found) == before and bool(name.search(text))
    return found


def _value_after(rest: str) -> str | None:
    clause = (sentences(rest) or [""])[0]
    change = re.match(r"\s*(?:(?:has |was )?changed )?from \S+ (?=to )", clause)
    clause = clause[change.end() :] if change else clause
    if link := re.match(_LINK, clause):
        phrase = re.split(r"""["\\;}\]]|,\s|,"|\s(?:and|but|not)\s""", clause[link.end() :])[0].strip(" .!")
        if phrase and not phrase.endswith("?"):
            exact = codes_in(phrase)
            return exact[0] if exact and phrase.lstrip("*#").startswith(exact[0]) else phrase[:80]
    nearby = codes_in(" ".join(clause.split()[:4]))
    return nearby[0] if nearby else None
