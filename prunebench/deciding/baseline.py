"""A baseline file: one cell's score on each probe, with no conversation text, made to be committed."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from prunebench.deciding.rule import Paired
from prunebench.deciding.scores import Scores
from prunebench.errors import InputError
from prunebench.scoring.metrics import Described, Metric
from prunebench.settings import first_fault

FORMAT_VERSION = 2


class Baseline(BaseModel):
    prunebench_baseline: int = FORMAT_VERSION
    cell: str
    made_from: dict[str, str]
    deterministic: bool
    scores: dict[str, dict[str, float | None]]  # metric: "conversation/probe": score
    # Version 1 has none of these, so it guards neither.
    cost_ratio: float | None = None
    protected_kept: float | None = None
    unprotected: int = 0  # requests that lost a protected message

    @classmethod
    def of(cls, scores: Scores, row: int, cost_ratio: float) -> "Baseline":
        by_metric = {}
        for name in scores.quality:
            values = [None if np.isnan(value) else value for value in scores.metrics[name].values[row].tolist()]
            by_metric[name] = dict(zip(_keys(scores, name), values, strict=True))
        manifest = scores.manifest
        return cls(
            cell=scores.cells[row].label,
            made_from=made_from(manifest),
            deterministic=manifest["deterministic"],
            scores=by_metric,
            cost_ratio=None if np.isnan(cost_ratio) else cost_ratio,
            protected_kept=float(np.nan_to_num(scores.mean("protected_kept", row), nan=1)),
            unprotected=int(scores.counts["unprotected"][row].sum()),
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
        path.write_text(json.dumps(self.model_dump(), indent=1) + "\n", "utf-8")

    def require_like(self, manifest: dict[str, Any]) -> None:
        now = made_from(manifest, self.prunebench_baseline)
        if differences := [
            f"{k} was {self.made_from.get(k)}, and is now {now[k]}" for k in now if self.made_from.get(k) != now[k]
        ]:
            raise InputError(
                f"the baseline cannot be compared: the {'; the '.join(differences)}. "
                "Run with the baseline's settings, or write a new one with update_baseline=true"
            )

    def of_probe(self, name: str) -> dict[str, float]:
        return {metric: score for metric, by_probe in self.scores.items() if (score := by_probe.get(name)) is not None}

    def paired_with(self, scores: Scores, row: int) -> dict[Metric, Paired]:
        """On the baseline's metrics. One that this run lacks has no cases, and so cannot pass."""
        pairs: dict[Metric, Paired] = {}
        for name, by_probe in self.scores.items():
            if name not in scores.metrics:
                pairs[Described(name=name)] = Paired(np.zeros(0), np.zeros(0), np.zeros(0))
                continue
            values, _, conversations, ran = scores.metrics[name]
            before = np.array([by_probe.get(key) for key in _keys(scores, name)], dtype=float)
            inside = ran[row] | ~np.isnan(before)
            changed = float(not np.array_equal(values[row], before))
            pairs[scores.about[name]] = Paired(values[row, inside], before[inside], conversations[inside], changed)
        return pairs


def made_from(manifest: dict[str, Any], version: int = FORMAT_VERSION) -> dict[str, str]:
    data = manifest["data"]
    digest = data.get("text_hash", data["hash"]) if version == 1 else data["hash"]
    described = f"{data['conversations']} conversations and {data['probes']} probes with hash {digest[:16]}"
    endpoints = {f"{role}'s endpoint": text for role, text in manifest.get("endpoints", {}).items() if version > 1}
    return {"data": described, **{role: manifest["models"][role] for role in ("answerer", "judge")}, **endpoints}


def _keys(scores: Scores, metric: str) -> list[str]:
    probes = [scores.probes[column] for column in scores.metrics[metric].columns]
    return [f"{probe['stretch']}/{probe['id']}" for probe in probes]
