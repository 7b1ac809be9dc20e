"""Cache markers on a pruned request, at the breakpoints that the bill assumes."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from prunebench.billing.breakpoints import Continuation, breakpoints
from prunebench.errors import BudgetError
from prunebench.formats.base import Entry, as_entry, markers_in, unmarked
from prunebench.history import History
from prunebench.history.pruned import Pruned
from strategies.parts.base import Request, Strategy
from strategies.serving.rules import serve

HOUR = 3600
_CACHES_UNASKED = re.compile(r"(?:^|/)(?:gpt-|o\d|gemini|deepseek)")


class _PartsSent(dict[int, np.ndarray | None]):
    """By the latest requests, each known by its number of messages."""


def are_taken(history: History) -> bool:
    """Other providers cache unasked, and some of them refuse a field that they do not know."""
    return history.format.takes_breakpoints and not _CACHES_UNASKED.search(history.envelope.model or "")


def places(strategy: Strategy, request: Request, pruned: Pruned) -> list[int]:
    """They depend on the two requests before this one, which are served again where they are not remembered."""
    history = request.history
    sent = history.lasting.line.of(_PartsSent, repr(strategy), request.terms)

    def parts_sent(position: int) -> np.ndarray | None:
        if position in sent:
            return sent[position]
        try:
            return serve(strategy, request.earlier(position)).parts
        except BudgetError:
            return None

    earlier = {position: parts_sent(position) for position in history.reply_starts[-2:]}
    sent.clear()
    sent.update({**earlier, len(history): pruned.parts})
    second_last, last = [None, None, *earlier.values()][-2:]
    before = Continuation() if last is None else Continuation.of(second_last, last)
    return breakpoints(pruned, Continuation.of(last, pruned.parts), before)


def placed(output: list[Any], entries: list[Any], request: Request, at: list[int]) -> Any:
    """A request may have four markers, so ours replace all of the caller's. `entries` are those that came in."""
    format, envelope = request.history.format, request.history.envelope
    ours = marker(request, entries)
    output = [_without_markers(entry) for entry in output]
    for place in filter(None, at):
        output[place - 1] = format.with_breakpoint(as_entry(output[place - 1]), ours)
    if not envelope.path:
        return output
    body = unmarked(envelope.request) | {envelope.path[-1]: output}
    if 0 in at:
        body = format.with_system_breakpoint(body, ours)
    return replace(envelope, path=envelope.path[:-1]).wrap(body)


def _without_markers(entry: Any) -> Any:
    return unmarked(entry) if next(markers_in(entry), None) else entry


def marker(request: Request, entries: list[Any]) -> Entry:
    """It lasts an hour where the caller's did, or where the setting says so."""
    callers = markers_in([request.history.envelope.request, *entries])
    seconds = request.prompt_cache.seconds or 0
    if any(each.get("ttl") == "1h" for each in callers) or (seconds >= HOUR and request.prompt_cache.write >= 2):
        return {"type": "ephemeral", "ttl": "1h"}
    return {"type": "ephemeral"}
