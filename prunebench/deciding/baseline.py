"""A baseline file: one cell's score on each probe, with no conversation text, made to be committed."""

import json
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from prunebench.deciding.scores import FULL, Scores
from prunebench.errors import InputError, writing
from prunebench.scoring.metrics import Described, Metric
from prunebench.store import Manifest
from prunebench.validation import first_fault

FORMAT_VERSION = 5
RETIRED_ANSWERER = "local: "  # how baselines before version 4 name the local answerer of their time
BESIDE_QUALITY = ("false_answer_rate", "protected_kept", "tokens")


class Baseline(BaseModel):
    prunebench_baseline: int = FORMAT_VERSION
    cell: str
    made_from: dict[str, str]
    deterministic: bool
    scores: dict[str, dict[str, float | None]]  # metric: "conversation/probe": score
    # A guard is off where an earlier version lacks its figure. From version 2:
    cost_ratio: float | None = None
    protected_kept: float | None = None
    unprotected: int = 0  # requests that lost a protected message
    # From version 3:
    cost_ratio_with_rereads: float | None = None
    cut_requests: int | None = None
    metric_versions: dict[str, int] = {}  # those past 1
    # From version 4:
    pruned: list[str] | None = None  # the probes whose history it changed
    # From version 5, which holds the cost and `protected_kept` for each conversation and probe:
    strategy: str = ""
    params: dict[str, Any] = {}
    keys: dict[str, str] = {}  # for each probe, digests of its history, its question and its answer
    sent: dict[str, str] = {}  # and one of what the cell sent
    cost_ratios: dict[str, float] = {}  # with re-reads, by the digest of a conversation

    @classmethod
    def of(cls, scores: Scores, row: int) -> "Baseline":
        cell, cases, names = scores.cells[row], scores.cases[row], [probe.name for probe in scores.probes]
        held = [name for name in (*scores.quality, *BESIDE_QUALITY) if scores.has(name, row)]
        bills = zip(*scores.paired(scores.bill, row), strict=True)
        return cls(
            cell=cell.label,
            made_from=made_from(scores.manifest),
            deterministic=scores.manifest.deterministic,
            scores={name: _by_name(scores, name, row) for name in held},
            unprotected=int(scores.counts.unprotected[row].sum()),
            cut_requests=int(scores.counts.cut_requests[row].sum()),
            metric_versions=scores.manifest.metric_versions,
            pruned=list(compress(names, cases["pruned"])),
            strategy=cell.strategy,
            params=cell.flat_params,
            keys={probe.name: probe.key for probe in compress(scores.probes, cases["ran"])},
            sent=dict(compress(zip(names, cases["sent"].astype(str).tolist(), strict=True), cases["pruned"])),
            cost_ratios={scores.conversations[at].digest: own / full for own, full, at in bills if own >= 0 < full},
        )

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        if not path.is_file():
            raise InputError(f"the baseline {path} does not exist; write it with update_baseline=true")
        try:
            stored = json.loads(path.read_text("utf-8-sig"))
            if stored["prunebench_baseline"] <= FORMAT_VERSION:
                return cls.model_validate(stored)
        except (ValueError, KeyError, TypeError) as error:
            cause = first_fault(error) if isinstance(error, ValidationError) else repr(error)
            raise InputError(f"{path} is not a baseline ({cause}); write it again with update_baseline=true") from None
        raise InputError(f"the baseline {path} was written by a newer prunebench; upgrade")

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with writing(path):
            path.write_text(json.dumps(self.model_dump(exclude_none=True), indent=1) + "\n", "utf-8")

    def has_the_data_of(self, manifest: Manifest) -> bool:
        digest = manifest.data.text_hash if self.prunebench_baseline == 1 else manifest.data.hash
        return self.made_from.get("data", "").endswith(digest[:16])

    def other_models(self, manifest: Manifest) -> list[str]:
        """A clause for each model that is not the baseline's."""
        roles = made_from(manifest).keys() - {"data", *self._outdated_roles(manifest)}
        if self.prunebench_baseline == 1:
            roles &= {"answerer", "judge"}
        now, before = made_from(manifest), self.made_from
        return [f"the {r} was {before.get(r)}, and is now {now[r]}" for r in sorted(roles) if before.get(r) != now[r]]

    def require_like(self, manifest: Manifest) -> None:
        if differences := self.other_models(manifest):
            raise InputError(
                f"the baseline cannot be compared: {'; '.join(differences)}. "
                "Run with the baseline's settings, or write a new one with update_baseline=true"
            )
        if not self.keys and not self.has_the_data_of(manifest):
            raise InputError(
                "the baseline cannot be compared: the data has changed, and an earlier release wrote it without "
                "what it takes to match questions. Write it again with update_baseline=true and the setting that it "
                f"holds ({self.cell}). From then on it survives edits to the data"
            )

    def _outdated_roles(self, manifest: Manifest) -> list[str]:
        """Those whose scores are left out anyway, so that it does not matter who plays them now."""
        if self.made_from.get("answerer", "").startswith(RETIRED_ANSWERER) and manifest.format_version > 3:
            return ["answerer", "judge", "answerer's endpoint", "judge's endpoint"]
        was_judged = self.made_from.get("judge") != "none"
        is_rescored = self.metric_versions.get("correctness") != manifest.metric_versions.get("correctness")
        return ["judge", "judge's endpoint"] if was_judged and is_rescored else []

    def measures_otherwise(self, metric: Metric, manifest: Manifest, rewrites: bool) -> bool:
        """Whether the metric has changed since, so that the two scores cannot be compared."""
        if "answerer" in self._outdated_roles(manifest) and (metric.needs == "answer" or isinstance(metric, Described)):
            return True
        if metric.name == "evidence_recall" and manifest.data.unmarked and not self.keys:
            return True  # earlier releases found evidence by its words alone
        if self.metric_versions.get(metric.name, 1) == manifest.metric_versions.get(metric.name, 1):
            return False
        return rewrites or not metric.changed_for_rewrites_alone


def made_from(manifest: Manifest) -> dict[str, str]:
    data = manifest.data
    return {
        "data": f"{data.conversations} conversations and {data.probes} probes with hash {data.hash[:16]}",
        "answerer": manifest.models.answerer,
        "judge": manifest.models.judge,
        **{f"{role}'s endpoint": described for role, described in manifest.endpoints.items()},
    }


def _by_name(scores: Scores, metric: str, row: int) -> dict[str, float | None]:
    values, columns, _, ran = scores.metrics[metric]
    own = zip(columns[ran[row] & ran[FULL]], values[row, ran[row] & ran[FULL]].tolist(), strict=True)
    return {scores.probes[column].name: None if np.isnan(value) else value for column, value in own}
