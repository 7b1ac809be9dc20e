"""A bill with no pruning: where the money goes, and how it compares with what was paid."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from prunebench.billing import traffic
from prunebench.billing.price_list import PriceList
from prunebench.billing.recorded import Paid
from prunebench.billing.statement import OUTPUT, Statement
from prunebench.billing.tariffs import Tariff
from prunebench.packing import unpack


@dataclass
class Audit:
    """Every figure is a sum, so audits add up. All but `requests` are dollars."""

    requests: int = 0
    modelled: float = 0  # with the cache lost wherever the log shows that it was
    ideal: float = 0  # with a cache that holds as its provider documents
    floor: float = 0  # with no history at all
    modelled_where_recorded: float = 0
    parts: dict[str, float] = field(default_factory=dict)
    paid: Paid = field(default_factory=Paid)

    def __add__(self, other: "Audit") -> "Audit":
        parts = Counter(self.parts) + Counter(other.parts)
        sums = {name: value + getattr(other, name) for name, value in vars(self).items() if name != "parts"}
        return Audit(parts=dict(parts), **sums)


def audit(statement: Statement, tariffs: Sequence[Tariff], prices: PriceList) -> Audit:
    table = statement.table
    bill = traffic.bill(table, tariffs, prices)
    floor = traffic.bill(_with_no_history(table, statement.system_tokens), tariffs, prices)
    usual = prices.of(tariffs[-1])
    parts = _input_by_part(statement, bill, discount=usual.cache_read / (usual.cache_write or 1))
    return Audit(
        requests=len(table),
        modelled=float(bill.dollars.sum()),
        ideal=float(traffic.bill(table, tariffs, prices, ideal=True).dollars.sum()),
        floor=float(np.minimum(floor.dollars, bill.dollars).sum()),
        modelled_where_recorded=float(bill.dollars[~np.isnan(table["real_cache"])].sum()),
        parts=parts | {OUTPUT: float(bill.output.sum())},
        paid=statement.paid,
    )


def _with_no_history(table: np.ndarray, system_tokens: float) -> np.ndarray:
    """Each request sends only the system prompt, from the cache, and what is new since the last."""
    floor = table.copy()
    floor["recent"] = floor["recent_entry"] = np.minimum(table["recent"], system_tokens)
    floor["tokens"] = table["tokens"] - table["recent"] + floor["recent"]
    floor["marked"] = np.minimum(system_tokens, floor["tokens"])
    return floor


def _input_by_part(statement: Statement, bill: traffic.Bill, discount: float) -> dict[str, float]:
    """A request's dollars are shared among the parts of its prompt by size, the cached tokens at their lower price."""
    new = np.array([unpack(tokens, "<f4") for tokens in statement.parts.values()], dtype=float)
    old = np.cumsum(new, axis=1) - new
    weights = new + old * np.where(bill.read > 0, discount, 1)
    dollars = (weights / np.maximum(weights.sum(axis=0), 1e-9)) @ bill.input
    return dict(zip(statement.parts, dollars.tolist(), strict=True))
