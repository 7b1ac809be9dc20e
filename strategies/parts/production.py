"""`prune` for live traffic: only the messages that are new since the last call are read, counted and embedded."""

import copy
import threading
from collections.abc import Hashable
from functools import cache
from typing import Any, NamedTuple

from cachetools import LRUCache

from prunebench.errors import ConfigError
from prunebench.formats import choose_format, open_log, read_entries
from prunebench.formats.providers import OpenAIChat
from prunebench.history import Envelope, History
from prunebench.history.pruned import Pruned
from prunebench.models.toolkit import Models
from strategies.parts.base import Request, create

REMEMBERED_TOKENS = 4_000_000
LOOK_BACK = 32  # how many entries a history may have gained and still be recognised


class _Seen(NamedTuple):
    entries: list[Any]  # private copies, so that a caller's later edits are noticed
    history: History
    size: int


_seen: LRUCache[Hashable, _Seen] = LRUCache(REMEMBERED_TOKENS, getsizeof=lambda seen: seen.size)
_seen_lock = threading.Lock()
_default_models = cache(Models)


def prune(
    messages: Any,
    strategy: str,
    /,
    *,
    query: str | None = None,
    models: Models | None = None,
    format: str | None = None,
    messages_key: str | None = None,
    **params: Any,
) -> Any:
    """Prune a message list or a request body, and return it in the same format.

    Raises BudgetError when what must stay is larger than `max_tokens`.
    """
    pruned = explain(messages, strategy, query=query, models=models, format=format, messages_key=messages_key, **params)
    history, (entries, _) = pruned.history, open_log(messages, messages_key)
    entry_of, count = history.entry_of.tolist(), len(history)
    output = [
        entries[entry_of[index]] if index < count else copy.deepcopy(message.raw)
        for index, message in zip(pruned.order.tolist(), pruned.messages, strict=True)
        if not message.second_of_pair
    ]
    return history.envelope.wrap(output)


def explain(
    messages: Any,
    strategy: str,
    /,
    *,
    query: str | None = None,
    models: Models | None = None,
    format: str | None = None,
    messages_key: str | None = None,
    **params: Any,
) -> Pruned:
    """As `prune`, but return the decision on each message, any fallback and the audit record."""
    if strategy == "oracle":
        raise ConfigError("oracle needs a probe's evidence, so it runs in a sweep alone")
    pruner, models = create(strategy, **params), models or _default_models()
    pruner.uses(models)
    history = _recall(*open_log(messages, messages_key), format, models)
    return pruner.prune(Request(history, history.query if query is None else query, models))


def _recall(entries: list[Any], envelope: Envelope, format: str | None, models: Models) -> History:
    def key(count: int) -> Hashable:
        return count, repr(entries[count - 1])[:300], repr(entries[count // 2])[:300], envelope.path, format

    history = None
    for count in range(len(entries), max(0, len(entries) - LOOK_BACK), -1):
        with _seen_lock:
            seen = _seen.get(key(count))
        if seen and seen.entries == entries[:count]:
            new = copy.deepcopy(entries[count:])
            shown = type(choose_format([*seen.entries[:2], *new], envelope, format))
            if shown in (type(seen.history.format), OpenAIChat):
                copies = seen.entries + new
                history = seen.history.extended(read_entries(new, seen.history.format, count), envelope)
                with _seen_lock:
                    _seen.pop(key(count), None)
            break
    if history is None:
        chosen = choose_format(entries, envelope, format)
        messages = read_entries(entries, chosen)
        copies = copy.deepcopy(entries)
        history = History(messages, chosen, envelope)
        for message, entry in zip(messages, history.entry_of, strict=True):
            message.raw = copies[entry]
    # A message's vectors and objects weigh about as much as 100 tokens of text.
    size = int(models.tokenizer.of_messages(history).sum()) + 100 * len(history)
    if size <= REMEMBERED_TOKENS:
        with _seen_lock:
            _seen[key(len(entries))] = _Seen(copies, history, size)
    return history
