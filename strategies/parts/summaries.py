"""Summaries that are safe to put in a history."""

import re

from prunebench.errors import SpendCapReached, Unscored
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


def summarise(request: Request, text: str, max_tokens: int) -> str | None:
    """None if the model fails or refuses, or if what it writes is no shorter."""
    try:
        return summary_of(request, text, max_tokens)
    except NoSummary:
        return None
