"""A user's function, or a Metric class of theirs, as a metric."""

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

from prunebench.errors import ConfigError, calling
from prunebench.imports import import_function, name_of
from prunebench.scoring.metrics import Mark, Metric, bundled
from prunebench.scoring.trial import Trial


class Function(Metric):
    share = False

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.name = function, name_of(function)
        self.label, self.meaning = self.name, (inspect.getdoc(function) or "").partition("\n")[0]
        self.higher_is_better = getattr(function, "higher_is_better", True)
        self.gates = getattr(function, "gates", True)

    def score(self, trial: Trial) -> Mark:
        with calling(self.name):
            value = self.function(trial)
            if value is not None and not math.isfinite(value):
                raise ValueError(f"it returned {value}; return a number, or None where it does not apply")
            return None if value is None else float(value)


def own_metrics(given: Sequence[Any]) -> list[Metric]:
    metrics: dict[str, Metric] = {}
    for item in given:
        found = item if isinstance(item, Metric) else import_function(item)
        found = found() if isinstance(found, type) and issubclass(found, Metric) else found
        metric = found if isinstance(found, Metric) else Function(found)
        if metric.name in (*bundled(), *metrics, "default"):
            raise ConfigError(f"two metrics are called {metric.name}; rename yours")
        metrics[metric.name] = metric
    return list(metrics.values())
