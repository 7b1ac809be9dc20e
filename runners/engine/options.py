"""The commands' settings, validated."""

from typing import Any, Literal

from pydantic import Field

from golden_datasets import Source
from prunebench.deciding.recommendation import Goal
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


class RunOptions(ModelOptions, Source, Goal):
    """A sweep's settings. The gate is a sweep of one cell."""

    prices: Group
    cluster: Group
    strategy: Group | None = None
    strategies: list[str] | str | None = None
    grid: dict[str, Group | None] = {}  # noqa: RUF012
    out: str | None
    repeats: int = Field(ge=0, le=100)
    replay_requests: int = Field(ge=2)
    dry_run: bool
    include_text: bool


class GateOptions(RunOptions):
    run: str | None
    baseline: str | None
    update_baseline: bool
    against: Literal["auto", "full", "baseline", "both"]
    rule: Literal["auto", "interval", "point"]
