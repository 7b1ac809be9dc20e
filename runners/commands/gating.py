"""Hold one cell against `full`, a baseline file, or both."""

from pathlib import Path

from prunebench.deciding.baseline import Baseline
from prunebench.deciding.comparison import Goal, against_baseline, against_full, cost_drift
from prunebench.deciding.rule import Rule
from prunebench.deciding.scores import Scores
from prunebench.errors import ConfigError, PrunebenchError
from prunebench.store import Cell
from reports.verdicts import Comparison, GateReport
from runners.commands.sweeping import reported, require_working_code
from runners.engine.cells import DEFAULT_STRATEGY, chosen, strategy_of
from runners.engine.options import GateOptions
from runners.engine.running import carry_out
from runners.shell import Config


def run(config: Config) -> GateReport | None:
    """None where it only writes a baseline."""
    options = GateOptions.of(config, "gate")
    if not options.baseline and (options.update_baseline or options.against in ("baseline", "both")):
        raise ConfigError("update_baseline and against=baseline need a file; give it as baseline=FILE")
    baseline = Baseline.read(Path(options.baseline)) if options.baseline and not options.update_baseline else None
    folder = Path(options.run) if options.run else _sweep(options, baseline)
    scores = Scores.read(folder)
    if not scores.finished:
        status = scores.manifest["status"]
        raise PrunebenchError(f"{folder} is {status}, so it has no verdict; give its command again to finish it")
    row, goal = _row_of(scores, options), _goal(options, scores)
    require_working_code(scores, [row])
    if options.update_baseline and options.baseline:
        _update(scores, row, Path(options.baseline))
        return None
    rule: Rule = "point" if options.rule == "point" else "interval"
    decides = not baseline or options.against in ("full", "both")
    comparisons = [Comparison("the full history", rule, against_full(scores, row, goal, rule), decides)]
    if baseline:
        baseline.require_like(scores.manifest)
        exact = baseline.deterministic and scores.manifest["deterministic"]
        rule = "point" if options.rule == "auto" and exact else rule
        outcome = against_baseline(scores, row, goal, rule, baseline)
        comparisons.append(
            Comparison(f"the baseline ({baseline.cell})", rule, outcome, options.against != "full", baseline)
        )
    report = GateReport(
        folder, scores, row, comparisons, options.include_text and scores.manifest["config"]["include_text"]
    )
    report.publish(Path(options.out) if options.run and options.out else folder)
    return report


def _sweep(options: GateOptions, baseline: Baseline | None) -> Path:
    options = options.model_copy(update={"strategy": options.strategy or {"name": DEFAULT_STRATEGY}})
    if not (folder := carry_out(options, baseline)):
        raise PrunebenchError("a dry run gives no verdict; drop dry_run=true to run the gate")
    return reported(folder, quiet=True).path


def _goal(options: GateOptions, scores: Scores) -> Goal:
    """A finished run keeps its own limit and objective, unless others are given."""
    own = scores.manifest["config"]
    objective = own["objective"] if options.objective == "cost" else options.objective
    goal = Goal(
        tolerance=options.tolerance, objective=objective, context_limit=options.context_limit or own["context_limit"]
    )
    goal.require_known(scores.about)
    return goal


def _row_of(scores: Scores, options: GateOptions) -> int:
    """The cell with the settings that were given and every other at its default, or else the only one that has them."""

    def settings(cell: Cell) -> object:
        return (
            cell.label
            if cell.function or "function" in str(cell.params)
            else (cell.strategy, strategy_of(cell).model_dump())
        )

    rows = [row for row, cell in enumerate(scores.cells) if cell.strategy != "full"] or [0]
    if options.strategy or not options.run:
        wanted = chosen(options.strategy).cell
        rows = [row for row, cell in enumerate(scores.cells) if cell.strategy == wanted.strategy]
        exact = [row for row in rows if settings(scores.cells[row]) == settings(wanted)]
        rows = exact[:1] or [
            r for r in rows if all(scores.cells[r].params.get(k, ...) == v for k, v in wanted.params.items())
        ]
    if len(rows) != 1:
        cells = "\n  ".join(cell.label for cell in scores.cells)
        raise ConfigError(f"strategy= and its parameters must name one cell of {options.run}, which has:\n  {cells}")
    return rows[0]


def _update(scores: Scores, row: int, path: Path) -> None:
    baseline = Baseline.of(scores, row, 1 + cost_drift(scores, row).mean)
    if scores.counts["invalid"][row].any():
        raise PrunebenchError(
            f"{baseline.cell} gives invalid histories, so it is no baseline; `prunebench check` shows them"
        )
    if unscored := sum(value is None for values in baseline.scores.values() for value in values.values()):
        print(f"warning: {unscored} of its scores are unscored, and count against every later run")
    baseline.write(path)
    print(f"Wrote the baseline {path} for {baseline.cell}. Commit it.")
