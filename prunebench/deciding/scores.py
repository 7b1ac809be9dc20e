"""A run's scores as arrays, with a row for each cell. Summaries, verdicts and plots all start here."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from prunebench.billing import traffic
from prunebench.billing.price_list import PriceList
from prunebench.scoring.metrics import Described, Metric, bundled
from prunebench.store import Case, Cell, Json, Result, RunFolder, unpack

FULL = 0  # the row of the unpruned cell
COUNTS = (
    "invalid",
    "errors",
    "raised",
    "unprotected",
    "changed",
    "cases",
    "requests",
    "largest",
    "required",
    "cost_variance",
)


class Values(NamedTuple):
    values: np.ndarray  # cells by probes or by conversations; NaN is unscored
    columns: np.ndarray  # which of the run's probes, or conversations, the metric applies to
    conversations: np.ndarray
    ran: np.ndarray  # False where a search did not try the cell


@dataclass
class Scores:
    manifest: Json
    cells: list[Cell]
    conversations: list[Json] = field(default_factory=list)  # id, tokens, and each stretch's audit and span of time
    probes: list[Json] = field(default_factory=list)  # conversation (an index), stretch, id, kind and evidence_at
    metrics: dict[str, Values] = field(default_factory=dict)
    counts: dict[str, np.ndarray] = field(default_factory=dict)  # each of COUNTS, for cells by conversations
    problems: Counter[tuple[str, int, str]] = field(default_factory=Counter)  # (kind, cell, reason): how often
    prices: PriceList | None = None  # None for a run that stored dollars alone

    def __post_init__(self) -> None:
        self.about = metrics_of(self.manifest)

    @classmethod
    def read(cls, folder: Path, prices: Mapping[str, Any] | None = None) -> "Scores":
        """`prices` replaces the run's own."""
        store = RunFolder(folder)
        manifest, price_list = store.manifest(), None
        if prices is not None or "prices" in manifest:
            price_list = PriceList(prices) if prices else PriceList(manifest["config"]["prices"], manifest["prices"])
        return cls.of(manifest, [Cell(**cell) for cell in manifest["cells"]], store.results(), price_list)

    @classmethod
    def of(cls, manifest: Json, cells: list[Cell], results: Iterable[Result], prices: PriceList | None) -> "Scores":
        tally = _Tally(cls(manifest, cells, prices=prices))
        for result in results:
            tally.add(result)
        return tally.done()

    def paired(self, name: str, row: int, part: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cell's values, those of `full`, and their conversations. `part` is a mask of conversations."""
        values, _, conversations, ran = self.metrics[name]
        inside = ran[row] & ran[FULL] & (True if part is None else part[conversations])
        return values[row, inside], values[FULL, inside], conversations[inside]

    @property
    def everything(self) -> np.ndarray:
        return np.ones(len(self.conversations), dtype=bool)

    @property
    def finished(self) -> bool:
        return bool(self.manifest["status"] == "finished")

    @property
    def quality(self) -> list[str]:
        return [name for name in self.metrics if self.about[name].gates]

    @property
    def unscored_cases(self) -> int:
        return sum(count for (kind, _, _), count in self.problems.items() if kind in ("unscored", "failed"))

    @property
    def sound(self) -> np.ndarray:
        """For each cell, whether it pruned every request to a valid history."""
        return np.asarray((self.counts["invalid"] + self.counts["errors"]).sum(axis=1) == 0)

    def mean(self, name: str, row: int, part: np.ndarray | None = None) -> float:
        """`part` is a mask of conversations."""
        if name not in self.metrics:
            return np.nan
        chosen = self.paired(name, row, part)[0]
        return np.nan if np.isnan(chosen).all() else float(np.nanmean(chosen))


class _Tally:
    """Adds up a run's results. The stretches of one conversation share its column."""

    def __init__(self, scores: Scores) -> None:
        self._scores = scores
        self._row_of = {cell.label: row for row, cell in enumerate(scores.cells)}
        self._index_of: dict[str, int] = {}
        self._blocks: dict[str, list[Values]] = defaultdict(list)
        self._counts: list[dict[str, np.ndarray]] = []
        self._bills: dict[str, dict[int, dict[int, list[float]]]] = {}  # by metric, conversation and cell

    def add(self, result: Result) -> None:
        scores, record = self._scores, result.conversation
        unit = record.get("part_of") or record["id"]
        if (index := self._index_of.setdefault(unit, len(self._index_of))) == len(self._counts):
            scores.conversations.append({"id": unit, "tokens": 0, "audits": [], "times": []})
            self._counts.append({name: np.zeros(len(self._row_of)) for name in COUNTS})
        conversation = scores.conversations[index]
        conversation["tokens"] += record["tokens"]
        conversation["audits"].append(record.get("audit", {}))
        conversation["times"] += record.get("span") or []
        self._add_cases(result, index)
        for label, replay in record["replay"].items():
            self._add_replay(record, replay, self._row_of[label], index)
        scores.probes += [
            {"conversation": index, "stretch": record["id"], **{k: p.get(k) for k in ("id", "kind", "evidence_at")}}
            for p in record["probes"]
        ]

    def done(self) -> Scores:
        scores, rows = self._scores, range(len(self._row_of))
        for name in scores.about:
            if blocks := self._blocks.get(name):
                scores.metrics[name] = Values(*(np.concatenate(part, axis=-1) for part in zip(*blocks, strict=True)))
            elif bills := self._bills.get(name):
                combine = np.mean if name == "prune_ms" else np.sum
                values = [[combine(found.get(row, np.nan)) for found in bills.values()] for row in rows]
                ran, columns = [[row in found for found in bills.values()] for row in rows], np.array([*bills])
                scores.metrics[name] = Values(np.array(values), columns, columns, np.array(ran))
        for name in COUNTS:
            scores.counts[name] = np.array([counts[name] for counts in self._counts]).reshape(-1, len(rows)).T
        return scores

    def _add_cases(self, result: Result, index: int) -> None:
        column_of = {probe["id"]: column for column, probe in enumerate(result.conversation["probes"])}
        shape = len(self._row_of), len(column_of)
        values: dict[str, np.ndarray] = defaultdict(lambda: np.full(shape, np.inf))
        for case in result.cases:
            row, column = self._row_of[case.cell], column_of[case.probe]
            for name, value in case.scores.items():
                values[name][row, column] = value
            for name in case.unscored:
                values[name][row, column] = np.nan
            self._count_case(case, row, self._counts[index])
        for name, table in values.items():
            columns = np.flatnonzero(~np.isinf(table).all(axis=0))
            ran, first = ~np.isinf(table[:, columns]), len(self._scores.probes)
            found = np.where(ran, table[:, columns], np.nan)
            self._blocks[name].append(Values(found, columns + first, np.full(len(columns), index), ran))

    def _count_case(self, case: Case, row: int, counts: dict[str, np.ndarray]) -> None:
        counts["cases"][row] += 1
        counts["changed"][row] += not case.unchanged
        counts["largest"][row] = max(counts["largest"][row], case.scores.get("tokens", 0))
        if case.unscored or case.error or case.fault or case.fallback or case.scores.get("protected_kept", 1) < 1:
            counts["invalid"][row] += bool(case.fault)
            counts["errors"][row] += bool(case.error)
            counts["raised"][row] += case.raised
            counts["unprotected"][row] += case.scores.get("protected_kept", 1) < 1
            unscored = case.error or next(iter(case.unscored.values()), None)
            found = {"failed" if case.error else "unscored": unscored, "invalid": case.fault, "fallback": case.fallback}
            self._scores.problems.update((kind, row, reason) for kind, reason in found.items() if reason)

    def _add_replay(self, record: Json, replay: Json, row: int, index: int) -> None:
        """Its faults and errors are those of the requests that are no probes."""
        counts, problems = self._counts[index], self._scores.problems
        faults, errors = replay.get("faults", []), replay.get("errors", [replay["error"]] if "error" in replay else [])
        counts["invalid"][row] += len(faults)
        counts["errors"][row] += len(errors)
        counts["unprotected"][row] += replay.get("unprotected", 0)
        counts["requests"][row] += replay.get("requests", 0)
        counts["largest"][row] = max(counts["largest"][row], replay.get("largest", 0))
        counts["required"][row] = max(counts["required"][row], replay.get("required", 0))
        problems.update(("invalid", row, f"{fault} (in the replay)") for fault in faults)
        problems.update(("no cost", row, error) for error in errors)
        figures = {name: replay.get(name, np.nan) for name in ("cost", "pruner_tokens", "prune_ms")}
        if "traffic" in replay and self._scores.prices:
            table = unpack(replay["traffic"], traffic.ROW)
            bill = traffic.bill(table, record["models"], self._scores.prices)
            figures["cost"] = float(bill.dollars @ table["weight"])
            counts["cost_variance"][row] += traffic.sampling_error(table, bill.dollars) ** 2
        # A sample of the steps stands for all of them.
        if "models" in record and any(probe["question"] is None for probe in record["probes"]):
            reread = bill.reread.sum() * replay["requests"] / max(1, replay["probed"]) if "traffic" in replay else 0
            figures["cost_with_rereads"] = figures["cost"] + reread
        for name, value in figures.items():
            self._bills.setdefault(name, {}).setdefault(index, {}).setdefault(row, []).append(value)


def metrics_of(manifest: Json) -> dict[str, Metric]:
    metrics = [*bundled().values(), *(Described(**own) for own in manifest.get("metrics", []))]
    return {metric.name: metric for metric in sorted(metrics, key=lambda metric: metric.place)}


def losses(scores: dict[str, float], before: dict[str, float], about: dict[str, Metric]) -> dict[str, float]:
    """By how much a case is worse than its reference, on each quality metric on which it is."""
    gated = (name for name in scores if name in before and name in about and about[name].gates)
    lost = {name: (before[name] - scores[name]) * (1 if about[name].higher_is_better else -1) for name in gated}
    return {name: amount for name, amount in lost.items() if amount > 1e-5}


def loss(case: Case, full: Case, about: dict[str, Metric]) -> float:
    """For ranking cases. An invalid history outranks any loss."""
    return sum(losses(case.scores, full.scores, about).values()) + 100 * bool(case.fault) + 0.01 * bool(case.error)
