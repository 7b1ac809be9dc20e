"""From a grid to its cells."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any

from pydantic import TypeAdapter, ValidationError

from prunebench.errors import ConfigError
from prunebench.store import Cell
from runners.engine.options import Group, RunOptions
from strategies import Strategy, create
from strategies.parts.base import strategy_class

DEFAULT_STRATEGY = "hybrid"
MAX_CELLS = 2000


def strategy_of(cell: Cell) -> Strategy:
    return create(cell.strategy, **cell.params)


def cell_of(name: str, params: Mapping[str, Any]) -> Cell:
    strategy = create(name, **params)
    checked = strategy.model_dump(mode="json")
    return Cell(name, {key: checked[key] for key in params}, strategy.control)


def chosen_cell(group: Group | None) -> Cell:
    """The cell that `strategy=` and its overrides name."""
    params = dict(group or {})
    return cell_of(params.pop("name", DEFAULT_STRATEGY), params)


def expand(options: RunOptions) -> list[Cell]:
    """`full` comes first. `strategy=` alone gives one cell; beside `strategies=`, it fixes parameters of its own."""
    for name in options.grid:
        strategy_class(name)
    cells = [cell_of("full", {}), *(cell_of("full", {"repeat": n + 1}) for n in range(options.repeats))]
    fixed = dict(options.strategy or {})
    named = fixed.pop("name", DEFAULT_STRATEGY) if options.strategy else None
    if named and options.strategies is None:
        cells.append(chosen_cell(options.strategy))
    else:
        listed = [options.strategies] if isinstance(options.strategies, str) else options.strategies
        for name in dict.fromkeys([*(options.grid if listed is None else listed), *filter(None, [named])]):
            cells += _crossed(name, {**(options.grid.get(name) or {}), **(fixed if name == named else {})})
    return list({cell.label: cell for cell in cells}.values())


def _crossed(name: str, grid: Group) -> list[Cell]:
    axes = {key: value if _is_axis(name, key, value) else [value] for key, value in grid.items()}
    if math.prod(map(len, axes.values())) > MAX_CELLS:
        raise ConfigError(f"grid.{name} has more than the limit of {MAX_CELLS} cells; give its axes fewer values")
    return [cell_of(name, dict(zip(axes, values, strict=True))) for values in product(*axes.values())]


def _is_axis(name: str, key: str, value: Any) -> bool:
    """A list is an axis unless the parameter itself takes that list, as summarize_band=[0.4,0.6] does."""
    field = strategy_class(name).model_fields.get(key)
    if not isinstance(value, list) or field is None or field.annotation is None:
        return False
    try:
        TypeAdapter(field.annotation).validate_python(value)
    except ValidationError:
        if not value:
            raise ConfigError(f"grid.{name}.{key} is empty; give it at least one value") from None
        return True
    return False
