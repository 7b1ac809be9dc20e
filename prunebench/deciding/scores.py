"""A run's scores as arrays, with a row for each cell. Standings, verdicts and plots all start here."""

from collections import Counter
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prunebench.billing.audit import Audit
from prunebench.billing.price_list import PriceList
from prunebench.scoring.metrics import Described, Metric, bundled
from prunebench.store import Cell, Manifest

FULL = 0  # the row of the unpruned cell
# What is known of a case beside its scores. Its fields are those of `store.Case`.
CASE = np.dtype([("ran", bool), ("pruned", bool), ("needs_a_model", bool), ("sent", "S8")])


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
    rewritten: np.ndarray  # cases in which the pruner sent text of its own
    summarised: np.ndarray  # and those in which that text stands for many messages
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
    digest: str = ""  # of what was said
    tokens: int = 0
    times: list[float] = field(default_factory=list)  # when each of its stretches began and ended


class ScoredProbe(NamedTuple):
    conversation: int  # an index
    name: str = ""  # its stretch and its id
    kind: str = ""
    is_a_question: bool = True
    key: str = ""  # see `StoredProbe`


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
    cases: np.ndarray  # cells by probes, each a `CASE`
    unscored: dict[tuple[int, int], str] = field(default_factory=dict)  # by cell and probe, the first reason
    problems: Counter[Problem] = field(default_factory=Counter)
    prices: PriceList | None = None  # None for a run that stored dollars alone
    audit: Audit = field(default_factory=Audit)  # of the whole log, with no pruning
    unfit: int = 0  # requests and questions that no setting could fit in the context limit

    @cached_property
    def about(self) -> dict[str, Metric]:
        return metrics_of(self.manifest)

    @property
    def quality(self) -> list[str]:
        return [name for name in self.metrics if self.about[name].gates]

    @property
    def bill(self) -> str:
        """The metric that decisions rest on: the cost with re-reads, wherever a step could lose something."""
        return "cost_with_rereads" if "cost_with_rereads" in self.metrics else "cost"

    def paired(self, name: str, row: int, against: int = FULL, probes: np.ndarray | None = None) -> Paired:
        """Where both cells ran. `probes` is a mask."""
        if name not in self.metrics:
            return Paired(np.zeros(0), np.zeros(0), np.zeros(0, dtype=int))
        values, columns, conversations, ran = self.metrics[name]
        inside = ran[row] & ran[against]
        if probes is not None:
            inside &= probes[columns]
        return Paired(values[row, inside], values[against, inside], conversations[inside])

    def mean(self, name: str, row: int, probes: np.ndarray | None = None) -> float:
        values = self.paired(name, row, probes=probes).candidate
        return np.nan if np.isnan(values).all() else float(np.nanmean(values))

    def has(self, name: str, row: int) -> bool:
        return name in self.metrics and bool(self.metrics[name].ran[row].any())

    def scored_by(self, names: list[str], row: int) -> np.ndarray:
        """A mask of the probes on which the cell has a score for any of these metrics."""
        found = np.zeros(len(self.probes), dtype=bool)
        for name in names:
            found[self.metrics[name].columns] |= ~np.isnan(self.metrics[name].values[row])
        return found

    def prunes(self, row: int) -> bool:
        return self.pruned_conversations(row) > 0

    def pruned_conversations(self, row: int) -> int:
        with_a_case = self.conversation_of[self.cases["pruned"][row]]
        return len(np.union1d(with_a_case, np.flatnonzero(self.counts.pruned_requests[row])))

    @cached_property
    def conversation_of(self) -> np.ndarray:
        return np.array([probe.conversation for probe in self.probes], dtype=int)

    def ran_on_all(self, row: int) -> bool:
        """Whether it has every case and every quality score that `full` has. A search leaves most cells short."""
        tables = [self.cases["ran"], *(self.metrics[name].ran for name in self.quality)]
        return not any((ran[FULL] & ~ran[row]).any() for ran in tables)

    def on_the_sample(self) -> "Scores":
        """Each metric on just the cases that all cells with that metric share, in the sample that all cells ran on."""
        ids = [conversation.id for conversation in self.conversations]
        in_the_sample = np.isin(ids, self.manifest.sample or ids)
        metrics = {}
        for name, values in self.metrics.items():
            ran = values.ran & in_the_sample[values.conversations]
            common = ran[ran.any(axis=1)].all(axis=0)
            metrics[name] = values._replace(ran=ran & common)
        return replace(self, metrics=metrics)


def metrics_of(manifest: Manifest) -> dict[str, Metric]:
    metrics = [*bundled().values(), *(Described(**own) for own in manifest.metrics)]
    return {metric.name: metric for metric in sorted(metrics, key=lambda metric: metric.place)}
