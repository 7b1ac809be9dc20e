"""The results that state an agent's task. It needs them to the end, however long ago it fetched them."""

import re
from collections.abc import Iterator

from prunebench.history import tools
from prunebench.history.messages import ToolCall

_INSTRUCTIONS = re.compile(
    r"(?:agents|claude|gemini|skill|spec|specification|plan|task|instruction|requirement)s?(?![a-z]).*\.md$", re.I
)
_TICKET = re.compile(
    r"https?://[^\s)>\"']{8,200}|\b[A-Z]{2,8}-\d+\b|(?<=#)\d{2,}\b|\b[\w-]{1,80}\.(?:md|rst|txt|pdf)\b"
)
_SIZES = ("offset", "limit", "timeout")
TICKETS_WITHIN = 5000  # characters


def fetches_the_task(call: ToolCall, tickets: frozenset[str]) -> bool:
    """It reads a file of instructions, or an issue, address or document that the user has named."""
    if tools.edits(call):
        return False
    named = {name for text in _short_arguments(call) for name in (*tickets_in(text), *text.split())}
    return any(map(_INSTRUCTIONS.match, tools.files_of(call))) or not tickets.isdisjoint(named)


def tickets_in(text: str) -> frozenset[str]:
    return frozenset(_TICKET.findall(text[:TICKETS_WITHIN]))


def _short_arguments(call: ToolCall) -> Iterator[str]:
    texts = (str(value) for name, value in call.named_values if name not in _SIZES)
    return (text for text in texts if len(text) <= tools.SHORT_ARGUMENT)
