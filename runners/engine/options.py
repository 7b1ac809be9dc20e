"""The commands' settings, validated."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from golden_datasets import Source
from golden_datasets.survey import Survey
from prunebench.deciding.goal import Goal
from prunebench.models.cache import DiskCache
from prunebench.models.embedder import MULTILINGUAL_EMBEDDER
from prunebench.models.span_reader import SpanReader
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

    @property
    def judging(self) -> Group | None:
        """The library and the endpoint's settings of the model that judges, if one does."""
        if self.judge.get("name") == "auto" and self.answerer.get("name") == "endpoint":
            return self.answerer | self.judge | {"name": "deepeval"}
        has_a_model = self.judge.get("name") in ("deepeval", "ragas") and self.answerer.get("name") != "actions"
        return self.judge if has_a_model else None

    def with_embedders_for(self, survey: Survey) -> Self:
        if survey.in_other_languages <= FEW * survey.stretches:
            return self
        update = {}
        if self.embedder.get("model") == "auto":
            update["embedder"] = self.embedder | {"model": MULTILINGUAL_EMBEDDER}
        if self.judge.get("embedder") == "auto":
            update["judge"] = self.judge | {"embedder": MULTILINGUAL_EMBEDDER}
        return self.model_copy(update=update)


class DataOptions(ModelOptions, Source):
    def evidence_reader(self) -> SpanReader:
        return SpanReader(DiskCache(Path(self.cache).expanduser()), device=self.device)


class RunOptions(DataOptions, Goal):
    """A sweep's settings. The gate is a sweep of one cell."""

    cluster: Group
    workers: int | None = Field(None, ge=1, le=256)
    strategy: Group | None = None
    strategies: list[Any] | str | None = None
    current: Any = None  # the setting that the team runs today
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
        if self.answerer.get("name") == "none" and self.judging:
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
