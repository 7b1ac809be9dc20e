"""A whole log's bill in words and figures: where it goes, what was paid, and what that comes to in a month."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from prunebench.billing.audit import Audit
from prunebench.billing.catalogue import UNDATED_BEFORE
from prunebench.billing.statement import RESULTS
from prunebench.phrases import counted

MISMATCH = 0.1
DAY, DAYS_A_MONTH, FEWEST_DAYS = 86_400, 30.44, 7
TOOLS_SHOWN = 6


class Pace(NamedTuple):
    conversations: float  # a month
    basis: str


def pace(given: float | None, conversations: int, times: Sequence[float]) -> Pace | None:
    """Less than a week of logs does not show a team's pace."""
    if given:
        return Pace(given, f"at {given:,.0f} conversations a month")
    if not times or min(times) < UNDATED_BEFORE:
        return None
    days = (max(times) - min(times)) / DAY
    if days < FEWEST_DAYS:
        return None
    basis = f"at this log's pace of {counted(conversations, 'conversation')} in {days:,.0f} days"
    return Pace(conversations / days * DAYS_A_MONTH, basis)


def break_even(cost_ratio: float) -> float:
    """How many more steps in a hundred, at the same mean price, would cancel the saving."""
    return 100 * (1 / cost_ratio - 1) if cost_ratio else 0


def dollars(amount: float) -> str:
    size, sign = abs(amount), "-" if amount < 0 else ""
    if size >= 100:
        return f"{sign}${size:,.0f}"
    return f"{sign}${size:.4f}" if 0 < size < 0.1 else f"{sign}${size:.2f}"


@dataclass
class Money:
    audit: Audit
    list_prices: bool = True  # whether the model uses the prices that were paid

    @property
    def parts(self) -> dict[str, float]:
        """Dollars, the largest first. The tools after the first few are one part."""
        parts = dict(sorted(self.audit.parts.items(), key=lambda part: -part[1]))
        if others := [name for name in parts if name.startswith(RESULTS)][TOOLS_SHOWN:]:
            parts[RESULTS + "others"] = sum(parts.pop(name) for name in others)
        return parts

    @property
    def recorded(self) -> float | None:
        return self.audit.paid.dollars if self.audit.paid.requests else None

    @property
    def whole(self) -> float:
        """What was recorded, and the modelled cost of the requests that record no usage."""
        return self.audit.paid.dollars + self.audit.modelled - self.audit.modelled_where_recorded

    @property
    def lost(self) -> int:
        return self.audit.paid.lost_after_a_pause + self.audit.paid.lost_to_a_change

    @property
    def ceiling(self) -> float:
        """The share of the bill that sending no history at all would save."""
        return 1 - self.audit.floor / self.audit.modelled if self.audit.modelled else 0.0

    @property
    def comparison(self) -> str:
        audit, modelled = self.audit, f"{dollars(self.audit.modelled)} modelled"
        if self.recorded is None:
            return f"{modelled}; the log records no usage to check that against"
        recorded = f"{dollars(self.recorded)} recorded"
        if audit.paid.requests != audit.requests:
            recorded += f" for {audit.paid.requests:,} of the requests"
        if not audit.ideal:  # an earlier release did not store it
            return f"{recorded}, {modelled}"
        return f"{recorded}, {modelled}, {dollars(audit.ideal)} with a cache that holds as documented"

    @property
    def lost_caches(self) -> str | None:
        paid = self.audit.paid
        if not self.lost:
            return None
        return (
            f"The real cache was lost {counted(self.lost, 'time')} in {paid.requests:,} requests "
            f"({paid.lost_after_a_pause:,} after a pause, "
            f"{paid.lost_to_a_change:,} with no pause, as when the prefix changes), "
            f"which cost {dollars(paid.lost_dollars)}."
        )

    @property
    def mismatch(self) -> str | None:
        """Where the recorded and the modelled bill differ by over a tenth, by how much and why."""
        paid, modelled = self.recorded, self.audit.modelled_where_recorded
        if not paid or abs(modelled / paid - 1) <= MISMATCH:
            return None
        if self.list_prices:
            why = "The log's prices or its use of the cache differ from those assumed; compare them with prices."
        else:
            why = "These are not the list prices of the log's own model."
        ours = f"{dollars(modelled)} ({modelled / paid - 1:+.0%})"
        return f"The recorded bill is {dollars(paid)}, but the modelled one is {ours}. {why}"
