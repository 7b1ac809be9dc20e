"""Keep each cell's turn-by-turn replay in the cache, so that a run replays only the cells that are new."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import prunebench
import strategies
from prunebench.billing.prompt_cache import Prices
from prunebench.history.conversations import Conversation
from prunebench.models.cache import Stored, key_of
from prunebench.store import Case, Json
from runners.engine import traffic
from runners.engine.bench import Bench
from strategies import Strategy


class Bills:
    def __init__(
        self, bench: Bench, pruners: Sequence[Strategy], prices: Prices, most_requests: int, threads: int
    ) -> None:
        self._bench, self._pruners, self._prices = bench, pruners, prices
        self._most, self._threads = most_requests, threads

    def of(self, conversation: Conversation, cases: Sequence[Case], progress: Callable[[float], object]) -> list[Json]:
        """A bill for each cell, or none at all where the log records no request. `cases` runs through the cells."""
        history, width = conversation.history, len(self._pruners)
        if not history.steps():
            progress(1)
            return []
        said = [repr((m.raw, m.line, m.protected, m.time)) for m in history.messages]
        terms = [self._prices.model_dump_json(), self._most, self._bench.tokenizer.name, _source()]
        shared = key_of(said, history.envelope.system, repr(history.envelope.tools), *terms).hex()
        keys = {
            row: self._key(shared, pruner, cases[row::width])
            for row, pruner in enumerate(self._pruners)
            if self._repeatable(pruner)
        }
        stored = self._bench.cache.get(list(keys.values()))
        bills = {row: json.loads(stored[key].value) for row, key in keys.items() if key in stored}
        new = [row for row in range(width) if row not in bills]
        replay = traffic.Traffic(conversation, self._bench.models, self._prices, self._most).replay
        bills |= zip(new, replay([self._pruners[row] for row in new], self._threads, progress), strict=True)
        self._bench.cache.put({keys[row]: Stored(json.dumps(bills[row]).encode(), 0) for row in new if row in keys})
        return [bills[row] for row in range(width)]

    def _repeatable(self, pruner: Strategy) -> bool:
        """Someone else's code may change unseen, and a server may fail once."""
        ours = type(pruner).__module__.startswith("strategies.") and not pruner.foreign
        return ours and self._bench.runs_locally(pruner)

    def _key(self, shared: str, pruner: Strategy, cases: Sequence[Case]) -> bytes:
        """The decisions on the probes are made afresh in every run, so they show a change in an imported library."""
        models = [model.identity for model in pruner.uses(self._bench.models)]
        return key_of("bill", shared, pruner.name, pruner.model_dump_json(), models, [c.decisions for c in cases])


@cache
def _source() -> str:
    folders = [*prunebench.__path__, *strategies.__path__]
    files = [*(file for folder in folders for file in sorted(Path(folder).rglob("*.py"))), Path(traffic.__file__)]
    return key_of([file.read_bytes().hex() for file in files]).hex()
