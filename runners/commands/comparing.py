"""What a setting really did, from two sets of logs, two tables of results, or a hook's log."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import Field

from golden_datasets import Source
from golden_datasets.results import logs, tables
from golden_datasets.results.rollout import read_rollout
from prunebench import status
from prunebench.billing.price_list import PriceList
from prunebench.deciding import comparison
from prunebench.deciding.advice import Action
from prunebench.deciding.experiment import Experiment
from prunebench.deciding.sides import Side
from prunebench.errors import ConfigError
from prunebench.phrases import listed
from prunebench.validation import Validated
from reports.analysis import Analysis
from reports.experiment import ExperimentReport
from runners.shell import Config


class CompareOptions(Validated):
    control: Any
    treated: Any
    data: Path | None
    control_success: str | None
    treated_success: str | None
    run: Path | None
    tolerance: float = Field(ge=0, lt=1)
    prices: dict[str, Any]
    on_error: str
    out: Path | None
    as_json: bool


def run(config: Config) -> ExperimentReport:
    options = CompareOptions.of({"as_json" if name == "json" else name: v for name, v in config.items()}, "compare")
    prices = PriceList(options.prices)
    report = _of_a_rollout(options, options.data, prices) if options.data else _of_two_sides(options, prices)
    report.other_notes += [f"Prices: {warning}." for warning in prices.warnings]
    report.publish(options.out or Path("runs", f"compare_{datetime.now():%Y-%m-%d_%H-%M-%S_%f}"))
    if options.as_json:
        status.show(json.dumps(report.record, indent=1))
    else:
        report.show()
    return report


def _of_two_sides(options: CompareOptions, prices: PriceList) -> ExperimentReport:
    if options.control is None or options.treated is None:
        raise ConfigError("give control=LOGS and treated=LOGS, or data=FILE for a hook's log (see --help)")
    if (options.control_success is None) != (options.treated_success is None):
        raise ConfigError("give both control_success= and treated_success=, or neither")
    control = _side(options.control, options.control_success, options, prices)
    treated = _side(options.treated, options.treated_success, options, prices)
    report = ExperimentReport(Experiment(control, treated, options.tolerance), randomised=False)
    _predict(report, options.run, settings=[])
    return report


def _side(data: Any, successes: str | None, options: CompareOptions, prices: PriceList) -> Side:
    source = Source.of({"data": data, "on_error": options.on_error}, "compare")
    rows = tables.rows_of(source.data)
    side = tables.read_side(rows, source.name) if rows else logs.read_side(source, prices)
    return tables.with_successes(side, successes) if successes else side


def _of_a_rollout(options: CompareOptions, path: Path, prices: PriceList) -> ExperimentReport:
    for name in ("control", "treated", "control_success", "treated_success"):
        if getattr(options, name) is not None:
            raise ConfigError(f"a hook's log holds both sides, so {name}= cannot be used with data=; drop one of them")
    log = read_rollout(path.expanduser(), prices)
    report = ExperimentReport(Experiment(log.control, log.treated, options.tolerance), randomised=True)
    report.other_notes += [f"The log: {note}." for note in log.notes]
    if len(log.settings) > 1:
        report.other_notes.append(f"The log mixes the settings {listed(log.settings)}; give each a log of its own.")
    if log.shadow_share is not None:
        sent = f"In shadow, the setting would have sent {log.shadow_share:.0%} of the tokens."
        report.other_notes.append(f"{sent} With a prompt cache, the bill falls by less.")
    _predict(report, options.run, log.settings)
    return report


def _predict(report: ExperimentReport, run: Path | None, settings: list[str]) -> None:
    """For the sweep's cell that a hook's log names, or else for the one that the sweep advised."""
    if not run:
        return
    analysis = Analysis.read(run)
    cells, advice = analysis.scores.cells, analysis.advice
    pruners = [row for row, cell in enumerate(cells) if not cell.control]
    rows = [row for row in pruners if cells[row].label in settings]
    if advice.subject and advice.action in (Action.USE, Action.WAIT):
        rows.append(advice.subject.row)
    if not rows and len(pruners) != 1:
        report.other_notes.append(f"The sweep {run} advised no setting, so it predicts nothing.")
        return
    row = (rows or pruners)[0]
    report.predicted = 1 + comparison.drift(analysis.scores, analysis.scores.bill, row, advice.reference.row).mean
    report.other_notes.append(f"The prediction is the sweep's for {cells[row].label}, with re-reads.")
