"""A user's own pruner. Its output is scored as it is, and never repaired."""

import copy
import json
from collections import defaultdict
from typing import Any

import numpy as np

from prunebench.errors import InputError, Unscored
from prunebench.formats import open_log, read_entries
from prunebench.history import History
from prunebench.history.pruned import Pruned, Reason
from prunebench.models.toolkit import Model, Models
from prunebench.settings import import_function
from strategies.parts.base import Request, Strategy


class Custom(Strategy):
    name = "custom"
    foreign = True

    function: str  # my_package.module.prune
    kwargs: dict[str, Any] = {}  # noqa: RUF012

    def uses(self, models: Models) -> list[Model]:
        import_function(self.function)
        return []

    def prune(self, request: Request) -> Pruned:
        history = request.history
        entries = copy.deepcopy([m.raw for m in history.messages if not m.second_of_pair])
        index_of = {id(entry): index for index, entry in enumerate(entries)}
        function = import_function(self.function)
        try:
            output = function(list(entries), **self.kwargs)
        except (Exception, SystemExit) as error:
            raise Unscored(f"{self.function} raised {type(error).__name__}: {str(error)[:200]}") from None
        try:
            output = open_log(output)[0]
            return match_output(history, output, [index_of.get(id(entry)) for entry in output])
        except InputError as error:
            raise Unscored(f"{self.function} did not return a list of messages: {error}") from None


def match_output(history: History, output: list[Any], hints: list[int | None]) -> Pruned:
    """Find which entries came through unchanged. `hints` holds the index that each is known to have come from."""
    first_message = np.flatnonzero(~history.has("second_of_pair")).tolist()
    originals = [history.messages[index].raw for index in first_message]
    sources = [
        hint if hint is not None and originals[hint] == e else None for e, hint in zip(output, hints, strict=True)
    ]
    if None in sources:
        _match_copies(originals, output, sources)
    pruned = Pruned(history, np.zeros(0, dtype=np.int64), np.zeros(len(history), dtype=np.uint8))
    bounds, order = [*first_message, len(history)], []
    for position, (entry, source) in enumerate(zip(output, sources, strict=True)):
        if source is None:
            new = read_entries([entry], history.format, position)
            order += [len(history) + len(pruned.added) + offset for offset in range(len(new))]
            pruned.added += new
        else:
            order += range(bounds[source], bounds[source + 1])
            pruned.reasons[bounds[source] : bounds[source + 1]] = Reason.CHOSEN
    pruned.order = np.array(order, dtype=np.int64)
    return pruned


def _match_copies(originals: list[Any], output: list[Any], sources: list[int | None]) -> None:
    """Of equal entries, the latest one that keeps the order is taken."""

    def fingerprint(entry: Any) -> str:
        try:
            return json.dumps(entry, sort_keys=True, default=repr)
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"a message is not JSON ({error})") from None

    unused, taken = defaultdict(list), set(sources)
    for index, entry in enumerate(originals):
        if index not in taken:
            unused[fingerprint(entry)].append(index)
    following = len(originals)
    for position in reversed(range(len(output))):
        if sources[position] is None and (equal := unused[fingerprint(output[position])]):
            match = next((index for index in reversed(equal) if index < following), equal[-1])
            equal.remove(match)
            sources[position] = match
        if (source := sources[position]) is not None:
            following = source
