"""Per-message values held as arrays, so that one history can take them over from another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, slots=True)
class Ragged:
    """Any number of rows for each message: message `i` owns `rows[bounds[i]:bounds[i + 1]]`."""

    rows: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, groups: Sequence[np.ndarray]) -> "Ragged":
        return cls(np.concatenate(groups), np.cumsum([0, *map(len, groups)]))

    def __getitem__(self, index: int) -> np.ndarray:
        return self.rows[self.bounds[index] : self.bounds[index + 1]]

    def owners(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.bounds, rows, side="right") - 1


Column = np.ndarray | Ragged


def head(column: Column, count: int) -> Column:
    if isinstance(column, Ragged):
        return Ragged(column.rows[: column.bounds[count]], column.bounds[: count + 1])
    return column[:count]


def join(first: Column, second: Column) -> Column:
    if isinstance(first, Ragged) and isinstance(second, Ragged):
        bounds = np.concatenate([first.bounds, second.bounds[1:] + first.bounds[-1]])
        return Ragged(np.concatenate([first.rows, second.rows]), bounds)
    assert isinstance(first, np.ndarray) and isinstance(second, np.ndarray)
    return np.concatenate([first, second])


def take(column: Column, indices: np.ndarray) -> Column:
    return Ragged.of([column[index] for index in indices]) if isinstance(column, Ragged) else column[indices]


def rows(column: Column) -> int:
    return len(column.bounds) - 1 if isinstance(column, Ragged) else len(column)
