"""A run's scores with what `deciding` makes of them. Every file and screen formats this one object."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from prunebench.deciding.advice import Advice, advise
from prunebench.deciding.goal import Goal
from prunebench.deciding.scores import Scores
from prunebench.deciding.tally import read_scores


@dataclass
class Analysis:
    folder: Path
    scores: Scores
    goal: Goal

    @classmethod
    def read(
        cls,
        folder: Path,
        terms: Mapping[str, Any] | None = None,
        prices: Mapping[str, Any] | None = None,
        include_text: bool | None = None,
    ) -> "Analysis":
        """`terms` and `prices` replace the run's own."""
        scores = read_scores(folder, prices, include_text)
        config = scores.manifest.config
        own_terms = {name: config[name] for name in Goal.model_fields if name in config}
        goal = Goal.of({**own_terms, **(terms or {})}, "report")
        goal.require_known(scores.about)
        return cls(folder, scores, goal)

    @cached_property
    def advice(self) -> Advice:
        return advise(self.scores, self.goal)

    @cached_property
    def sample(self) -> Scores:
        """What the plots are drawn from: the cases that all cells have in common."""
        return self.scores.on_the_sample()
