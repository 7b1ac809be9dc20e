"""Run a grid and report on it."""

import math
import shlex
from collections.abc import Iterable
from pathlib import Path

from prunebench.deciding.scores import FULL, Scores
from prunebench.errors import PrunebenchError
from prunebench.models.cache import DiskCache
from prunebench.store import override
from reports import publish, terminal
from reports.analysis import Analysis
from reports.recommendation import Recommendation
from reports.run import Run
from runners.engine import progress
from runners.engine.options import RunOptions
from runners.engine.running import carry_out
from runners.shell import Config

DEMO_LIMIT = 2000  # tokens


def run(config: Config) -> Run | None:
    options, same_as = RunOptions.of(config, "sweep"), ""
    if options.data is None and options.staged:
        terms = _terms_of_the_demo(options)
        options = options.model_copy(update=terms)
        spelled = (f"{name}={override(value)}" for name, value in terms.items() if not callable(value))
        same_as = f"prunebench sweep {shlex.join(spelled)}"
    elif options.data is None:
        options = options.model_copy(update={"data": "bundled:default"})
    with progress.shown() as bar:
        if not (folder := carry_out(options, bar)):
            return None
        bar.stage("Drawing the report", 1, 1)
        result = Recommendation(Analysis.read(folder))
        page = publish(result, folder, DiskCache(Path(options.cache)))
    terminal.show(result.summary, page, first=same_as)
    scores = result.analysis.scores
    require_working_code(scores, range(len(scores.cells)))
    return Run(result)


def _terms_of_the_demo(options: RunOptions) -> Config:
    """A chat team with a fixed window, which drops the oldest messages today."""
    limit = options.context_limit or DEMO_LIMIT
    today = options.current or {"name": "fifo", "max_tokens": limit}
    return {"data": "demo_chats", "context_limit": limit, "current": today}


def require_working_code(scores: Scores, rows: Iterable[int]) -> None:
    """A user's function that failed on every case is a mistake to mend, not a result."""
    for row in rows:
        if 0 < scores.cases["ran"][row].sum() == scores.counts.raised[row].sum():
            reason = next(problem.reason for problem in scores.problems if problem.row == row)
            raise PrunebenchError(f"{scores.cells[row].label} failed on every case: {reason}")
    answerer = scores.manifest.models.answerer
    failures = [reason for reason in scores.unscored.values() if reason.startswith(answerer.removeprefix("custom: "))]
    of_answers = [name for name in scores.metrics if scores.about[name].needs == "answer"]
    if answerer.startswith("custom") and failures and not scores.scored_by(of_answers, FULL).any():
        raise PrunebenchError(f"the answerer failed on every case: {failures[0]}")
    for name in (metric["name"] for metric in scores.manifest.metrics):
        failures = [reason for reason in scores.unscored.values() if reason.startswith(f"{name} raised")]
        if failures and math.isnan(scores.mean(name, FULL)):
            raise PrunebenchError(f"the metric {name} failed on every case: {failures[0]}")
