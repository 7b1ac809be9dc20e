"""What a recorded step took from its history, and could not have written without it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from golden_datasets.readers.prose import words_taken
from prunebench.history import History, tools
from prunebench.history.conversations import Probe
from prunebench.history.lookup import holders, lines_of, spaced, text_as_spaced
from prunebench.history.messages import Message
from prunebench.history.text import mentions, plain_lines
from prunebench.scoring.values import identifiers

QUOTED_SHARE = 0.8  # of an argument's lines stand in the history, if it is a quote and not new text
_NUMBER = re.compile(r"[\d.:/-]+")
_LONG_NUMBER = re.compile(r"\d{5}|\d{4}-\d\d-\d\d|\d+\.\d+\.\d+")
_CODE_OR_PATH = re.compile(r"/.*[./]|\d.*\d.*\d|@.*\.")
# A model knows these without being told.
_COMMON_KNOWLEDGE = re.compile(
    r"[a-z]{1,7}-?(?:8|16|32|64|128|256|512)|\d+(?:st|nd|rd|th|px|ms|[a-z])?-?[a-z]*|(?:to|is|as|from|into|get|set)_[a-z]+"
    r"|(?:unwrap|map|ok|and|or|starts|ends|push|iter|serde|node|assert)_[a-z_]+|dev/null|noreply@.*|.*claude\.com/.*"
)


def as_needed(probe: Probe, history: History) -> Probe:
    """The step with the values and the uncommon words that it needed, less those that its own request holds."""
    probe = with_exact_needs(probe, history)
    at_hand = _at_hand(history, probe.position)
    values = [value for (value,) in probe.state if not mentions(at_hand, value)]
    words = words_taken(_reply(probe, history), history, probe.position, at_hand)
    return replace(probe, state=tuple((value,) for value in dict.fromkeys([*values, *words])))


def with_exact_needs(probe: Probe, history: History) -> Probe:
    """The step with only the ids, paths and amounts that it took, and with the passages that it quotes."""
    reply = _reply(probe, history)
    quotes = dict.fromkeys(_quotes(reply, history, probe.position))
    taken = set(_taken(reply, history, probe.position))
    return replace(probe, state=tuple(value for value in probe.state if value[0] in taken), quotes=tuple(quotes))


def _reply(probe: Probe, history: History) -> list[Message]:
    return list(takewhile(lambda message: message.role == "assistant", history.messages[probe.position :]))


def _at_hand(history: History, position: int) -> str:
    """The user's current message and the protected ones, case-folded. The gate guards those by themselves."""
    asked = history.at(position)
    stays = (asked.current & ~asked.has("tool")) | asked.has("protected")
    texts = (asked.messages[index].content for index in np.flatnonzero(stays))
    return "\n".join([history.envelope.system, *texts]).casefold()


def _taken(reply: Sequence[Message], history: History, position: int) -> Iterator[str]:
    for message in reply:
        yield from _taken_in_prose(message.text, history, position)
        for call in message.calls:
            for name, given in call.named_values:
                text = str(given).strip()
                if tools.is_commentary(name) or tools.is_an_option(name):
                    continue
                if "\n" in text:  # new text; what it copies whole is a quote
                    yield from (value for value in _taken_in_prose(text, history, position) if _is_rare(value))
                    continue
                yield from _taken_in_prose(text, history, position)
                if _is_a_value(name, text, history, position):
                    yield text


def _taken_in_prose(text: str, history: History, position: int) -> Iterator[str]:
    for value in identifiers(text):
        if _NUMBER.fullmatch(value) and not _LONG_NUMBER.search(value):
            # A short number stands somewhere in any long history. An amount of money is seldom there by chance.
            if f"${value}" in text and _was_given(value, history, position):
                yield value
        elif not _COMMON_KNOWLEDGE.fullmatch(value):
            yield value


def _is_rare(value: str) -> bool:
    return bool(_CODE_OR_PATH.search(value)) or value.count("_") >= 2


def _is_a_value(name: str, text: str, history: History, position: int) -> bool:
    """Whether a whole argument was taken. A plain word or a command that only the agent has said is its own."""
    if _NUMBER.fullmatch(text):
        return _was_given(text, history, position)
    if any(_taken_in_prose(text, history, position)):
        return True
    return not tools.is_code(name) and _was_given(text, history, position)


def _was_given(value: str, history: History, position: int) -> bool:
    """By the user or a tool, and not as a line number."""
    earlier = (history.messages[index] for index in reversed(holders(history, value, before=position)))
    return any(mentions(text_as_spaced(m).casefold(), value) for m in earlier if m.role != "assistant")


def _quotes(reply: Sequence[Message], history: History, position: int) -> Iterator[str]:
    arguments = (value for message in reply for call in message.calls for value in call.values)
    for text in arguments:
        if isinstance(text, str) and _is_a_quote(text, history, position):
            yield from _passages(spaced(text).split("\n"), history, position)


def _is_a_quote(text: str, history: History, position: int) -> bool:
    if "\n" not in text.strip():
        return False
    lines = plain_lines(text)
    known = [line for line in lines if lines_of(history).with_line(line, before=position)]
    return bool(known) and len(known) >= QUOTED_SHARE * len(lines)


def _passages(lines: list[str], history: History, position: int) -> Iterator[str]:
    """The longest runs of the lines that stand as they are in one earlier message."""

    def stands(start: int, end: int) -> bool:
        return bool(lines_of(history).holders("\n".join(lines[start:end]), before=position))

    if stands(0, len(lines)):
        yield "\n".join(lines)
        return
    start = 0
    while start < len(lines):
        end, stride = start + 1, len(lines)
        if stands(start, end):
            while stride:  # a run that stands also stands when cut shorter, so its end is found by halving
                if end + stride <= len(lines) and stands(start, end + stride):
                    end += stride
                else:
                    stride //= 2
            yield "\n".join(lines[start:end])
        start = end
