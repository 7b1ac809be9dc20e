"""A run's scores as arrays, with a row for each cell. Summaries, verdicts and plots all start here."""

from collections import Counter
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prunebench.billing.audit import Audit
from prunebench.billing.price_list import PriceList
from prunebench.scoring.metrics import Described, Metric, bundled
from prunebench.store import Case, Cell, Manifest

FULL = 0  # the row of the unpruned cell


class Values(NamedTuple):
    values: np.ndarray  # cells by probes or by conversations; NaN is unscored
    columns: np.ndarray  # which of the run's probes, or conversations, the metric applies to
    conversations: np.ndarray
    ran: np.ndarray  # False where a search did not try the cell


class Paired(NamedTuple):
    """One metric on the same probes, twice. NaN is unscored."""

    candidate: np.ndarray
    reference: np.ndarray
    conversations: np.ndarray


@dataclass
class Counts:
    """Each is an array of cells by conversations."""

    requests: np.ndarray
    pruned_requests: np.ndarray
    cases: np.ndarray
    changed: np.ndarray  # cases whose history the pruner changed
    rewritten: np.ndarray  # and those in which it sent text of its own
    invalid: np.ndarray  # this and the next four count probes and other requests alike
    errors: np.ndarray
    raised: np.ndarray
    unprotected: np.ndarray
    cut_requests: np.ndarray
    largest: np.ndarray  # prompt
    required: np.ndarray  # the budget that would have held every request
    cost_variance: np.ndarray  # of a bill from a sample

    @classmethod
    def zeros(cls, *shape: int) -> "Counts":
        return cls(*(np.zeros(shape) for _ in fields(cls)))


@dataclass
class ScoredConversation:
    id: str
    tokens: int = 0
    times: list[float] = field(default_factory=list)  # when each of its stretches began and ended


class ScoredProbe(NamedTuple):
    conversation: int  # an index
    stretch: str = ""
    id: str = ""
    kind: str = ""
    evidence_at: float | None = None


class Problem(NamedTuple):
    kind: str
    row: int
    reason: str


@dataclass
class Scores:
    manifest: Manifest
    cells: list[Cell]
    conversations: list[ScoredConversation]
    probes: list[ScoredProbe]
    metrics: dict[str, Values]
    counts: Counts
    pruned: np.ndarray  # cells by probes: whether the cell changed that probe's history
    problems: Counter[Problem] = field(default_factory=Counter)
    prices: PriceList | None = None  # None for a run that stored dollars alone
    audit: Audit = field(default_factory=Audit)  # of the whole log, with no pruning
    times_summarised: dict[tuple[int, int], int] = field(default_factory=dict)  # by cell and probe, where above 0
    unfit: int = 0  # requests and questions that no setting could fit in the context limit

    @cached_property
    def about(self) -> dict[str, Metric]:
        return metrics_of(self.manifest)

    def paired(self, name: str, row: int, part: np.ndarray | None = None, probes: np.ndarray | None = None) -> Paired:
        """The cell beside `full`. `part` is a mask of conversations, and `probes` one of probes."""
        values, columns, conversations, ran = self.metrics[name]
        inside = ran[row] & ran[FULL]
        if part is not None:
            inside &= part[conversations]
        if probes is not None:
            inside &= probes[columns]
        return Paired(values[row, inside], values[FULL, inside], conversations[inside])

    def at_stake(self, name: str, row: int) -> np.ndarray:
        """The probes on which the metric is held to the tolerance. One that is never pruned proves nothing."""
        if self.about[name].yields_to_answers:
            return np.asarray(self.pruned[row] & ~self.answered[row])
        return np.asarray(self.pruned[row])

    @cached_property
    def answered(self) -> np.ndarray:
        """Cells by probes: whether a real model's answer has a score."""
        found = np.zeros_like(self.pruned)
        for name in self.quality if self.manifest.models.answerer_is_real else ():
            if self.about[name].needs == "answer":
                values, columns, _, ran = self.metrics[name]
                found[:, columns] |= ran & ~np.isnan(values)
        return found

    def mean(self, name: str, row: int, part: np.ndarray | None = None) -> float:
        if name not in self.metrics:
            return np.nan
        chosen = self.paired(name, row, part).candidate
        return np.nan if np.isnan(chosen).all() else float(np.nanmean(chosen))

    def mask_of(self, ids: list[str] | None) -> np.ndarray:
        """These conversations, or all."""
        own = [conversation.id for conversation in self.conversations]
        return np.isin(own, own if ids is None else ids)

    @property
    def everything(self) -> np.ndarray:
        return np.ones(len(self.conversations), dtype=bool)

    @property
    def quality(self) -> list[str]:
        return [name for name in self.metrics if self.about[name].gates]

    @property
    def bill(self) -> str:
        """The metric that decisions rest on: the cost with re-reads, wherever a step could lose something."""
        return "cost_with_rereads" if "cost_with_rereads" in self.metrics else "cost"

    @property
    def unscored_cases(self) -> int:
        return sum(count for problem, count in self.problems.items() if problem.kind in ("unscored", "failed"))

    @property
    def sound(self) -> np.ndarray:
        """For each cell, whether it pruned every request to a valid history."""
        return np.asarray((self.counts.invalid + self.counts.errors).sum(axis=1) == 0)

    def prunes(self, row: int, part: np.ndarray | None = None) -> bool:
        """Whether the cell changes any probe or request."""
        changes = self.counts.changed[row] + self.counts.pruned_requests[row]
        return bool(changes[self.everything if part is None else part].any())

    def tried_on(self, row: int) -> int:
        """How many conversations the cell ran on."""
        return int(np.count_nonzero(self.counts.cases[row] + self.counts.requests[row]))

    def on_common_cases(self, part: np.ndarray) -> "Scores":
        """In these conversations, each metric on just the cases that all cells with that metric share."""
        metrics = {}
        for name, values in self.metrics.items():
            ran = values.ran & part[values.conversations]
            common = ran[ran.any(axis=1)].all(axis=0)
            metrics[name] = values._replace(ran=ran & common)
        return replace(self, metrics=metrics)

    def has(self, name: str, row: int) -> bool:
        return name in self.metrics and bool(self.metrics[name].ran[row].any())

    def ran_on_all(self, row: int, part: np.ndarray) -> bool:
        """Whether it has every quality score that `full` has in these conversations."""
        for name in self.quality:
            _, _, conversations, ran = self.metrics[name]
            if (ran[FULL] & ~ran[row] & part[conversations]).any():
                return False
        return bool(self.counts.cases[row, part].any())


def metrics_of(manifest: Manifest) -> dict[str, Metric]:
    metrics = [*bundled().values(), *(Described(**own) for own in manifest.metrics)]
    return {metric.name: metric for metric in sorted(metrics, key=lambda metric: metric.place)}


def losses(scores: dict[str, float], before: dict[str, float], about: dict[str, Metric]) -> dict[str, float]:
    """By how much a case is worse than its reference, on each quality metric on which it is."""
    gated = (name for name in scores if name in before and name in about and about[name].gates)
    lost = {name: (before[name] - scores[name]) * about[name].direction for name in gated}
    return {name: amount for name, amount in lost.items() if amount > 1e-5}


def loss(case: Case, full: Case, about: dict[str, Metric]) -> float:
    """For ranking cases. An invalid history outranks any loss, and any loss outranks a failure to prune."""
    lost = sum(losses(case.scores, full.scores, about).values())
    if case.fault:
        return lost + 100
    return lost + 0.01 if case.error else lost
