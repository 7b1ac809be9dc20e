"""Hold one cell against `full`, a baseline file, or both."""

from pathlib import Path

from prunebench import status
from prunebench.deciding import guards
from prunebench.deciding.baseline import Baseline
from prunebench.deciding.gate import rulings
from prunebench.deciding.goal import Goal
from prunebench.deciding.rule import DEFAULT_TOLERANCE
from prunebench.deciding.scores import Scores
from prunebench.errors import ConfigError, PrunebenchError
from prunebench.store import Cell, RunFolder
from reports import page, publish, terminal
from reports.analysis import Analysis
from reports.gate import GateReport
from runners.commands.sweeping import require_working_code
from runners.engine import progress
from runners.engine.cells import DEFAULT_STRATEGY, chosen, strategy_of
from runners.engine.options import GateOptions, Group
from runners.engine.running import carry_out
from runners.shell import Config, compose

BASELINE = "gated_against.json"  # a copy in the run folder, from which the page can be built again
# What a gate can honour with `run=`. The others would take a new run.
_OF_A_FINISHED_RUN = {
    *("run", "baseline", "update_baseline", "against", "rule", "strategy", "out", "cache", "include_text", "prices"),
    *Goal.model_fields,
}


def run(config: Config) -> GateReport | None:
    """None where it only writes a baseline."""
    options = _validated(config)
    baseline = Baseline.read(Path(options.baseline)) if options.baseline and not options.update_baseline else None
    analysis = _of_a_finished_run(config, options) if options.run else Analysis.read(_sweep(options, baseline))
    folder, scores = analysis.folder, analysis.scores
    if not scores.manifest.finished:
        state = scores.manifest.status
        raise PrunebenchError(f"{folder} is {state}, so it has no verdict; give its command again to finish it")
    row = _row_of(scores, options)
    require_working_code(scores, [row])
    report = _report(analysis, row, baseline, options.against, options.rule)
    if options.run:  # the run's own files stay as they are
        out = Path(options.out or folder)
        report_page = out / ("gate.html" if (out / "report.html").exists() else "report.html")
    else:
        if baseline:
            baseline.write(folder / BASELINE)
        out, report_page = folder, publish(report, folder)
    if options.update_baseline and options.baseline:
        _update(analysis, row, Path(options.baseline))
        return None
    report.write(out)
    if options.run:
        page.write(report.summary, report.viewer, analysis, [], report_page)
    terminal.show(report.summary, report_page, names_all=True)
    return report


def is_a_gates(scores: Scores) -> bool:
    return "update_baseline" in scores.manifest.config


def as_gated(analysis: Analysis) -> GateReport:
    """The verdict of the gate that made this run."""
    config, copy = analysis.scores.manifest.config, analysis.folder / BASELINE
    baseline = Baseline.read(copy) if copy.exists() else None
    return _report(analysis, len(analysis.scores.cells) - 1, baseline, config["against"], config["rule"])


def _report(analysis: Analysis, row: int, baseline: Baseline | None, against: str, rule: str) -> GateReport:
    record = analysis.advice.records[row]
    return GateReport(analysis, row, *rulings(analysis.scores, record, analysis.goal, baseline, against, rule))


def _of_a_finished_run(config: Config, options: GateOptions) -> Analysis:
    """It keeps its own terms, unless others are given."""
    folder = Path(options.run or "")
    _require_as_run(config, folder)
    terms = {name: config[name] for name in Goal.model_fields if config[name] is not None}
    return Analysis.read(folder, terms, config.get("prices"), None if options.include_text else False)


def _validated(config: Config) -> GateOptions:
    """`prices`, `tolerance` and `objective` are unset in the gate's config, so that a finished run keeps its own."""
    if several := sorted(config.keys() & {"strategies", "grid", "search", "current"}):
        raise ConfigError(f"the gate takes one setting, as strategy=NAME; {several[0]}= is for the sweep")
    prices = config.get("prices") or {}
    is_whole_list = {"model", "as_of"} <= prices.keys()
    usual = {"prices": prices if is_whole_list else {"preset": "auto", **prices}}
    unset = {"objective": "cost", "tolerance": DEFAULT_TOLERANCE}
    options = GateOptions.of(config | usual | {name: unset[name] for name in unset if config[name] is None}, "gate")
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


def _update(analysis: Analysis, row: int, path: Path) -> None:
    baseline = Baseline.of(analysis.scores, row)
    if fault := next(guards.faults(analysis.scores, row, analysis.goal), None):
        raise PrunebenchError(f"{baseline.cell} can be no baseline, because {fault.reason}")
    if unscored := sum(value is None for values in baseline.scores.values() for value in values.values()):
        status.show(f"warning: {unscored} of its scores are unscored, and count against any change to what is sent")
    baseline.write(path)
    status.show(f"Wrote the baseline {path} for {baseline.cell}. Commit it.")
