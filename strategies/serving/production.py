"""`prune` for live traffic."""

import json
import logging
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from prunebench.errors import ConfigError
from prunebench.formats import open_log
from prunebench.formats.base import without_annotations
from prunebench.history import History
from prunebench.history.pruned import Pruned
from prunebench.models.toolkit import Models
from prunebench.setting import Setting
from strategies.parts.base import Request, as_step, create, with_params
from strategies.serving import markers
from strategies.serving.memory import private, recall
from strategies.serving.rules import serve, serve_whole

Protect = Iterable[int] | Callable[[Any], object] | None
log = logging.getLogger("prunebench")


def prune(messages: Any, strategy: Any, /, *, query: str | None = None, **arguments: Any) -> Any:
    """Prune a message list or a request body, and return it in the same format.

    Args:
        messages: The whole history, as a list of messages or as a request body. It is not changed.
        strategy: A strategy's name, a function or a `Setting`.
        query: What to keep relevant messages for. By default it is the last user message.
        **arguments: The strategy's own parameters, and any of these:
            rules: Further rules of the provider, "bound_thinking" and "alternate".
            clip: Keep the head and tail of a tool result in the running step that would not fit.
            breakpoints: Mark the places up to which Anthropic or Bedrock should cache.
            prompt_cache: The cache's `read` and `write` prices, as multiples of the input price, and its `seconds`.
            times: False hides the times that messages carry from the strategy.
            models: A `Models`, or for each role a local model's name or an endpoint's settings.
            protect: The positions of messages that must stay, or a function that says so of a message.
            clean: Leave out the fields that only prunebench reads, such as `protected`.
            format, messages_key: Where the request's structure does not tell them.

    Raises:
        BudgetError: What must stay is larger than `max_tokens`.

    Example:
        messages = prune(messages, "rir", threshold=0.3, max_tokens=4000)
    """
    return Pruner(strategy, **arguments).prune(messages, query)


def explain(messages: Any, strategy: Any, /, *, query: str | None = None, **arguments: Any) -> Pruned:
    """Return the decision on each message, any fallback and the audit record. The arguments are those of `prune`.

    Example:
        decisions = explain(messages, "hybrid", max_tokens=2000).decisions
    """
    pruner = Pruner(strategy, **arguments)
    return pruner.serve(*pruner.read(messages, query)).pruned


class Served(NamedTuple):
    request: Request
    entries: list[Any]  # the caller's own
    pruned: Pruned
    breakpoints: list[int]  # each as the number of messages before it; empty where none are to be marked


class Pruner:
    """The arguments of `prune`, checked once."""

    def __init__(
        self,
        strategy: Any,
        /,
        *,
        protect: Protect = None,
        clean: bool = False,
        format: str | None = None,
        messages_key: str | None = None,
        **arguments: Any,
    ) -> None:
        own_models = arguments.pop("models") if isinstance(arguments.get("models"), Models) else None
        self.setting = setting_of(strategy, arguments)
        if self.setting.strategy == "oracle":
            raise ConfigError("oracle needs a probe's evidence, so it runs in a sweep alone")
        self.strategy = create(self.setting.strategy, **self.setting.params)
        self.models = own_models or _named_models(json.dumps(self.setting.models, sort_keys=True))
        self.strategy.uses(self.models)
        self._protect, self._clean = protect, clean
        self._format, self._messages_key = format, messages_key

    def read(
        self, messages: Any, query: str | None = None, format: str | None = None, messages_key: str | None = None
    ) -> tuple[Request, list[Any]]:
        """What the strategy is shown, and the caller's own entries."""
        entries, envelope = open_log(messages, self._messages_key or messages_key)
        history = recall(entries, envelope, self._format or format, self.setting.times)
        return Request.under(self.setting, _protected(history, entries, self._protect), self.models, query), entries

    def prune(self, messages: Any, query: str | None = None) -> Any:
        return self.written(self.serve(*self.read(messages, query)))

    def serve(self, request: Request, entries: list[Any], whole: bool = False) -> Served:
        """A request that is sent `whole` still gets its breakpoints, or it would have no cache."""
        strategy = create("full") if whole else self.strategy
        pruned = serve(strategy, request)
        is_marked = self.setting.breakpoints and markers.are_taken(request.history)
        return Served(request, entries, pruned, markers.places(strategy, request, pruned) if is_marked else [])

    def fall_back(self, request: Request, entries: list[Any]) -> Served:
        pruned = serve_whole(request)
        is_marked = self.setting.breakpoints and markers.are_taken(request.history)
        return Served(request, entries, pruned, markers.places(create("full"), request, pruned) if is_marked else [])

    def written(self, served: Served) -> Any:
        """The output in the caller's format. A message that is kept is the very object that came in."""
        request, entries, pruned, breakpoints = served
        if pruned.fallback:
            log.warning("%s fell back: %s", self.strategy.name, pruned.fallback)
        history = request.history
        entry_of, count = history.entry_of.tolist(), len(history)
        output = [
            entries[entry_of[index]] if index < count else private(message.raw)
            for index, message in zip(pruned.order.tolist(), pruned.messages, strict=True)
            if not message.second_of_pair
        ]
        if self._clean:
            output = [without_annotations(entry) for entry in output]
        return markers.placed(output, entries, request, breakpoints) if breakpoints else history.envelope.wrap(output)


def setting_of(strategy: Any, arguments: Mapping[str, Any]) -> Setting:
    """An argument that is no part of a setting is a parameter of the strategy."""
    names = Setting.model_fields.keys() - {"strategy", "params"}
    given = {name: value for name, value in arguments.items() if name in names and value is not None}
    params = {name: value for name, value in arguments.items() if name not in names}
    if isinstance(strategy, Setting):
        return Setting.of({**dict(strategy), **given, "params": strategy.params | params}, "prune")
    step = with_params(as_step(strategy), params)
    return Setting.of({"strategy": step.pop("name"), "params": step, **given}, "prune")


@lru_cache(maxsize=8)
def _named_models(names: str) -> Models:
    return Models.named(json.loads(names))


def _protected(history: History, entries: list[Any], protect: Protect) -> History:
    mask = np.zeros(len(entries), dtype=bool)
    if callable(protect):
        mask[:] = [bool(protect(entry)) for entry in entries]
    elif protect is not None:
        positions = list(protect)
        if outside := [at for at in positions if type(at) is not int or not -len(entries) <= at < len(entries)]:
            raise ConfigError(f"protect={outside[0]!r} is no position among {len(entries)} messages; count from 0")
        mask[positions] = True
    history.lasting.protected_entries = tuple(np.flatnonzero(mask).tolist())
    return history.protecting(mask[history.entry_of]) if mask.any() else history
