"""The metrics. A class in any file of this folder is found, scored, gated and reported."""

import inspect
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

from prunebench.errors import Unscored
from prunebench.imports import modules_in
from prunebench.parallel import attempt_each
from prunebench.scoring.judges import Judge, Score
from prunebench.scoring.trial import ProbeContext, Trial

Needs = Literal["history", "answer", "endpoint", "bill"]
Mark = Score | float | Unscored | None  # None where it does not apply


class Metric:
    name: str
    label: str
    plain_label = ""
    meaning: str = ""
    needs: Needs = "history"  # a bill's figure is one for each conversation
    higher_is_better = True
    gates = False  # whether the gate and the recommendation hold it to the tolerance
    shows_history_kept = True  # False for one that a history cut to its current request can pass
    yields_to_answers = False  # whether it only informs on a probe on which a judge has scored a real model's answer
    share = True  # it runs from 0 to 1
    pattern = "{:.2f}"
    kept = ""  # what it is the share of, for "loses 20% of …"
    gist = ""  # its meaning in a few words, for the head of a column
    place = 50  # in tables
    version = 1  # it rises when the metric is measured otherwise, so that old scores are not held against new
    changed_for_rewrites_alone = False  # whether all its versions agree on a pruner that only drops messages
    rests_on = ""  # a metric that must be above 0 somewhere in the run, or else this one is unscored
    void_because = ""

    @property
    def direction(self) -> int:
        return 1 if self.higher_is_better else -1

    @property
    def short_label(self) -> str:
        """For a screen that is read without the manual."""
        return self.plain_label or self.label

    def applies(self, context: ProbeContext) -> bool:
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
    found = {}
    for module in modules_in(__name__).values():
        for _, kind in inspect.getmembers(module, inspect.isclass):
            if issubclass(kind, Metric) and "name" in vars(kind):
                found[kind.name] = kind()
    return dict(sorted(found.items(), key=lambda item: (item[1].place, item[0])))
