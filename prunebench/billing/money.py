"""A whole log's bill in words and figures: where it goes, what was paid, and what that comes to in a month."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from prunebench.billing.audit import RESULTS, Audit

MISMATCH = 0.1
DAY, DAYS_A_MONTH = 86_400, 30.44
TOOLS_SHOWN = 6


class Pace(NamedTuple):
    conversations: float  # a month
    basis: str


def pace(given: float | None, conversations: int, times: Sequence[float]) -> Pace | None:
    """A log of less than a day counts as one day's."""
    if given:
        return Pace(given, f"at {given:,.0f} conversations a month")
    if not times or min(times) < 978_307_200:  # a time with no date falls in the year 2000
        return None
    days = max(1.0, (max(times) - min(times)) / DAY)
    counted = f"{conversations:,} conversation{'s' * (conversations != 1)}"
    basis = f"at this log's pace of {counted} in {days:,.0f} day{'s' * (days >= 1.5)}"
    return Pace(conversations / days * DAYS_A_MONTH, basis)


def dollars(amount: float) -> str:
    size = abs(amount)
    digits = 0 if size >= 100 else 2 if size >= 0.1 or not size else 4
    return f"{'-' if amount < 0 else ''}${size:,.{digits}f}"


@dataclass
class Money:
    audit: Audit
    list_prices: bool = True  # whether the model uses the prices that were paid

    @property
    def parts(self) -> dict[str, float]:
        """Dollars, the largest first. The tools after the first few are one part."""
        parts = sorted(
            ((name[1:], amount) for name, amount in self.audit.items() if name[0] == "$"), key=lambda part: -part[1]
        )
        others = [name for name, _ in parts if name.startswith(RESULTS)][TOOLS_SHOWN:]
        rest = {RESULTS + "others": sum(amount for name, amount in parts if name in others)} if others else {}
        return {name: amount for name, amount in parts if name not in others} | rest

    @property
    def recorded(self) -> float | None:
        return self.audit["recorded"] if self.audit["recorded_requests"] else None

    @property
    def lost(self) -> int:
        return round(self.audit["lost_after_a_pause"] + self.audit["lost_to_a_change"])

    @property
    def ceiling(self) -> float:
        """The share of the bill that sending no history at all would save."""
        return 1 - self.audit["floor"] / self.audit["modelled"] if self.audit["modelled"] else 0.0

    @property
    def comparison(self) -> str:
        modelled, audit = f"{dollars(self.audit['modelled'])} modelled", self.audit
        if self.recorded is None:
            return f"{modelled}; the log records no usage to check that against"
        some = (
            ""
            if audit["recorded_requests"] == audit["requests"]
            else f" for {audit['recorded_requests']:,.0f} of the requests"
        )
        return f"{dollars(self.recorded)} recorded{some}, {modelled}"

    @property
    def lost_caches(self) -> str | None:
        audit = self.audit
        if not self.lost:
            return None
        return (
            f"The real cache was lost {self.lost:,} times in {audit['recorded_requests']:,.0f} requests "
            f"({audit['lost_after_a_pause']:,.0f} after a pause, "
            f"{audit['lost_to_a_change']:,.0f} with no pause, as when the prefix changes), "
            f"which cost {dollars(audit['lost_dollars'])}."
        )

    @property
    def mismatch(self) -> str | None:
        """Where the two bills differ by over a tenth, by how much and why."""
        paid, modelled = self.recorded, self.audit["modelled_where_recorded"]
        if not paid or abs(modelled / paid - 1) <= MISMATCH:
            return None
        if not self.list_prices:
            why = "These are not the list prices of the log's own model."
        elif self.audit["lost_dollars"] > (paid - modelled) / 4 > 0:
            why = f"{self.lost_caches} The model assumes a cache that holds, so mend that first."
        elif self.audit["hour_writes"]:
            why = "The log's cache lasts an hour, which costs more; set prices.cache_write=2 prices.cache_seconds=3600."
        else:
            why = "The log's prices or its use of the cache differ from those assumed; compare them with prices."
        ours = f"{dollars(modelled)} ({modelled / paid - 1:+.0%})"
        return f"The recorded bill is {dollars(paid)}, but the modelled one is {ours}. {why}"
