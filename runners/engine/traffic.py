"""Run a conversation as production would, pruning before every request: prompt sizes, latency and the bill."""

import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from prunebench.billing.prompt_cache import Prices, PromptCache
from prunebench.errors import BudgetError, Unscored
from prunebench.formats.validity import blame
from prunebench.history import History
from prunebench.history.conversations import Conversation
from prunebench.history.pruned import Pruned
from prunebench.models.usage import metered
from prunebench.parallel import attempt_each
from prunebench.store import Json
from strategies import Models, Request, Strategy
from strategies.controls import Oracle

REQUESTS_WITH_A_MODEL = 6  # a pruner that asks a model on every request is billed from this many
CURVE_POINTS = 40


@dataclass
class _Account:
    """One cell's requests. Where they are a sample, each is sent after the one before it, to warm the cache."""

    strategy: Strategy
    billed: set[int]
    cache: PromptCache
    calls_made: set[bytes] = field(default_factory=set)
    rows: list[tuple[int, int, float, float, int]] = field(
        default_factory=list
    )  # request, tokens, $, seconds, pruner's tokens
    faults: list[str] = field(default_factory=list)
    error: str | None = None


class Traffic:
    def __init__(self, conversation: Conversation, models: Models, prices: Prices, most_requests: int) -> None:
        self._history, self._models, self._prices, self._most = conversation.history, models, prices, most_requests
        self._steps = self._history.steps()

    def replay(self, strategies: Sequence[Strategy], threads: int, progress: Callable[[float], object]) -> list[Json]:
        accounts = [_Account(strategy, self._sample(strategy), PromptCache(self._prices)) for strategy in strategies]
        for step, (position, _) in enumerate(self._steps):
            if due := [a for a in accounts if not a.error and (step in a.billed or step + 1 in a.billed)]:
                attempt_each(partial(self._send, step, self._history.at(position)), due, threads)
            progress(1 / len(self._steps))
        return [self._bill(account) for account in accounts]

    def _sample(self, strategy: Strategy) -> set[int]:
        count = len(self._steps)
        size = REQUESTS_WITH_A_MODEL if strategy.asks_model_every_request else self._most // 2
        return set(range(count)) if count <= 2 * size else {int((n + 0.5) * count / size) for n in range(size)}

    def _prune(self, strategy: Strategy, history: History) -> Pruned:
        request = Request(history, history.query, self._models)
        return strategy.prune_knowing(request, []) if isinstance(strategy, Oracle) else strategy.prune(request)

    def _send(self, step: int, history: History, account: _Account) -> None:
        strategy, tokenizer = account.strategy, self._models.tokenizer
        try:
            with metered() as meter:
                began = time.perf_counter()
                pruned = self._prune(strategy, history)
                seconds = time.perf_counter() - began - meter.waited
        except (BudgetError, Unscored) as error:
            account.error = (
                f"what must stay does not fit in max_tokens={error.budget}"
                if isinstance(error, BudgetError)
                else str(error)
            )
            return
        calls = {call.key: call for call in meter.calls if call.key not in account.calls_made}.values()
        account.calls_made.update(call.key for call in calls)
        added = [len(self._history) + zlib.crc32(m.line.encode(errors="replace")) for m in pruned.added]
        parts = np.append(0, 1 + np.append(np.arange(len(history)), added).astype(np.int64)[pruned.order])
        sizes = np.append(tokenizer.of_envelope(history), pruned.message_tokens(tokenizer))
        position, reply = self._steps[step]
        reply_tokens = int(tokenizer.of_messages(self._history)[position : position + len(reply)].sum())
        dollars = account.cache.bill(parts, sizes, reply_tokens, history.messages[-1].time)
        if step not in account.billed:
            return
        read, written = sum(call.prompt_tokens for call in calls), sum(call.completion_tokens for call in calls)
        seconds += sum(call.seconds for call in calls)
        if meter.calls and self._models.embedder in strategy.uses(self._models):
            seconds += self._embedding_seconds[self._steps[step - 1][0] if step else 0 : position].sum()
        account.rows.append(
            (step, int(sizes.sum()), dollars + self._prices.pruner.dollars(read, written), seconds, read + written)
        )
        if strategy.foreign:
            account.faults += map(str, blame(pruned.messages, history)[0][:1])

    @cached_property
    def _embedding_seconds(self) -> np.ndarray:
        """A replay embeds all messages at once, where production would embed the new ones before each request."""
        embedder = self._models.embedder
        with suppress(Unscored):
            if not embedder.remote:
                return np.array(embedder.seconds([message.attributed for message in self._history.messages]))
        return np.zeros(len(self._history))

    def _bill(self, account: _Account) -> Json:
        if account.error:
            return {"error": account.error, "faults": account.faults}
        steps, tokens, dollars, seconds, pruner_tokens = np.array(account.rows).T
        scale = len(self._steps) / len(steps)
        shown = np.unique(np.linspace(0, len(steps) - 1, CURVE_POINTS).round().astype(int))
        spent = np.cumsum(dollars * scale) - (dollars * (scale - 1) / 2 if scale > 1 else 0)
        return {
            "cost": float(dollars.sum() * scale),
            "pruner_tokens": float(pruner_tokens.sum() * scale),
            "prune_ms": round(float(np.median(seconds)) * 1000, 3),
            "largest": int(tokens.max()),
            "requests": len(self._steps),
            "sampled": bool(scale > 1),
            "faults": account.faults,
            "curve": [
                (steps[shown] + 1).astype(int).tolist(),
                tokens[shown].astype(int).tolist(),
                spent[shown].round(6).tolist(),
            ],
        }
