"""What a log holds, where its money goes, and what would save some of it."""

import shlex
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from prunebench.billing import money
from prunebench.billing.audit import Audit, audit
from prunebench.billing.money import Money, dollars
from prunebench.billing.other_savings import OtherSavings
from prunebench.billing.price_list import PriceList
from prunebench.billing.recorded import RecordedBill
from prunebench.billing.sizes import Sizes
from prunebench.billing.statement import Statement
from prunebench.billing.tariffs import Tariff
from prunebench.history.conversations import Conversation
from prunebench.phrases import counted
from prunebench.store import Json

FORMAT_VERSION = 1
SKIPPED_SHOWN = 20


class Read(NamedTuple):
    conversations: int
    stretches: int
    synthetic: bool
    kinds: list[str]
    models: list[str]
    columns: dict[str, str]
    skipped: list[str]
    notes: list[str]


class Description:
    def __init__(self, name: str, prices: PriceList, conversations_per_month: float | None) -> None:
        self._name, self._prices, self._per_month = name, prices, conversations_per_month
        self._list_prices = prices if prices.are_listed else PriceList({"preset": "auto"})
        self._audit, self._others = Audit(), OtherSavings(prices)
        self._prompts: list[np.ndarray] = [np.zeros(0)]
        self._times: list[float] = []
        self._unlogged_tokens = 0.0
        self._own_cuts = 0
        self._tariffs: Counter[Tariff] = Counter()

    def add(self, conversation: Conversation, sizes: Sizes) -> None:
        steps = conversation.steps
        if not any(step.billed for step in steps):
            return
        recorded = RecordedBill(steps, self._list_prices)
        statement = Statement.of(conversation, sizes, recorded)
        own = audit(statement, recorded.tariffs, self._prices)
        self._audit += own
        self._tariffs.update(recorded.tariffs)
        self._others.add(conversation, statement, recorded.tariffs)
        self._prompts.append(statement.table["tokens"].copy())
        self._times += [step.time for step in (steps[0], steps[-1]) if step.time]
        self._unlogged_tokens += sizes.unlogged * own.requests
        self._own_cuts += sizes.own_cuts

    @property
    def _bill(self) -> Money:
        return Money(self._audit, self._prices.are_listed)

    def _pace(self, read: Read) -> money.Pace | None:
        return money.pace(self._per_month, read.conversations, [] if read.synthetic else self._times)

    def record(self, read: Read) -> Json:
        bill, totals, pace = self._bill, self._audit, self._pace(read)
        prompts = np.concatenate(self._prompts) if totals.requests else [0]
        sizes = np.quantile(prompts, [0.5, 0.9, 1]).round().astype(int).tolist()
        monthly = bill.whole / read.conversations * pace.conversations if pace else None
        lost = {"count": bill.lost, "after_a_pause": totals.paid.lost_after_a_pause, "cost": totals.paid.lost_dollars}
        return {
            "format_version": FORMAT_VERSION,
            "conversations": read.conversations,
            "stretches": read.stretches,
            "requests": totals.requests,
            "recorded_cost": bill.recorded,
            "modelled_cost": totals.modelled,
            "ideal_cost": totals.ideal,
            "models": read.models,
            "prompt_tokens": dict(zip(("median", "p90", "largest"), sizes, strict=True)),
            "unlogged_tokens": round(self._unlogged_tokens / max(1, totals.requests)),
            "parts": bill.parts,
            "lost_caches": lost,
            "most_saved": bill.ceiling,
            "other_savings": [saving._asdict() for saving in self._others.worth_naming(totals.modelled)],
            "columns": read.columns,
            "skipped": read.skipped,
            "kinds": read.kinds,
            "prices": self._prices.label_of(self._tariffs),
            "monthly_cost": monthly,
            "notes": self._notes(read),
        }

    def _notes(self, read: Read) -> list[str]:
        cuts = [f"the agent had already pruned: its prompt shrank {self._own_cuts:,} times"] if self._own_cuts else []
        return [*read.notes, *self._prices.warnings, *cuts]

    def lines(self, read: Read) -> Iterator[str]:
        found = self.record(read)
        yield from self._what_was_read(read)
        if found["requests"]:
            yield from self._the_bill(found, self._pace(read))
            yield from self._where_it_goes()
        else:
            yield "It records no reply, so it has no bill."
        yield from (f"Note: {note}" for note in self._notes(read))
        if found["requests"]:
            yield f"Next: prunebench sweep {shlex.quote(f'data={self._name}')} answerer=none"

    def _where_it_goes(self) -> Iterator[str]:
        bill, total = self._bill, self._audit.modelled
        yield "\nWhere the modelled bill goes:"
        for part, amount in bill.parts.items():
            yield f"  {amount / (total or 1):4.0%}  {dollars(amount):>9}  {part}"
        most = f"{bill.ceiling:.0%} ({dollars(bill.ceiling * total)})"
        yield f"\nSending no history at all would save {most}, so that is the most that a pruner could."
        if others := self._others.worth_naming(total):
            yield "\nWhat else would save:"
            yield from (f"  {each.dollars / total:4.0%}  {dollars(each.dollars):>9}  {each.how}" for each in others)
        yield ""

    def _what_was_read(self, read: Read) -> Iterator[str]:
        extent = counted(read.conversations, "conversation")
        if read.stretches > read.conversations:
            extent += f" in {read.stretches:,} stretches"
        yield f"{self._name}: {extent}, {self._audit.requests:,} requests ({', '.join(read.kinds)})"
        if read.columns:
            yield "Columns: " + ", ".join(f"{field} from '{column}'" for field, column in read.columns.items())
        yield from (f"  Skipped: {skipped}" for skipped in read.skipped[:SKIPPED_SHOWN])
        if len(read.skipped) > SKIPPED_SHOWN:
            yield f"  Skipped {len(read.skipped) - SKIPPED_SHOWN:,} more; json=true lists them"

    def _the_bill(self, found: Json, pace: money.Pace | None) -> Iterator[str]:
        sizes, bill = found["prompt_tokens"], self._bill
        median = f"median {sizes['median']:,} tokens"
        if found["unlogged_tokens"]:
            median += f", of which {found['unlogged_tokens']:,} are not in the log (system prompt and tools)"
        yield f"Prompts: {median}; 90% under {sizes['p90']:,}; largest {sizes['largest']:,}"
        yield f"Prices: {found['prices']}"
        yield f"Bill: {bill.comparison}"
        if pace:
            yield f"  About {dollars(found['monthly_cost'])} a month, {pace.basis}"
        yield from (f"  {finding}" for finding in (bill.mismatch, bill.lost_caches) if finding)
