"""Hold one cell against `full`, a baseline file, or both."""

from pathlib import Path

from prunebench.deciding.baseline import Baseline
from prunebench.deciding.rule import Rule, decide
from prunebench.deciding.scores import Scores
from prunebench.errors import ConfigError, PrunebenchError
from prunebench.store import Cell
from reports import build_report
from reports.verdicts import Comparison, GateReport
from runners.engine.cells import DEFAULT_STRATEGY, chosen_cell, expand, strategy_of
from runners.engine.options import GateOptions
from runners.engine.running import carry_out
from runners.shell import Config


def run(config: Config) -> int:
    options = GateOptions.of(config, "gate")
    if not options.baseline and (options.update_baseline or options.against in ("baseline", "both")):
        raise ConfigError("update_baseline and against=baseline need a file; give it as baseline=FILE")
    baseline = Baseline.read(Path(options.baseline)) if options.baseline and not options.update_baseline else None
    folder = Path(options.run) if options.run else _sweep(options, baseline)
    if folder is None:
        raise PrunebenchError("a dry run gives no verdict; drop dry_run=true to run the gate")
    scores = Scores.read(folder)
    if not scores.finished:
        raise PrunebenchError(
            f"{folder} is {scores.manifest['status']}, so it has no verdict; give its command again to finish it"
        )
    row = _row_of(scores, options)
    if options.update_baseline and options.baseline:
        return _update(scores, row, Path(options.baseline))
    rule: Rule = "point" if options.rule == "point" else "interval"
    decides = not baseline or options.against in ("full", "both")
    comparisons = [Comparison("the full history", rule, scores.against_full(row, options.tolerance, rule), decides)]
    if baseline:
        baseline.require_like(scores.manifest)
        exact = baseline.deterministic and scores.manifest["deterministic"]
        rule = "point" if options.rule == "auto" and exact else rule
        outcome = decide(
            baseline.paired_with(scores, row), options.tolerance, rule, int(scores.counts["invalid"][row].sum())
        )
        comparisons.append(
            Comparison(f"the baseline ({baseline.cell})", rule, outcome, options.against != "full", baseline)
        )
    report = GateReport(folder, scores, row, comparisons, options.include_text)
    report.publish(Path(options.out) if options.run and options.out else folder)
    return report.verdict


def _sweep(options: GateOptions, baseline: Baseline | None) -> Path | None:
    options = options.model_copy(update={"strategy": options.strategy or {"name": DEFAULT_STRATEGY}})
    if folder := carry_out(options, expand(options), baseline):
        build_report(folder, include_text=options.include_text, quiet=True)
    return folder


def _row_of(scores: Scores, options: GateOptions) -> int:
    """The cell with the settings that were given and every other at its default, or else the only one that has them."""

    def settings(cell: Cell) -> object:
        return cell.strategy, strategy_of(cell).model_dump()

    rows = [row for row, cell in enumerate(scores.cells) if cell.strategy != "full"] or [0]
    if options.strategy or not options.run:
        wanted = chosen_cell(options.strategy)
        rows = [row for row, cell in enumerate(scores.cells) if cell.strategy == wanted.strategy]
        exact = [row for row in rows if settings(scores.cells[row]) == settings(wanted)]
        rows = exact[:1] or [
            r for r in rows if all(scores.cells[r].params.get(k, ...) == v for k, v in wanted.params.items())
        ]
    if len(rows) != 1:
        cells = "\n  ".join(cell.label for cell in scores.cells)
        raise ConfigError(f"strategy= and its parameters must name one cell of {options.run}, which has:\n  {cells}")
    return rows[0]


def _update(scores: Scores, row: int, path: Path) -> int:
    baseline = Baseline.of(scores, row)
    if scores.counts["invalid"][row].any():
        raise PrunebenchError(
            f"{baseline.cell} gives invalid histories, so it is no baseline; `prunebench check` shows them"
        )
    if unscored := sum(value is None for values in baseline.scores.values() for value in values.values()):
        print(f"warning: {unscored} of its scores are unscored, and count against every later run")
    baseline.write(path)
    print(f"Wrote the baseline {path} for {baseline.cell}. Commit it.")
    return 0
