"""Hold one cell against `full`, a baseline file, or both."""

from pathlib import Path

from prunebench import status
from prunebench.deciding.baseline import Baseline
from prunebench.deciding.comparison import against_baseline, against_full
from prunebench.deciding.goal import Goal
from prunebench.deciding.rule import Rule
from prunebench.deciding.scores import Scores
from prunebench.deciding.tally import read_scores
from prunebench.errors import ConfigError, PrunebenchError
from prunebench.store import Cell, RunFolder
from reports import publish
from reports.verdicts import Comparison, GateReport
from runners.commands.sweeping import require_working_code
from runners.engine import progress
from runners.engine.cells import DEFAULT_STRATEGY, chosen, strategy_of
from runners.engine.options import GateOptions, Group
from runners.engine.running import carry_out
from runners.shell import Config, compose

# What a gate can honour with `run=`. The others would take a new run.
_OF_A_FINISHED_RUN = {
    *("run", "baseline", "update_baseline", "against", "rule", "strategy", "out", "cache", "include_text", "prices"),
    *Goal.model_fields,
}


def run(config: Config) -> GateReport | None:
    """None where it only writes a baseline."""
    options = _validated(config)
    baseline = Baseline.read(Path(options.baseline)) if options.baseline and not options.update_baseline else None
    if options.run:
        folder = Path(options.run)
        _require_as_run(config, folder)
        scores = read_scores(folder, config.get("prices"), options.include_text)
    else:
        folder = _sweep(options, baseline)
        scores = read_scores(folder)
    if not scores.manifest.finished:
        state = scores.manifest.status
        raise PrunebenchError(f"{folder} is {state}, so it has no verdict; give its command again to finish it")
    row = _row_of(scores, options)
    require_working_code(scores, [row])
    if options.update_baseline and options.baseline:
        _update(scores, row, Path(options.baseline))
        report = None
    else:
        goal = _goal(config, scores)
        report = GateReport(folder, scores, row, goal, _comparisons(scores, row, goal, options, baseline))
        report.publish(Path(options.out) if options.run and options.out else folder)
    if not options.run:
        publish(folder, quiet=True)  # after the verdict, which its page opens with
    return report


def _validated(config: Config) -> GateOptions:
    """`prices` and `objective` are unset in the gate's config, so that a finished run keeps its own."""
    if several := sorted(config.keys() & {"strategies", "grid", "search"}):
        raise ConfigError(f"the gate takes one setting, as strategy=NAME; {several[0]}= is for the sweep")
    prices = config.get("prices") or {}
    is_whole_list = {"model", "as_of"} <= prices.keys()
    usual = {"prices": prices if is_whole_list else {"preset": "auto", **prices}}
    options = GateOptions.of(config | usual | {"objective": config["objective"] or "cost"}, "gate")
    if not options.baseline and (options.update_baseline or options.against in ("baseline", "both")):
        raise ConfigError("update_baseline and against=baseline need a file; give it as baseline=FILE")
    return options


def _require_as_run(config: Config, folder: Path) -> None:
    usual, own = compose("gate"), RunFolder(folder).manifest().config
    for name in sorted(config.keys() - _OF_A_FINISHED_RUN):
        given = config[name]
        is_the_runs = given == own.get(name) or (name == "data" and str(given).removeprefix("bundled:") == own[name])
        if given != usual.get(name) and not is_the_runs:
            raise ConfigError(f"{name}= cannot change a finished run; drop it, or drop run= to run the gate afresh")


def _sweep(options: GateOptions, baseline: Baseline | None) -> Path:
    update = {"strategy": options.strategy or {"name": DEFAULT_STRATEGY}}
    with progress.shown() as bar:
        if not (folder := carry_out(options.model_copy(update=update), bar, baseline)):
            raise PrunebenchError("a dry run gives no verdict; drop dry_run=true to run the gate")
    return folder


def _goal(config: Config, scores: Scores) -> Goal:
    """A finished run keeps its own limit and objective, unless others are given."""
    terms = {name: config[name] or scores.manifest.config[name] for name in ("objective", "context_limit")}
    goal = Goal.of({"tolerance": config["tolerance"], **terms}, "gate")
    goal.require_known(scores.about)
    return goal


def _comparisons(
    scores: Scores, row: int, goal: Goal, options: GateOptions, baseline: Baseline | None
) -> list[Comparison]:
    rule: Rule = "point" if options.rule == "point" else "interval"
    decides = not baseline or options.against in ("full", "both")
    with_full = Comparison("the full history", rule, against_full(scores, row, goal, rule), decides)
    if not baseline:
        return [with_full]
    baseline.require_like(scores.manifest)
    if options.rule == "auto" and baseline.deterministic and scores.manifest.deterministic:
        rule = "point"
    outcome = against_baseline(scores, row, goal, rule, baseline)
    return [
        with_full,
        Comparison(f"the baseline ({baseline.cell})", rule, outcome, options.against != "full", baseline),
    ]


def _row_of(scores: Scores, options: GateOptions) -> int:
    if options.strategy or not options.run:
        rows = _rows_like(chosen(options.strategy).cell, scores.cells)
    else:
        rows = [row for row, cell in enumerate(scores.cells) if cell.strategy != "full"] or [0]
    if len(rows) != 1:
        cells = "\n  ".join(cell.label for cell in scores.cells)
        raise ConfigError(f"strategy= and its parameters must name one cell of {options.run}, which has:\n  {cells}")
    return rows[0]


def _rows_like(wanted: Cell, cells: list[Cell]) -> list[int]:
    """The cell with the parameters that were given and every other at its default, or else all that have them."""
    rows = [row for row, cell in enumerate(cells) if cell.strategy == wanted.strategy]
    if exact := [row for row in rows if _all_parameters(cells[row]) == _all_parameters(wanted)]:
        return exact[:1]
    return [row for row in rows if cells[row].params | wanted.params == cells[row].params]


def _all_parameters(cell: Cell) -> Group:
    runs_users_code = cell.function or "function" in str(cell.params)  # which need not be here to import
    return cell.params if runs_users_code else strategy_of(cell).model_dump()


def _update(scores: Scores, row: int, path: Path) -> None:
    baseline = Baseline.of(scores, row)
    if scores.counts.invalid[row].any():
        raise PrunebenchError(
            f"{baseline.cell} gives invalid histories, so it is no baseline; `prunebench check` shows them"
        )
    if unscored := sum(value is None for values in baseline.scores.values() for value in values.values()):
        status.show(f"warning: {unscored} of its scores are unscored, and count against every later run")
    baseline.write(path)
    status.show(f"Wrote the baseline {path} for {baseline.cell}. Commit it.")
