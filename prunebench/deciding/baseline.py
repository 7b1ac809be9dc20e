"""A baseline file: one cell's score on each probe, with no conversation text, made to be committed."""

import json
from itertools import compress
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from prunebench.deciding import statistics
from prunebench.deciding.scores import Paired, Scores
from prunebench.errors import InputError, writing
from prunebench.scoring.metrics import Described, Metric
from prunebench.store import Manifest
from prunebench.validation import first_fault

FORMAT_VERSION = 4
RETIRED_ANSWERER = "local: "  # how baselines before version 4 name the local answerer of their time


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
    pruned: list[str] = []  # the probes whose history it changed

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
            deterministic=manifest.deterministic,
            scores=by_metric,
            cost_ratio=_ratio(scores, row, "cost"),
            protected_kept=float(np.nan_to_num(scores.mean("protected_kept", row), nan=1)),
            unprotected=int(scores.counts.unprotected[row].sum()),
            cost_ratio_with_rereads=_ratio(scores, row, scores.bill),
            cut_requests=int(scores.counts.cut_requests[row].sum()),
            metric_versions=manifest.metric_versions,
            pruned=list(compress(_all_keys(scores), scores.pruned[row])),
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
            path.write_text(json.dumps(self.model_dump(), indent=1) + "\n", "utf-8")

    def require_like(self, manifest: Manifest) -> None:
        def same(name: str, before: str, now: str) -> bool:
            # The data is known by its hash. An earlier release counted copies of a conversation apart.
            return before.split()[-1:] == now.split()[-1:] if name == "data" else before == now

        differences = [
            f"{name} was {self.made_from.get(name)}, and is now {now}"
            for name, now in made_from(manifest, self.prunebench_baseline).items()
            if not same(name, self.made_from.get(name, ""), now) and name not in self._outdated_roles(manifest)
        ]
        if differences:
            raise InputError(
                f"the baseline cannot be compared: the {'; the '.join(differences)}. "
                "Run with the baseline's settings, or write a new one with update_baseline=true"
            )

    def _outdated_roles(self, manifest: Manifest) -> list[str]:
        """Those whose scores are left out anyway, so that it does not matter who plays them now."""
        if self.made_from.get("answerer", "").startswith(RETIRED_ANSWERER) and manifest.format_version > 3:
            return ["answerer", "judge", "answerer's endpoint", "judge's endpoint"]
        was_judged = self.made_from.get("judge") != "none"
        is_rescored = self.metric_versions.get("correctness") != manifest.metric_versions.get("correctness")
        return ["judge", "judge's endpoint"] if was_judged and is_rescored else []

    def changed_metrics(self, scores: Scores, row: int) -> list[str]:
        """Those that are now measured otherwise, so that the two scores cannot be compared."""
        rewrites = scores.counts.rewritten[row].any()
        has_other_answers = "answerer" in self._outdated_roles(scores.manifest)

        def has_changed(name: str) -> bool:
            metric = scores.about.get(name)
            if has_other_answers and metric and (metric.needs == "answer" or isinstance(metric, Described)):
                return True
            if self.metric_versions.get(name, 1) == scores.manifest.metric_versions.get(name, 1):
                return False
            return bool(rewrites or not (metric and metric.changed_for_rewrites_alone))

        return list(filter(has_changed, self.scores))

    def of_probe(self, name: str) -> dict[str, float]:
        return {metric: score for metric, by_probe in self.scores.items() if (score := by_probe.get(name)) is not None}

    def pruned_by_either(self, scores: Scores, row: int) -> np.ndarray:
        """A mask of probes."""
        return np.asarray(scores.pruned[row] | np.isin(_all_keys(scores), self.pruned))

    def paired_with(self, scores: Scores, row: int, names: list[str]) -> dict[Metric, Paired]:
        """On the cases that either side prunes. A metric that this run lacks has no cases, and so cannot pass."""
        either = self.pruned_by_either(scores, row)
        holds_answers = any(scores.about.get(name, Metric).needs == "answer" for name in names)
        pairs: dict[Metric, Paired] = {}
        for name in names:
            if name not in scores.metrics:
                pairs[Described(name=name)] = Paired(np.zeros(0), np.zeros(0), np.zeros(0))
                continue
            values, columns, conversations, _ = scores.metrics[name]
            keys, metric = _keys(scores, name), scores.about[name]
            before = np.array([self.scores[name].get(key) for key in keys], dtype=float)
            inside = either[columns]
            if self.prunebench_baseline < 4:  # it does not say what it pruned, but a score that differs shows that
                inside |= values[row] != before
            inside &= np.isin(keys, list(self.scores[name]))
            if metric.yields_to_answers and holds_answers:
                inside &= ~scores.answered[row, columns]
            if inside.any():
                pairs[metric] = Paired(values[row, inside], before[inside], conversations[inside])
        return pairs


def made_from(manifest: Manifest, version: int = FORMAT_VERSION) -> dict[str, str]:
    data = manifest.data
    digest = data.text_hash if version == 1 else data.hash
    found = {
        "data": f"{data.conversations} conversations and {data.probes} probes with hash {digest[:16]}",
        "answerer": manifest.models.answerer,
        "judge": manifest.models.judge,
    }
    if version > 1:
        found |= {f"{role}'s endpoint": described for role, described in manifest.endpoints.items()}
    return found


def _ratio(scores: Scores, row: int, metric: str) -> float | None:
    if metric not in scores.metrics:
        return None
    drift = statistics.drift(*scores.paired(metric, row)).mean
    return None if np.isnan(drift) else 1 + drift


def _all_keys(scores: Scores) -> list[str]:
    return [f"{probe.stretch}/{probe.id}" for probe in scores.probes]


def _keys(scores: Scores, metric: str) -> list[str]:
    keys = _all_keys(scores)
    return [keys[column] for column in scores.metrics[metric].columns]
