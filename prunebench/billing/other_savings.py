"""What would save without a pruner, from the same bill: compacting earlier, a longer cache, and ending a loop."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from prunebench.billing import traffic
from prunebench.billing.compaction import compacted
from prunebench.billing.money import break_even
from prunebench.billing.price_list import PriceList
from prunebench.billing.statement import Statement
from prunebench.billing.tariffs import Tariff
from prunebench.history.conversations import Conversation

MATTERS_FROM = 0.02  # of the bill
COMPACTION_LIMITS = (70_000, 100_000, 120_000, 150_000, 200_000, 300_000)
CLAUDE_CODES_MARGIN = 30_000  # it compacts this many tokens short of its window
STUCK_AFTER = 10  # equal calls in a row


class OtherSaving(NamedTuple):
    kind: str
    dollars: float
    how: str


class _Loop(NamedTuple):
    dollars: float
    calls: int
    tool: str
    conversation: str


class OtherSavings:
    def __init__(self, prices: PriceList) -> None:
        self._prices = prices
        self._by_limit: Counter[int] = Counter()  # dollars saved
        self._by_lifetime: Counter[bool] = Counter()  # likewise; True is an hour
        self._loops: list[_Loop] = []
        self._kinds: Counter[str] = Counter()

    def add(self, conversation: Conversation, statement: Statement, tariffs: Sequence[Tariff]) -> None:
        table = statement.table
        dollars = traffic.bill(table, tariffs, self._prices).dollars
        self._kinds[conversation.kind or ""] += len(table)
        for limit in COMPACTION_LIMITS:
            if table["tokens"].max() > limit and conversation.history.has("calls").any():
                shorter, extra = compacted(table, statement.system_tokens, limit)
                bills = traffic.bill(shorter, tariffs, self._prices), traffic.bill(extra, tariffs, self._prices)
                self._by_limit[limit] += dollars.sum() - bills[0].dollars.sum() - bills[1].dollars @ extra["weight"]
        if self._prices.follows_log and self._prices.of(tariffs[-1]).takes_markers:
            for hour in (True, False):
                self._by_lifetime[hour] += dollars.sum() - self._with_lifetime(table, tariffs, hour)
        self._loops += _loops_in(conversation, dollars)

    def _with_lifetime(self, table: np.ndarray, tariffs: Sequence[Tariff], hour: bool) -> float:
        """A cache that was lost in a pause holds if the pause was shorter. One lost to a change is lost still."""
        changed = [tariff._replace(hour=hour, outlasts=0) for tariff in tariffs]
        if all(tariff.hour == hour for tariff in tariffs):
            return float(traffic.bill(table, tariffs, self._prices).dollars.sum())
        table, seconds = table.copy(), 3600 if hour else 300
        table["real_cache"][(table["paused"] > 0) & (table["gap"] <= seconds)] = math.inf
        table["real_cache"][np.isinf(table["real_cache"]) & (table["gap"] > seconds)] = 0
        return float(traffic.bill(table, changed, self._prices).dollars.sum())

    def worth_naming(self, bill: float) -> list[OtherSaving]:
        """The largest first. They overlap, so they do not add up."""
        found = [self._compacting(bill), self._lifetime(), self._loop()]
        return sorted(
            (each for each in found if each and each.dollars >= MATTERS_FROM * bill > 0), key=lambda each: -each.dollars
        )

    def _compacting(self, bill: float) -> OtherSaving | None:
        if not self._by_limit:
            return None
        limit, saved = self._by_limit.most_common(1)[0]
        kind = self._kinds.most_common(1)[0][0].lower()
        if "claude" in kind:
            line = f': "autoCompactWindow": {limit + CLAUDE_CODES_MARGIN} in Claude Code\'s settings.json'
        elif "codex" in kind:
            line = f": model_auto_compact_token_limit = {limit} in Codex's config.toml"
        else:
            line = ", with the agent's own setting"
        how = (
            f"compact at {limit:,} tokens{line}. That is net of what agents fetch again after a compaction, and "
            f"{break_even(1 - saved / bill):.0f} more steps in a hundred would cancel it. "
            "It is priced and not scored, as the summaries were never written"
        )
        return OtherSaving("compaction", float(saved), how)

    def _lifetime(self) -> OtherSaving | None:
        if not self._by_lifetime:
            return None
        hour, saved = self._by_lifetime.most_common(1)[0]
        if hour:
            how = 'cache for an hour, with "ttl": "1h" on the cache markers. That is net of its dearer writes'
        else:
            how = "cache for five minutes in place of an hour, whose writes cost more than its pauses would"
        return OtherSaving("cache_lifetime", float(saved), how)

    def _loop(self) -> OtherSaving | None:
        if not self._loops:
            return None
        worst = max(self._loops)
        how = f"stop loops: {worst.conversation} makes the same {worst.tool} call {worst.calls:,} times in a row"
        if len(self._loops) > 1:
            how += f", and there are {len(self._loops) - 1} more such loops"
        return OtherSaving("stuck_loop", sum(loop.dollars for loop in self._loops), how)


def _loops_in(conversation: Conversation, dollars: np.ndarray) -> list[_Loop]:
    """Each with the dollars of its repeats alone."""
    messages = conversation.history.messages
    replies = (messages[step.position : step.position + step.length] for step in conversation.steps if step.billed)
    calls = [[(call.name, call.arguments) for message in reply for call in message.calls] for reply in replies]
    found, start = [], 0
    for call, run in groupby(calls):
        count = len(list(run))
        if call and count >= STUCK_AFTER:
            found.append(_Loop(float(dollars[start + 1 : start + count].sum()), count, call[0][0], conversation.unit))
        start += count
    return found
