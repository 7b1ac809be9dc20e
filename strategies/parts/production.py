"""`prune` for live traffic."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from prunebench.billing.breakpoints import Continuation, breakpoints
from prunebench.errors import BudgetError, ConfigError, unknown
from prunebench.formats import open_log
from prunebench.formats.base import as_entry, unmarked, without_annotations
from prunebench.history import History
from prunebench.history.pruned import Pruned
from prunebench.models.toolkit import Models
from strategies.parts.base import Request, Strategy, as_step, create
from strategies.parts.memory import private, recall
from strategies.parts.serving import RULES, serve

Protect = Iterable[int] | Callable[[Any], object] | None
_default_models = cache(Models)


def prune(messages: Any, strategy: Any, /, *, clean: bool = False, breakpoints: bool = False, **settings: Any) -> Any:
    """Prune a message list or a request body, and return it in the same format.

    Beside the strategy's own parameters it takes `query`, `models`, `format` and `messages_key`, and:

    - `rules`: further rules of the provider, "bound_thinking" and "alternate".
    - `protect`: the positions of messages that must stay, or a function that says so of a message.
    - `clip`: keep the head and tail of a tool result in the running step that would not fit.
    - `clean`: leave out the fields that only prunebench reads, such as `protected`.
    - `breakpoints`: mark the places up to which Anthropic or Bedrock should cache.

    Raises BudgetError when what must stay is larger than `max_tokens`.
    """
    pruner, request, entries = _set_up(messages, strategy, **settings)
    pruned, history = serve(pruner, request), request.history
    if pruned.fallback:
        logging.getLogger("prunebench").warning("%s fell back: %s", pruner.name, pruned.fallback)
    entry_of, count = history.entry_of.tolist(), len(history)
    output = [
        entries[entry_of[index]] if index < count else private(message.raw)
        for index, message in zip(pruned.order.tolist(), pruned.messages, strict=True)
        if not message.second_of_pair
    ]
    if clean:
        output = [without_annotations(entry) for entry in output]
    return (
        _marked(output, history, _breakpoints(pruner, request, pruned))
        if breakpoints
        else history.envelope.wrap(output)
    )


def explain(messages: Any, strategy: Any, /, **settings: Any) -> Pruned:
    """As `prune`, but return the decision on each message, any fallback and the audit record."""
    return serve(*_set_up(messages, strategy, **settings)[:2])


def _set_up(
    messages: Any,
    strategy: Any,
    /,
    query: str | None = None,
    models: Models | None = None,
    format: str | None = None,
    messages_key: str | None = None,
    rules: Sequence[str] | str | None = None,
    protect: Protect = None,
    clip: bool = False,
    **params: Any,
) -> tuple[Strategy, Request, list[Any]]:
    step = as_step(strategy) | params
    if (name := step.pop("name")) == "oracle":
        raise ConfigError("oracle needs a probe's evidence, so it runs in a sweep alone")
    named_rules = frozenset([rules] if isinstance(rules, str) else rules or ())
    for rule in named_rules - set(RULES):
        raise unknown("rule", rule, RULES)
    pruner, models = create(name, **step), models or _default_models()
    pruner.uses(models)
    entries, envelope = open_log(messages, messages_key)
    history = _protected(recall(entries, envelope, format), entries, protect)
    return pruner, Request(history, history.query if query is None else query, models, named_rules, clip), entries


def _protected(history: History, entries: list[Any], protect: Protect) -> History:
    mask = np.zeros(len(entries), dtype=bool)
    if callable(protect):
        mask[:] = [bool(protect(entry)) for entry in entries]
    elif protect is not None:
        positions = list(protect)
        if outside := [at for at in positions if type(at) is not int or not -len(entries) <= at < len(entries)]:
            raise ConfigError(f"protect={outside[0]!r} is no position among {len(entries)} messages; count from 0")
        mask[positions] = True
    history.shared["protect"] = np.flatnonzero(mask).tobytes()
    return history.protecting(mask[history.entry_of]) if mask.any() else history


def _breakpoints(pruner: Strategy, request: Request, pruned: Pruned) -> list[int]:
    """They depend on the two requests before this one, which are served again from the history."""
    history = request.history
    replies = np.flatnonzero(history.has("assistant")[1:] & ~history.has("assistant")[:-1]) + 1
    sent = history.share(
        ("walk", "sent", repr(pruner), request.rules, history.protection), dict[int, np.ndarray | None]
    )

    def parts(position: int) -> np.ndarray | None:
        if position not in sent:
            earlier = history.at(position)
            try:
                sent[position] = serve(pruner, replace(request, history=earlier, query=earlier.query)).parts
            except BudgetError:
                sent[position] = None
        return sent[position]

    second_last, last = [None, None, *map(parts, replies[-2:].tolist())][-2:]
    sent.clear()
    sent.update({len(history): pruned.parts} | ({int(replies[-1]): last} if len(replies) else {}))
    before = Continuation() if last is None else Continuation.of(second_last, last)
    return breakpoints(pruned, Continuation.of(last, pruned.parts), before)


def _marked(output: list[Any], history: History, places: list[int]) -> Any:
    format, envelope = history.format, history.envelope
    output = [unmarked(entry) for entry in output]
    for place in filter(None, places):
        output[place - 1] = format.with_breakpoint(as_entry(output[place - 1]))
    if not envelope.path:
        return output
    request = {**envelope.request, envelope.path[-1]: output}
    return replace(envelope, path=envelope.path[:-1]).wrap(
        format.with_system_breakpoint(request) if 0 in places else request
    )
