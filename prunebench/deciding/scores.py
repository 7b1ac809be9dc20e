"""A run's scores as arrays, with a row for each cell. Summaries, verdicts and plots all start here."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prunebench.deciding.rule import Outcome, Paired, Rule, Tolerance, decide
from prunebench.scoring.metrics import LABELS, PER_CONVERSATION, QUALITY
from prunebench.store import Case, Cell, Json, Result, RunFolder

FULL = 0  # the row of the unpruned cell


class Metric(NamedTuple):
    values: np.ndarray  # cells by probes or by conversations; NaN is unscored
    columns: np.ndarray  # which of the run's probes, or conversations, the metric applies to
    conversations: np.ndarray


@dataclass
class Scores:
    manifest: Json
    cells: list[Cell]
    conversations: list[Json]  # id and tokens
    probes: list[Json]  # conversation (an index), id, kind and evidence_at
    metrics: dict[str, Metric]
    counts: dict[str, np.ndarray]  # cells by conversations: invalid, errors, changed, largest
    problems: Counter[tuple[str, int, str]]  # (unscored, invalid or fallback; cell; reason): cases

    @classmethod
    def read(cls, folder: Path) -> "Scores":
        store = RunFolder(folder)
        manifest = store.manifest()
        cells = [Cell(**cell) for cell in manifest["cells"]]
        scores = cls(manifest, cells, [], [], {}, {}, Counter())
        blocks, counts = defaultdict(list), defaultdict(list)
        for result in store.results():
            block, counted = scores._take(result)
            for name, metric in block.items():
                blocks[name].append(metric)
            for name, column in counted.items():
                counts[name].append(column)
        for name in (name for name in LABELS if name in blocks):
            scores.metrics[name] = Metric(*(np.concatenate(part, axis=-1) for part in zip(*blocks[name], strict=True)))
        for name in ("invalid", "errors", "changed", "largest"):
            scores.counts[name] = np.array(counts[name], dtype=float).reshape(-1, len(cells)).T
        return scores

    def _take(self, result: Result) -> tuple[dict[str, Metric], dict[str, np.ndarray]]:
        record, index = result.conversation, len(self.conversations)
        row_of = {cell.label: row for row, cell in enumerate(self.cells)}
        column_of = {probe["id"]: column for column, probe in enumerate(record["probes"])}
        values: dict[str, np.ndarray] = defaultdict(lambda: np.full((len(row_of), len(column_of)), np.nan))
        applies: dict[str, set[int]] = defaultdict(set)
        counts: dict[str, np.ndarray] = {
            name: np.zeros(len(row_of)) for name in ("invalid", "errors", "changed", "largest")
        }
        for case in result.cases:
            row, column = row_of[case.cell], column_of[case.probe]
            for name, value in case.scores.items():
                values[name][row, column] = value
            for name in (*case.scores, *case.unscored):
                applies[name].add(column)
            self._count(case, row, counts)
        block = {}
        for name, found in applies.items():
            columns = np.array(sorted(found))
            block[name] = Metric(values[name][:, columns], columns + len(self.probes), np.full(len(columns), index))
        if replays := [record["replay"][label] for label in row_of if record["replay"]]:
            for name in PER_CONVERSATION:
                column_values = np.array([[replay.get(name)] for replay in replays], dtype=float)
                block[name] = Metric(column_values, np.array([index]), np.array([index]))
            counts["largest"] = np.maximum(counts["largest"], [replay.get("largest", 0) for replay in replays])
            for row, replay in enumerate(replays):
                counts["errors"][row] += "error" in replay
                counts["invalid"][row] += len(replay.get("faults", []))
                self.problems.update(("invalid", row, f"{fault} (in the replay)") for fault in replay.get("faults", []))
                self.problems.update([("unscored", row, f"no cost: {replay['error']}")] if "error" in replay else [])
        self.conversations.append({"id": record["id"], "tokens": record["tokens"]})
        self.probes += [
            {"conversation": index, **{k: p.get(k) for k in ("id", "kind", "evidence_at")}} for p in record["probes"]
        ]
        return block, counts

    def _count(self, case: Case, row: int, counts: dict[str, np.ndarray]) -> None:
        counts["invalid"][row] += bool(case.fault)
        counts["errors"][row] += bool(case.error)
        counts["changed"][row] += not case.unchanged
        counts["largest"][row] = max(counts["largest"][row], case.scores.get("tokens", 0))
        for kind, reason in (
            ("unscored", next(iter(case.unscored.values()), None)),
            ("invalid", case.fault),
            ("fallback", case.fallback),
        ):
            if reason:
                self.problems[kind, row, reason] += 1

    @property
    def finished(self) -> bool:
        return bool(self.manifest["status"] == "finished")

    @property
    def quality(self) -> list[str]:
        return [name for name in QUALITY if name in self.metrics]

    @property
    def unscored_cases(self) -> int:
        return sum(
            n
            for (kind, _, reason), n in self.problems.items()
            if kind == "unscored" and not reason.startswith("no cost")
        )

    @property
    def sound(self) -> np.ndarray:
        """For each cell, whether it pruned every request to a valid history."""
        return np.asarray((self.counts["invalid"] + self.counts["errors"]).sum(axis=1) == 0)

    def mean(self, name: str, row: int, part: np.ndarray | None = None) -> float:
        """`part` is a mask of conversations."""
        if name not in self.metrics:
            return np.nan
        values, _, conversations = self.metrics[name]
        chosen = values[row] if part is None else values[row, part[conversations]]
        return np.nan if np.isnan(chosen).all() else float(np.nanmean(chosen))

    def against_full(
        self, row: int, tolerance: Tolerance, rule: Rule = "interval", part: np.ndarray | None = None
    ) -> Outcome:
        part = np.ones(len(self.conversations), dtype=bool) if part is None else part
        changed = self.counts["changed"][row, part].sum() / max(1, sum(part[p["conversation"]] for p in self.probes))
        pairs = {}
        for name in self.quality:
            values, _, conversations = self.metrics[name]
            if (inside := part[conversations]).any():
                pairs[name] = Paired(values[row, inside], values[FULL, inside], conversations[inside], changed)
        return decide(pairs, tolerance, rule, invalid=int(self.counts["invalid"][row, part].sum()))


def loss(case: Case, full: Case) -> float:
    """What a case lost against `full`, over the quality metrics. An invalid history outranks any loss."""
    lost = sum(
        max(0.0, full.scores[name] - case.scores[name])
        for name in QUALITY
        if name in case.scores and name in full.scores
    )
    return lost + len(QUALITY) * bool(case.fault) + 0.01 * bool(case.error)
