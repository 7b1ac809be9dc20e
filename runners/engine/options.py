"""The commands' settings, validated."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from golden_datasets import Source
from golden_datasets.survey import Survey
from prunebench.deciding.goal import Goal
from prunebench.models.embedder import MULTILINGUAL_EMBEDDER
from prunebench.validation import Validated

Group = dict[str, Any]
FEW = 0.1  # of the conversations


class ModelOptions(Validated):
    answerer: Group
    judge: Group
    embedder: Group
    pruner: Group
    summariser: Group
    endpoint: Group
    tokenizer: str
    device: str
    cache: str
    max_spend: float | None = Field(ge=0)
    prices: Group = {"preset": "auto"}  # noqa: RUF012
    clip: bool = False
    times: bool = False
    metrics: list[Any] = []  # noqa: RUF012
    rules: list[Literal["bound_thinking", "alternate"]] = []  # noqa: RUF012

    @field_validator("metrics", "rules", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        return [] if given is None else given if isinstance(given, list | tuple) else [given]

    def with_an_embedder_for(self, survey: Survey) -> Self:
        if self.embedder.get("model") != "auto" or survey.in_other_languages <= FEW * survey.stretches:
            return self
        return self.model_copy(update={"embedder": self.embedder | {"model": MULTILINGUAL_EMBEDDER}})


class RunOptions(ModelOptions, Source, Goal):
    """A sweep's settings. The gate is a sweep of one cell."""

    cluster: Group
    workers: int | None = Field(None, ge=1, le=256)
    strategy: Group | None = None
    strategies: list[Any] | str | None = None
    grid: dict[str, Group | Literal[True] | None] = {}  # noqa: RUF012
    search: Literal["auto", "staged", "grid"] = "grid"
    out: str | None
    repeats: int = Field(ge=0, le=100)
    replay_requests: int = Field(ge=2)
    dry_run: bool
    include_text: bool

    @property
    def names_cells(self) -> bool:
        return bool(self.strategy) or self.strategies is not None or self.grid != {"auto": True}

    @property
    def own_axes(self) -> list[str]:
        """The strategies whose axes were given one by one, and not by a grid's file."""
        return [name for name in self.grid if name != "auto"] if self.grid.get("auto") else []

    @model_validator(mode="after")
    def _judge_has_answers(self) -> Self:
        if self.answerer.get("name") == "none" and self.judge.get("name") != "local":
            raise ValueError(
                f"judge={self.judge.get('name')} has nothing to judge with answerer=none; drop one of them"
            )
        return self

    @property
    def staged(self) -> bool:
        return self.search == "staged" or (self.search == "auto" and not self.names_cells)


class GateOptions(RunOptions):
    run: str | None
    baseline: str | None
    update_baseline: bool
    against: Literal["auto", "full", "baseline", "both"]
    rule: Literal["auto", "interval", "point"]
