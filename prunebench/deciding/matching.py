"""Set a baseline beside a run as one more row of its scores. Probes are matched by their content."""

from dataclasses import dataclass, replace

import numpy as np

from prunebench.deciding.baseline import Baseline
from prunebench.deciding.scores import CASE, FULL, Counts, Scores, Values
from prunebench.store import Cell


@dataclass(frozen=True)
class Match:
    """Each list has the names of probes."""

    names: list[str | None]  # for each of the run's probes, its name in the baseline
    new: list[str]
    changed: list[str]
    removed: list[str]

    @property
    def found(self) -> np.ndarray:
        return np.array([name is not None for name in self.names], dtype=bool)


def match(baseline: Baseline, scores: Scores) -> Match:
    if not baseline.keys:  # an earlier version, which is compared only on the very same data
        return Match([probe.name for probe in scores.probes], [], [], [])
    name_of = {key: name for name, key in baseline.keys.items()}
    own = {probe.key for probe in scores.probes}
    gone = {name: key for name, key in baseline.keys.items() if key not in own}
    new, changed = [], []
    for probe in (probe for probe in scores.probes if probe.key not in name_of):
        if was := next((name for name, key in gone.items() if _is_an_edit(probe.name, probe.key, name, key)), None):
            changed.append(probe.name)
            del gone[was]
        else:
            new.append(probe.name)
    return Match([name_of.get(probe.key) for probe in scores.probes], new, changed, list(gone))


def _is_an_edit(name: str, key: str, old_name: str, old_key: str) -> bool:
    """Its question or its answer was reworded, or else its conversation was."""
    (history, *parts), (old_history, *old_parts) = key.split("-"), old_key.split("-")
    return not set(parts).isdisjoint(old_parts) if history == old_history else name == old_name


def with_a_row_for(baseline: Baseline, scores: Scores, label: str, row: int | None = None) -> Scores:
    """`row` is the cell that is held to the baseline, if one is."""
    matched = match(baseline, scores)
    cases = np.zeros(len(scores.probes), CASE)
    pruned = set(baseline.pruned or ())
    cases["ran"], cases["pruned"] = matched.found, [name in pruned for name in matched.names]
    cases["sent"] = [baseline.sent.get(name or "", "") for name in matched.names]
    rewrites = bool(scores.counts.rewritten[slice(None) if row is None else row].any())
    metrics = {}
    for name, values in scores.metrics.items():
        if name in ("cost", "cost_with_rereads"):
            own, ran = _bills(baseline, scores, values)
        else:
            own, ran = _scores(baseline, name, values, matched, cases["pruned"])
        if scores.about[name].gates and baseline.measures_otherwise(scores.about[name], scores.manifest, rewrites):
            ran[:] = False
        if row is not None and scores.about[name].gates:
            _set_aside_chance(own, ran, name, scores, row, baseline, cases)
        own[~ran] = np.nan
        metrics[name] = values._replace(values=np.vstack([values.values, own]), ran=np.vstack([values.ran, ran]))
    counts = Counts(*(np.vstack([each, np.zeros(each.shape[1])]) for each in vars(scores.counts).values()))
    cells = [*scores.cells, Cell(label, control=True)]
    return replace(scores, cells=cells, metrics=metrics, counts=counts, cases=np.vstack([scores.cases, cases]))


def _scores(
    baseline: Baseline, metric: str, values: Values, matched: Match, pruned: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where it has no score and sent the full history, it scores as this run's full history does."""
    if metric == "protected_kept" and baseline.protected_kept is not None:  # earlier versions hold only the mean
        return np.full(len(values.columns), baseline.protected_kept), np.ones(len(values.columns), dtype=bool)
    stored, names = baseline.scores.get(metric, {}), [matched.names[column] for column in values.columns]
    has_its_own = np.array([name in stored for name in names], dtype=bool)
    own = np.array([stored.get(name or "") for name in names], dtype=float)
    sent_it_all = (matched.found & ~pruned)[values.columns] & values.ran[FULL] & (baseline.pruned is not None)
    return np.where(has_its_own, own, values.values[FULL]), has_its_own | sent_it_all


def _bills(baseline: Baseline, scores: Scores, values: Values) -> tuple[np.ndarray, np.ndarray]:
    """As multiples of this run's bill with no pruning, so that a change of prices alone moves nothing."""
    overall = baseline.cost_ratio_with_rereads or baseline.cost_ratio
    digests = (scores.conversations[index].digest for index in values.columns)
    ratios = np.array([baseline.cost_ratios.get(digest, overall) for digest in digests], dtype=float)
    return ratios * values.values[FULL], ~np.isnan(ratios)


def _sends_the_same(baseline: Baseline, scores: Scores, row: int, cases: np.ndarray) -> np.ndarray:
    if not baseline.keys:
        return np.full(len(cases), baseline.cell == scores.cells[row].label)
    own = scores.cases[row]
    return np.asarray(np.where(cases["pruned"], own["sent"] == cases["sent"], ~own["pruned"]))


def _set_aside_chance(
    own: np.ndarray, ran: np.ndarray, name: str, scores: Scores, row: int, baseline: Baseline, cases: np.ndarray
) -> None:
    """Where the same prompt was sent, neither a missing score nor a hosted model's whim is the pruner's doing."""
    values, columns, _, _ = scores.metrics[name]
    same = _sends_the_same(baseline, scores, row, cases)
    ran[same[columns] & np.isnan(own + values[row])] = False
    if not baseline.keys:  # it has only the setting's name, and the code behind a name can change
        return
    if scores.about[name].needs != "history" and not scores.manifest.models.answerer.startswith("custom"):
        own[same[columns]] = values[row, same[columns]]
