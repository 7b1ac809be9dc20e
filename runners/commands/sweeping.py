"""Run a grid and report on it."""

import math
from collections.abc import Iterable

from prunebench.deciding.scores import FULL, Scores
from prunebench.errors import PrunebenchError
from reports import publish, terminal
from reports.run import Run
from runners.engine import progress
from runners.engine.options import RunOptions
from runners.engine.running import carry_out
from runners.shell import Config


def run(config: Config) -> Run | None:
    options = RunOptions.of(config, "sweep")
    if options.data is None:  # a search needs more conversations than a grid that the user names
        options = options.model_copy(update={"data": "bundled:demo" if options.staged else "bundled:default"})
    with progress.shown() as bar:
        if not (folder := carry_out(options, bar)):
            return None
        bar.stage("Drawing the report", 1, 1)
        finished = Run(folder, publish(folder, quiet=True))
    terminal.show(finished.advice, finished.report)
    require_working_code(finished.advice.scores, range(len(finished.advice.scores.cells)))
    return finished


def require_working_code(scores: Scores, rows: Iterable[int]) -> None:
    """A user's function that failed on every case is a mistake to mend, not a result."""
    for row in rows:
        if 0 < scores.counts.cases[row].sum() == scores.counts.raised[row].sum():
            reason = next(problem.reason for problem in scores.problems if problem.row == row)
            raise PrunebenchError(f"{scores.cells[row].label} failed on every case: {reason}")
    for name in (metric["name"] for metric in scores.manifest.metrics):
        failures = [problem.reason for problem in scores.problems if problem.reason.startswith(f"{name} raised")]
        if failures and math.isnan(scores.mean(name, FULL)):
            raise PrunebenchError(f"the metric {name} failed on every case: {failures[0]}")
