"""From a grid to its cells."""

import inspect
import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from prunebench.errors import ConfigError
from prunebench.imports import import_function, name_of
from prunebench.keys import HIDDEN, without_keys
from prunebench.store import Cell
from runners.engine.options import Group, RunOptions
from strategies import Strategy, create, names
from strategies.parts.base import as_step, strategy_class

DEFAULT_STRATEGY = "hybrid"
MAX_CELLS = 2000
Grid = dict[str, Group | list[Group] | None]  # for each strategy, the axes to cross, or several sets of them


class RunnableCell(NamedTuple):
    cell: Cell
    strategy: Strategy


def strategy_of(cell: Cell) -> Strategy:
    return create(cell.strategy, **cell.params)


def runnable(name: str, params: Mapping[str, Any]) -> RunnableCell:
    strategy = create(name, **params)
    stored = without_keys(strategy.model_dump(mode="json", fallback=name_of))
    if callable(function := params.get("function")):
        if name_of(function) in names():
            raise ConfigError(f"a strategy is already called {name_of(function)}; rename your function")
        return RunnableCell(Cell(name_of(function), stored["kwargs"], function=True), strategy)
    return RunnableCell(Cell(name, {key: stored[key] for key in params}, strategy.control), strategy)


def chosen(group: Group | None) -> RunnableCell:
    """The cell that `strategy=` and its overrides name."""
    params = dict(group or {})
    return runnable(params.pop("name", DEFAULT_STRATEGY), params)


def expand(options: RunOptions, grid: Grid) -> list[RunnableCell]:
    """`full` comes first. `strategy=` alone gives one cell; beside `strategies=`, it fixes parameters of its own."""
    found = [runnable("full", {}), *(runnable("full", {"repeat": n + 1}) for n in range(options.repeats))]
    if options.strategy and options.strategies is None:
        _require_used(options.own_axes, [])
        return _distinct([*found, chosen(options.strategy)])
    steps = _listed_steps(options, grid)
    _require_used(options.own_axes, [_name_of_step(step) for step in steps])
    for name in grid.keys() - {_name_of_step(step) for step in steps}:
        strategy_class(name)
    for step in steps:
        found += _cells_of(step, _axes_for(step, options, grid))
    return _distinct(found)


def with_today(cells: list[RunnableCell], current: Any) -> tuple[list[RunnableCell], str | None]:
    """The cells with today's setting among them, and its label."""
    if current is None:
        return cells, None
    is_a_functions_name = isinstance(current, str) and "." in current
    today = chosen(as_step(import_function(current) if is_a_functions_name else current))
    same = next((each for each in cells if each.strategy == today.strategy), None)
    return (cells, same.cell.label) if same else (_distinct([*cells, today]), today.cell.label)


def _axes_for(step: Group, options: RunOptions, grid: Grid) -> Group | list[Group]:
    """A strategy that is listed with parameters is one setting, unless the user gives it axes too."""
    name = _name_of_step(step)
    is_listed = isinstance(options.strategies, list) and step in map(as_step, options.strategies)
    if is_listed and len(step) > 1 and options.grid.get("auto"):
        own = options.grid.get(name)
        return own if isinstance(own, dict) else {}
    return grid.get(name) or {}


def _cells_of(step: Group, given: Group | list[Group]) -> Iterator[RunnableCell]:
    """What the step fixes itself is no axis."""
    for axes in _listed(given):
        if callable(step.get("function")):
            whole = {**step, "kwargs": {**axes, **step.get("kwargs", {})}}
        else:
            whole = {**axes, **step}
        yield from map(chosen, _crossed(whole))


def _listed_steps(options: RunOptions, grid: Grid) -> list[Group]:
    listed = [options.strategies] if isinstance(options.strategies, str) else options.strategies
    steps = [as_step(given) for given in (grid if listed is None else listed)]
    if not options.strategy:
        return steps
    fixed = {"name": DEFAULT_STRATEGY, **options.strategy}
    return [fixed if step == {"name": fixed["name"]} else step for step in [*steps, fixed]]


def _name_of_step(step: Group) -> str:
    return name_of(step["function"]) if callable(step.get("function")) else str(step["name"])


def _require_used(axes: Collection[str], running: Collection[str]) -> None:
    if unused := sorted(set(axes) - set(running)):
        strategy_class(unused[0])
        raise ConfigError(f"grid.{unused[0]} would not be used; add {unused[0]} to strategies=[…], or drop its axes")


def _distinct(cells: list[RunnableCell]) -> list[RunnableCell]:
    by_label: dict[str, RunnableCell] = {}
    for each in cells:
        first = by_label.setdefault(each.cell.label, each)
        if getattr(first.strategy, "function", None) != getattr(each.strategy, "function", None):
            raise ConfigError(f"two functions are called {each.cell.strategy}; give each a name of its own")
        if HIDDEN in each.cell.label and first.strategy.model_dump() != each.strategy.model_dump():
            raise ConfigError(f"two settings differ only in what looks like a key: {each.cell.label}; keep one of them")
    return list(by_label.values())


def _crossed(step: Group) -> list[Group]:
    """Every setting of a strategy whose parameters may be axes, as may those of its steps and its function."""
    return _product(step["name"], {key: _values_of(step, key) for key in step})


def _values_of(step: Group, key: str) -> list[Any]:
    value, fields = step[key], strategy_class(step["name"]).model_fields
    if key == "steps" and isinstance(value, list | tuple) and value:
        return _crossed_chains(value if isinstance(value[0], list) else [value])
    if key == "kwargs" and isinstance(value, dict) and "function" in step:
        return _product(step["name"], _axes_of(import_function(step["function"]), value))
    is_axis = key in fields and isinstance(value, list) and not _accepts(fields[key].annotation, value)
    return list(value) if is_axis else [value]


def _crossed_chains(chains: Sequence[Any]) -> list[list[Group]]:
    found: list[list[Group]] = []
    for chain in chains:
        found += map(list, itertools.product(*(_crossed(as_step(step)) for step in chain)))
    return found


def _axes_of(function: Any, arguments: Group) -> dict[str, list[Any]]:
    return {name: [given] if _takes_list(function, name) else _listed(given) for name, given in arguments.items()}


def _product(name: str, axes: dict[str, list[Any]]) -> list[Group]:
    if empty := [key for key, values in axes.items() if not values]:
        raise ConfigError(f"grid.{name}.{empty[0]} is empty; give it at least one value")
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
