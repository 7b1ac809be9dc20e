"""The metrics. A class in any file of this folder is found, scored, gated and reported."""

import importlib
import pkgutil
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

from prunebench.errors import Unscored
from prunebench.parallel import attempt_each
from prunebench.scoring.judges import Judge, Score
from prunebench.scoring.trial import Posed, Trial

Needs = Literal["history", "answer", "endpoint", "bill"]
Mark = Score | float | Unscored | None  # None where it does not apply


class Metric:
    name: str
    label: str
    meaning: str = ""
    needs: Needs = "history"  # a bill's figure is one for each conversation
    higher_is_better = True
    gates = False  # whether the gate and the recommendation hold it to the tolerance
    must_pass = True  # if False, it has too few cases to prove anything safe, and counts only where it fails
    share = True  # it runs from 0 to 1
    pattern = "{:.2f}"
    place = 50  # in tables

    def applies(self, posed: Posed) -> bool:
        return True

    def score(self, trial: Trial) -> Mark:
        raise NotImplementedError

    def score_all(self, trials: Sequence[Trial], judge: Judge | None) -> Sequence[Mark]:
        return attempt_each(self.score, trials)


class Described(Metric):
    """A user's metric as its run folder describes it, so that a report needs none of their code."""

    FIELDS = ("name", "label", "meaning", "higher_is_better", "gates", "share", "pattern", "place")

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)


@cache
def bundled() -> dict[str, Metric]:
    modules = [importlib.import_module(module.name) for module in pkgutil.iter_modules(__path__, f"{__name__}.")]
    kinds = {kind for module in modules for kind in vars(module).values() if isinstance(kind, type)}
    metrics = [kind() for kind in kinds if issubclass(kind, Metric) and "name" in vars(kind)]
    return {metric.name: metric for metric in sorted(metrics, key=lambda metric: (metric.place, metric.name))}
