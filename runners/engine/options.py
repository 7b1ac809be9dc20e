"""The commands' settings, validated."""

from typing import Any, Literal

from pydantic import Field, field_validator

from golden_datasets import Source
from prunebench.deciding.comparison import Goal
from prunebench.settings import Settings

Group = dict[str, Any]


class ModelOptions(Settings):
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
    metrics: list[Any] = []  # noqa: RUF012
    rules: list[Literal["bound_thinking", "alternate"]] = []  # noqa: RUF012

    @field_validator("metrics", "rules", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        return [] if given is None else given if isinstance(given, list | tuple) else [given]


class RunOptions(ModelOptions, Source, Goal):
    """A sweep's settings. The gate is a sweep of one cell."""

    cluster: Group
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
    def staged(self) -> bool:
        return self.search == "staged" or (self.search == "auto" and not self.names_cells)


class GateOptions(RunOptions):
    run: str | None
    baseline: str | None
    update_baseline: bool
    against: Literal["auto", "full", "baseline", "both"]
    rule: Literal["auto", "interval", "point"]
