"""What to do with each conversation."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from prunebench.setting import Setting
from runners.engine.cells import RunnableCell
from strategies import Strategy


@dataclass(frozen=True)
class Job:
    cells: Sequence[RunnableCell]  # `full` comes first
    setting: Setting  # all but the strategy and its parameters
    replay_requests: int
    context_limit: int | None = None
    answered: Sequence[str] | None = None  # the labels of the cells that get answers; None is all
    billed: bool = True
    workers: int = field(default=1, repr=False)  # no result depends on it

    @property
    def strategies(self) -> list[Strategy]:
        return [each.strategy for each in self.cells]

    def of_only(self, labels: Collection[str]) -> "Job":
        return replace(self, cells=[each for each in self.cells if each.cell.label in labels])
