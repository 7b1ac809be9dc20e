"""Report on a run again."""

from pathlib import Path
from typing import Any

from prunebench.deciding.baseline import Baseline
from prunebench.deciding.goal import Goal
from prunebench.deciding.tally import read_scores
from prunebench.validation import Validated
from reports import publish, terminal
from reports.analysis import Analysis
from reports.gate import GateReport
from reports.recommendation import Recommendation
from reports.run import Run
from runners.commands.gating import as_gated, is_a_gates
from runners.shell import Config


class ReportOptions(Validated):
    run: Path
    against: Path | None
    out: Path | None
    include_text: bool | None
    prices: dict[str, Any] | None = None
    tolerance: Any
    objective: Any
    context_limit: Any
    conversations_per_month: Any


def run(config: Config) -> Run:
    options = ReportOptions.of(config, "report")
    terms = options.model_dump(include=set(Goal.model_fields), exclude_none=True)
    result = _result_of(
        Analysis.read(options.run, terms, options.prices, options.include_text), options.against, options.prices
    )
    page = publish(result, options.out or options.run)
    terminal.show(result.summary, page, names_all=isinstance(result, GateReport))
    return Run(result, options.out)


def opened(folder: Path) -> Run:
    return Run(_result_of(Analysis.read(folder)))


def _result_of(
    analysis: Analysis, against: Path | None = None, prices: dict[str, Any] | None = None
) -> Recommendation | GateReport:
    if not against:
        is_gated = is_a_gates(analysis.scores) and analysis.scores.manifest.finished
        return as_gated(analysis) if is_gated else Recommendation(analysis)
    other = read_scores(against, prices)
    cells = {f"{cell.label}, in {against.name}": Baseline.of(other, row) for row, cell in enumerate(other.cells)}
    return Recommendation(analysis, cells)
