"""From a grid to its cells."""

import inspect
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from prunebench.errors import ConfigError
from prunebench.imports import import_function, name_of
from prunebench.store import Cell
from runners.engine.options import Group, RunOptions
from strategies import Strategy, create, names
from strategies.parts.base import as_step, strategy_class

DEFAULT_STRATEGY = "hybrid"
MAX_CELLS = 2000


class Entrant(NamedTuple):
    cell: Cell
    strategy: Strategy


def strategy_of(cell: Cell) -> Strategy:
    return create(cell.strategy, **cell.params)


def entrant(name: str, params: Mapping[str, Any]) -> Entrant:
    strategy = create(name, **params)
    stored = strategy.model_dump(mode="json", fallback=name_of)
    if callable(function := params.get("function")):
        if name_of(function) in names():
            raise ConfigError(f"a strategy is already called {name_of(function)}; rename your function")
        return Entrant(Cell(name_of(function), stored["kwargs"], function=True), strategy)
    return Entrant(Cell(name, {key: stored[key] for key in params}, strategy.control), strategy)


def chosen(group: Group | None) -> Entrant:
    """The cell that `strategy=` and its overrides name."""
    params = dict(group or {})
    return entrant(params.pop("name", DEFAULT_STRATEGY), params)


def expand(options: RunOptions, grid: Mapping[str, Group | None]) -> list[Entrant]:
    """`full` comes first. `strategy=` alone gives one cell; beside `strategies=`, it fixes parameters of its own."""
    found = [entrant("full", {}), *(entrant("full", {"repeat": n + 1}) for n in range(options.repeats))]
    if options.strategy and options.strategies is None:
        return _distinct([*found, chosen(options.strategy)])
    listed = [options.strategies] if isinstance(options.strategies, str) else options.strategies
    steps = [as_step(given) for given in (grid if listed is None else listed)]
    if options.strategy:
        fixed = {"name": DEFAULT_STRATEGY, **options.strategy}
        steps = [fixed if step == {"name": fixed["name"]} else step for step in [*steps, fixed]]
    functions = {name_of(step["function"]) for step in steps if callable(step.get("function"))}
    for name in grid.keys() - functions:
        strategy_class(name)
    for step in steps:
        if callable(function := step.get("function")):
            step = {"kwargs": grid.get(name_of(function)) or {}, **step}
        else:
            step = {**(grid.get(step["name"]) or {}), **step}
        found += map(chosen, _crossed(step))
    return _distinct(found)


def _distinct(entrants: list[Entrant]) -> list[Entrant]:
    by_label: dict[str, Entrant] = {}
    for each in entrants:
        first = by_label.setdefault(each.cell.label, each)
        if getattr(first.strategy, "function", None) != getattr(each.strategy, "function", None):
            raise ConfigError(f"two functions are called {each.cell.strategy}; give each a name of its own")
    return list(by_label.values())


def _crossed(step: Group) -> list[Group]:
    """Every setting of a strategy whose parameters may be axes, as may those of its steps and its function."""
    name, fields = step["name"], strategy_class(step["name"]).model_fields
    axes: dict[str, list[Any]] = {}
    for key, value in step.items():
        if key == "steps" and isinstance(value, list | tuple) and value:
            chains = value if isinstance(value[0], list) else [value]
            axes[key] = [
                list(steps) for chain in chains for steps in itertools.product(*(_crossed(as_step(s)) for s in chain))
            ]
        elif key == "kwargs" and isinstance(value, dict) and "function" in step:
            function = import_function(step["function"])
            axes[key] = _product(name, {k: [v] if _takes_list(function, k) else _listed(v) for k, v in value.items()})
        else:
            is_axis = key in fields and isinstance(value, list) and not _accepts(fields[key].annotation, value)
            axes[key] = value if is_axis else [value]
    return _product(name, axes)


def _product(name: str, axes: dict[str, list[Any]]) -> list[Group]:
    for key in (key for key, values in axes.items() if not values):
        raise ConfigError(f"grid.{name}.{key} is empty; give it at least one value")
    if math.prod(map(len, axes.values())) > MAX_CELLS:
        raise ConfigError(f"grid.{name} has more than the limit of {MAX_CELLS} cells; give its axes fewer values")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _accepts(annotation: Any, value: list[Any]) -> bool:
    """A list is an axis unless the parameter itself takes that list, as summarize_band=[0.4,0.6] does."""
    try:
        TypeAdapter(annotation).validate_python(value)
    except ValidationError:
        return False
    return True


def _takes_list(function: Any, name: str) -> bool:
    """Its annotation or its default says so."""
    parameter = inspect.signature(function).parameters.get(name)
    if parameter is None:
        return False
    is_annotated = any(
        word in str(parameter.annotation).lower() for word in ("list", "tuple", "set", "sequence", "iterable")
    )
    return is_annotated or isinstance(parameter.default, list | tuple | set | frozenset)


def neighbours(best: Entrant, grid: Sequence[Entrant]) -> list[Entrant]:
    """On each numeric axis, the settings halfway to the next one on either side."""
    name, params, found = best.cell.strategy, best.cell.params, []
    for key, value in params.items():
        line: list[Any] = [
            e.cell.params.get(key) for e in grid if e.cell.strategy == name and e.cell.params | {key: value} == params
        ]
        numbers = sorted(other for other in line if type(other) in (int, float)) if type(value) in (int, float) else []
        for low, high in itertools.pairwise(numbers):
            if value in (low, high) and not best.cell.function:
                middle = (low + high) // 2 if isinstance(low + high, int) else round((low + high) / 2, 3)
                found += [entrant(name, params | {key: middle})] if low < middle < high else []
    return found
