"""What Summary says. The page, the terminal and gate.md all print this record, in the same words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from prunebench.billing.money import dollars
from prunebench.deciding import comparison
from prunebench.deciding.scores import FULL, Scores
from prunebench.phrases import counted
from reports import wording
from reports.shares import Lead, Shares, by_probe, lead_of, shares_of

ANSWER_SCORES_SHOWN, HISTORY_SCORES_SHOWN = 3, 2


class Column(NamedTuple):
    title: str
    gist: str = ""


class Row(NamedTuple):
    title: str
    detail: str
    figures: list[str]
    shares: Shares | None = None
    address: str = ""  # of its page
    is_chosen: bool = False

    def share(self, segment: str) -> str:
        """Where some are not scored, a share of 0 is not known to be one."""
        if not self.shares or (self.shares.unscored and not getattr(self.shares, segment)):
            return wording.MISSING
        return wording.share(getattr(self.shares, segment))


class Table(NamedTuple):
    columns: list[Column]
    rows: list[Row]
    lead: Lead | None = None
    caption: str = ""

    @property
    def segments(self) -> dict[str, str]:
        """The title of each part of the bar that some row has, by its field of `Shares`."""
        if not self.lead:
            return {}
        titles = (self.lead.right, "partly right", self.lead.wrong, "false answer", "not scored")
        bars = [row.shares for row in self.rows if row.shares]
        named = zip(Shares._fields, titles, strict=True)
        return {name: title for name, title in named if name == "right" or any(getattr(bar, name) for bar in bars)}


class Link(NamedTuple):
    text: str
    address: str


class Listing(NamedTuple):
    """Questions that must be named, such as those that were not scored."""

    title: str
    items: list[str]


@dataclass
class Summary:
    data: str  # as in "27 synthetic chats, 351 questions"
    heading: str
    sentence: str
    table: Table
    sure: list[str]  # sentences
    next_step: str
    code: str = ""  # for the next step
    does: str = ""
    verdict: str = ""  # of a gate or of `compare`
    links: list[Link] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # nobody should act without these
    listings: list[Listing] = field(default_factory=list)
    details: list[tuple[str, Table]] = field(default_factory=list)  # folded, each under its title
    notes: list[str] = field(default_factory=list)  # folded


class Figures:
    """The columns of some cells that ran on the same conversations. `probes` narrows the scores to a mask."""

    def __init__(
        self, scores: Scores, rows: Sequence[int], probes: np.ndarray | None = None, without_cache: bool = False
    ) -> None:
        self._scores, self._rows, self._probes = scores, rows, probes
        self.lead = lead_of(scores, rows)
        self.metrics = self._beside_the_lead()
        bills = (scores.bill, "cost_without_cache") if without_cache else (scores.bill,)
        self._bills = list(filter(self._all_have, bills))

    def _all_have(self, metric: str) -> bool:
        return all(self._scores.has(metric, row) for row in self._rows)

    def _beside_the_lead(self) -> list[str]:
        """The scores of answers or, where there are none, of what stayed in the history."""
        others = list(filter(self._all_have, self._scores.quality))
        if self.lead and len(self.lead.metrics) == 1:
            others.remove(self.lead.metrics[0])
        of_answers = [name for name in others if self._scores.about[name].needs != "history"]
        return of_answers[:ANSWER_SCORES_SHOWN] or others[:HISTORY_SCORES_SHOWN]

    def table(self, rows: list[Row]) -> Table:
        about, unit = self._scores.about, wording.unit(self._scores)
        titles = {"cost_without_cache": Column("With no", "prompt cache")}
        columns = [Column(about[name].short_label, about[name].gist) for name in self.metrics]
        columns.append(Column("Tokens", "in a prompt"))
        columns += [titles.get(name, Column("Cost", f"of 1,000 {unit}s")) for name in self._bills]
        return Table(columns, rows, self.lead, self._caption())

    def of(self, row: int, is_unread: bool = False) -> list[str]:
        """A cell that needs a model has no scores, since those of the few cases that it left alone would flatter it."""
        means = [np.nan if is_unread else self._mean(name, row) for name in self.metrics]
        figures = [*map(wording.number, means), wording.number(self._mean("tokens", row), "tokens")]
        return figures + [self._thousand(name, row) for name in self._bills]

    def shares(self, row: int) -> Shares | None:
        return shares_of(self._scores, self.lead, row, self._probes) if self.lead else None

    def _mean(self, metric: str, row: int) -> float:
        return self._scores.mean(metric, row, self._probes)

    def _thousand(self, bill: str, row: int) -> str:
        """All rows are set against the first, so that each is over the same conversations."""
        first = self._rows[0]
        ratio = 1 + comparison.drift(self._scores, bill, row, first).mean
        amount = 1000 * self._scores.mean(bill, first if np.isfinite(ratio) else row) * np.nan_to_num(ratio, nan=1)
        is_known = np.isfinite(amount) and np.isfinite(self._scores.mean(bill, row))
        return dollars(amount) if is_known else wording.MISSING

    def _caption(self) -> str:
        if not self.lead:
            return ""
        has_it = ~np.isinf(by_probe(self._scores, self.lead.metrics, self._rows[0]))
        count = int((has_it if self._probes is None else has_it & self._probes).sum())
        caption = f"On {counted(count, self.lead.noun)}"
        is_the_readers = self.lead.metrics == ("correctness",) and self._scores.mean("correctness", FULL) == 1
        if is_the_readers and not self._scores.manifest.models.answerer_is_real:
            return f"{caption} that a small stand-in for your model gets right with no pruning."
        return f"{caption}."
