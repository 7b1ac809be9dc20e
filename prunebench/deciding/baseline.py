"""A baseline file: one cell's score on each probe, with no conversation text, made to be committed."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from prunebench.deciding.rule import Paired
from prunebench.deciding.scores import Scores
from prunebench.errors import InputError
from prunebench.settings import first_fault

FORMAT_VERSION = 1


class Baseline(BaseModel):
    prunebench_baseline: int = FORMAT_VERSION
    cell: str
    made_from: dict[str, str]
    deterministic: bool
    scores: dict[str, dict[str, float | None]]  # metric: "conversation/probe": score

    @classmethod
    def of(cls, scores: Scores, row: int) -> "Baseline":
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
        now = made_from(manifest)
        if differences := [
            f"{k} was {self.made_from.get(k)}, and is now {now[k]}" for k in now if self.made_from.get(k) != now[k]
        ]:
            raise InputError(
                f"the baseline cannot be compared: the {'; the '.join(differences)}. "
                "Run with the baseline's settings, or write a new one with update_baseline=true"
            )

    def paired_with(self, scores: Scores, row: int) -> dict[str, Paired]:
        pairs = {}
        for name in scores.quality:
            values, _, conversations = scores.metrics[name]
            before = np.array([self.scores.get(name, {}).get(key) for key in _keys(scores, name)], dtype=float)
            pairs[name] = Paired(values[row], before, conversations, float(not np.array_equal(values[row], before)))
        return pairs


def made_from(manifest: dict[str, Any]) -> dict[str, str]:
    data = manifest["data"]
    described = f"{data['conversations']} conversations and {data['probes']} probes with hash {data['hash'][:16]}"
    return {"data": described, "answerer": manifest["models"]["answerer"], "judge": manifest["models"]["judge"]}


def _keys(scores: Scores, metric: str) -> list[str]:
    probes = [scores.probes[column] for column in scores.metrics[metric].columns]
    return [f"{scores.conversations[probe['conversation']]['id']}/{probe['id']}" for probe in probes]
