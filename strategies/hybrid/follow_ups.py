"""A query such as "Fine, which would you suggest?" says nothing of its subject. The turn before it does."""

import re
from dataclasses import replace

from prunebench.history.text import terms
from strategies.parts.base import Request
from strategies.parts.turn_texts import turn_messages

CHARACTERS_A_MESSAGE = 300
_OF_ANY_SUBJECT = frozenset(
    terms(
        """ok okay fine yes yeah sure no not right well great good thanks thank please then now again also else one ones
        another first second third last next best better much many long suggest recommend think choose pick prefer say
        tell explain mean show give go make need want like try use get know remind continue sounds way option example
        name"""
    )
)
_POINTS_BACK = re.compile(
    r"\b(?:it|that|this|those|these|them|they|there|one)\b|^\W*(?:and|what about|how about)\b", re.I
)
_NAME_OR_VALUE = re.compile(r"(?<=\w )[A-Z][a-z]|\d")


def stands_alone(query: str) -> bool:
    of_its_own = set(terms(query)) - _OF_ANY_SUBJECT
    if _NAME_OR_VALUE.search(query) or len(of_its_own) > 2:
        return True
    return bool(of_its_own) and not _POINTS_BACK.search(query)


def with_its_subject(request: Request) -> Request:
    history = request.history
    last_turn = len(history.turn_starts) - 2
    if last_turn < 0 or stands_alone(request.query):
        return request
    said = [message.text[:CHARACTERS_A_MESSAGE] for message in turn_messages(history, last_turn) if message.text]
    return replace(request, query=" ".join([*said[:1], *said[1:][-1:], request.query]))
