"""Summaries that are safe to put in a history."""

import re
from bisect import bisect_right
from collections.abc import Iterable

from prunebench.errors import SpendCapReached, Unscored
from prunebench.history import times
from prunebench.history.messages import Message
from prunebench.history.tokens import Tokenizer
from strategies.parts.base import Request

SUMMARY_LABEL = "[Summary of earlier messages] "
_REFUSAL = re.compile(
    r"\W*(?:(?:i'm |i am )?(?:sorry|afraid)|i apologi[sz]e|unfortunately|as an ai\b[^,.]*)?[\s,.]*(?:but )?"
    r"i(?: must decline| (?:can't|cannot|can not|won't|will not)\b|(?:'m| am) (?:unable|not able)| don't know\W*$)",
    re.I,
)


class NoSummary(Exception):
    pass


class NoShorter(NoSummary):
    pass


def transcript(messages: Iterable[Message]) -> str:
    """The first message of each day has its date, so that a summary can say when "yesterday" was."""
    lines, last_day = [], None
    for message in messages:
        if message.time is None or message.date:  # a data set's date is in the line already
            lines.append(message.line)
            continue
        day = times.iso(message.time)[:10]
        lines.append(message.line if day == last_day else f"[{day}] {message.line}")
        last_day = day
    return "\n".join(lines)


def summary_of(request: Request, text: str, max_tokens: int, prompt: str | None = None) -> str:
    """`prompt` is the user's own. The text goes where it says [HISTORY], or else after it."""
    model = request.models.summariser
    try:
        if prompt is None:
            summary = model.summarise(text, max_tokens).strip()
        else:
            filled = prompt.replace("[HISTORY]", text) if "[HISTORY]" in prompt else f"{prompt.rstrip()}\n\n{text}"
            summary = model.complete([filled], max_tokens)[0].strip()
    except SpendCapReached:
        raise
    except Unscored as reason:
        raise NoSummary(str(reason)) from None
    if not summary or _REFUSAL.match(summary.replace("’", "'")):
        raise NoSummary("the summariser refused, or wrote nothing")
    if len(SUMMARY_LABEL + summary) >= len(text):
        raise NoShorter("the summary was no shorter")
    return summary


def condensed(request: Request, summary: str, max_tokens: int) -> str:
    """A summary that is too long goes to the model once more, with a limit that is as much lower as it went over."""
    size = request.models.tokenizer.count(summary)
    if size > max_tokens:
        return summarise(request, summary, max(max_tokens // 4, max_tokens * max_tokens // size)) or summary
    return summary


def cut_to(summary: str, max_tokens: int, tokenizer: Tokenizer) -> str:
    """Between words where it has any, since half of an id would read as another id."""
    if tokenizer.count(summary) <= max_tokens:
        return summary
    ends = [space.start() for space in re.finditer(r"\s+|(?<=[。，、！？])", summary)]
    for places in (ends, range(1, len(summary))):
        if fitting := bisect_right(places, max_tokens, key=lambda end: tokenizer.count(summary[:end] + "…")):
            return summary[: places[fitting - 1]] + "…"
    return "…"


def summarise(request: Request, text: str, max_tokens: int) -> str | None:
    """None if the model fails or refuses, or if what it writes is no shorter."""
    try:
        return summary_of(request, text, max_tokens)
    except NoSummary:
        return None
