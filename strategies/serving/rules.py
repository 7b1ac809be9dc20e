"""A strategy's output as it is sent: clipped if it must be, and within the provider's further rules."""

from dataclasses import replace

import numpy as np

from prunebench.errors import BudgetError
from prunebench.formats.anthropic import binds_thinking
from prunebench.formats.base import as_entry
from prunebench.formats.validity import reasoning_is_claudes, repeated_roles
from prunebench.history import History
from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned, Reason, whole
from strategies.chain import compose
from strategies.parts.base import Request, Strategy
from strategies.serving.clipping import clip_running_step


class _MadeAfter(dict[int, int | None]):
    """For each message with thinking, a hash of the request that it answered. None where that is not known."""


class _WithoutThinking(dict[Message, Message]):
    pass


class _FellBackAt(set[int]):
    """The requests that went whole since pruning failed, each known by its number of messages."""


def serve_whole(request: Request) -> Pruned:
    """In place of a pruner that failed. Bound thinking may have been made on a pruned history, so it goes."""
    history = _under_its_rules(request).history
    history.lasting.line.of(_FellBackAt).add(len(history))
    pruned, start = whole(history), 0
    while "bound_thinking" in history.envelope.rules and (stale := _first_stale(pruned, {}, start, False)):
        start = stale[0]
        pruned = _without_thinking(pruned, start)
    return pruned


def _under_its_rules(request: Request) -> Request:
    rules, envelope = request.rules, request.history.envelope
    if envelope.path and binds_thinking(envelope.model, envelope.request.get("thinking")):
        rules |= {"bound_thinking"}
    return replace(request, history=request.history.under(rules)) if rules else request


def serve(strategy: Strategy, request: Request) -> Pruned:
    """Someone else's pruner is never repaired. Where it breaks a rule, the output says so."""
    request = _under_its_rules(request)
    rules = request.history.envelope.rules
    try:
        pruned = strategy.prune(request)
    except BudgetError as overflow:
        if not request.clip:
            raise
        clipped = clip_running_step(request, overflow)
        pruned = compose(clipped, strategy.prune(replace(request, history=clipped.output)))
    if "alternate" in rules and not _is_foreign(strategy):
        pruned = _alternating(strategy, request, pruned)
    if "bound_thinking" in rules and request.history.has("thinking").any():
        pruned = _with_bound_thinking(strategy, request, pruned)
    return pruned


def _is_foreign(strategy: Strategy) -> bool:
    return any(part.foreign for part in strategy.parts)


def _alternating(strategy: Strategy, request: Request, pruned: Pruned) -> Pruned:
    """Selection keeps turns whole, so only a summary or a reminder can repeat a role. A word goes between them."""
    format, tokenizer, order, added = request.history.format, request.models.tokenizer, pruned.order, list(pruned.added)
    for place in reversed(repeated_roles(pruned.output)):
        before, after = pruned.sources[place - 1 : place + 1]
        if before < 0 or after != before + 1:
            order = np.insert(order, place, len(request.history) + len(added))
            entry = format.assistant_entry("OK.") if pruned.output.has("user")[place] else format.user_entry("Go on.")
            added += format.read(entry)
    filled, budget = replace(pruned, order=order, added=added), getattr(strategy.parts[-1], "max_tokens", None)
    if len(order) > len(pruned.order) and budget and (excess := filled.tokens(tokenizer) - budget) > 0:
        if len(strategy.parts) > 1 or excess >= budget:
            raise BudgetError(budget + excess, budget)
        tighter = strategy.model_copy(update={"max_tokens": budget - excess})
        return _alternating(tighter, request, tighter.prune(request))
    return filled


def _with_bound_thinking(strategy: Strategy, request: Request, pruned: Pruned) -> Pruned:
    """A thinking block holds only after the very messages that were sent when it was made.

    So each block's own request is served again, once, and what that sent is compared with what now precedes the block.
    """
    history = request.history
    made_after = history.lasting.line.of(_MadeAfter, repr(strategy), request.terms)
    for index in np.flatnonzero(history.has("thinking")).tolist():
        if index not in made_after:
            made_after[index] = _sent_before(strategy, request, index)
    start, survives_edits = 0, all(part.edits_rarely or part.foreign for part in strategy.parts)
    while stale := _first_stale(pruned, made_after, start, survives_edits):
        start, index = stale
        if _is_foreign(strategy):
            return replace(pruned, unbound=(index,))
        pruned = _without_thinking(pruned, start)
    return pruned


def _start_of_reply(history: History, index: int) -> int:
    while index > 0 and history.has("assistant")[index - 1]:
        index -= 1
    return index


def _sent_before(strategy: Strategy, request: Request, index: int) -> int | None:
    index = _start_of_reply(request.history, index)
    if not index or index in request.history.lasting.line.of(_FellBackAt):
        return None
    try:
        return int(serve(strategy, request.earlier(index)).prefix_hashes[-1])
    except BudgetError:
        return None


def _first_stale(
    pruned: Pruned, made_after: dict[int, int | None], start: int, survives_edits: bool
) -> tuple[int, int] | None:
    """Its place in the output, and its index in the history."""
    history, thinks = pruned.history, pruned.output.has("thinking")
    if not reasoning_is_claudes(history):
        thinks = thinks & ~pruned.output.has("binds_next")
    for place in (start + np.flatnonzero(thinks[start:])).tolist():
        index = int(pruned.sources[place])
        reply_starts_at = max(0, place - (index - _start_of_reply(history, index)))
        follows_an_edit = not survives_edits and not np.array_equal(pruned.order[:place], np.arange(index))
        if follows_an_edit or made_after.get(index) != int(pruned.prefix_hashes[reply_starts_at]):
            return place, index
    return None


def _without_thinking(pruned: Pruned, place: int) -> Pruned:
    history, format = pruned.history, pruned.history.format
    number, index = int(pruned.order[place]), int(pruned.sources[place])
    message = history.messages[number] if number < len(history) else pruned.added[number - len(history)]
    if message.binds_next:  # the item is nothing but thinking
        reasons = pruned.reasons.copy()
        reasons[index] = Reason.NOT_CHOSEN
        stable = pruned.settled - 1 if place < pruned.settled else pruned.settled
        return replace(pruned, order=np.delete(pruned.order, place), reasons=reasons, stable=stable)
    stripped = history.lasting.of(_WithoutThinking)
    if message not in stripped:
        rest = format.without_thinking(as_entry(message.raw)) or format.assistant_entry("(thinking removed)")
        stripped[message] = format.edited(message, lambda _: rest)
        stripped[message].thinking = None
    if number < len(history):
        return replace(pruned.replacing(np.array([index]), [stripped[message]], Reason.EDITED), stable=pruned.settled)
    return replace(pruned, added=[stripped[message] if each is message else each for each in pruned.added])
