"""Run a grid and report on it."""

import math
from collections.abc import Iterable
from pathlib import Path

from prunebench.deciding.scores import FULL, Scores
from prunebench.errors import PrunebenchError
from reports import publish
from reports.run import Run
from runners.engine.options import RunOptions
from runners.engine.running import carry_out
from runners.shell import Config

QUICK = {"answerer": {"precision": "int8", "shortlist": 12}, "judge": {"precision": "int8"}}


def run(config: Config) -> Run | None:
    options = _with_defaults(RunOptions.of(config, "sweep"))
    return reported(folder) if (folder := carry_out(options)) else None


def _with_defaults(options: RunOptions) -> RunOptions:
    """A search needs more conversations than a grid that the user names, and so a quicker local reader."""
    update: dict[str, object] = {}
    if options.data is None:
        update["data"] = "bundled:starter" if options.staged else "bundled:default"
    for role, quick in QUICK.items():
        if options.staged and getattr(options, role)["name"] == "local":
            update[role] = quick | getattr(options, role)
    return options.model_copy(update=update)


def reported(folder: Path, quiet: bool = False) -> Run:
    summary = publish(folder, quiet=quiet)
    require_working_code(summary.scores, range(len(summary.cells)))
    return Run(folder, summary)


def require_working_code(scores: Scores, rows: Iterable[int]) -> None:
    """A user's function that failed on every case is a mistake to mend, not a result."""
    reasons = [(row, reason) for _, row, reason in scores.problems]
    for row in rows:
        if 0 < scores.counts["cases"][row].sum() == scores.counts["raised"][row].sum():
            raise PrunebenchError(
                f"{scores.cells[row].label} failed on every case: {next(why for at, why in reasons if at == row)}"
            )
    for name in (metric["name"] for metric in scores.manifest.get("metrics", [])):
        failures = [why for _, why in reasons if why.startswith(f"{name} raised")]
        if failures and math.isnan(scores.mean(name, FULL)):
            raise PrunebenchError(f"the metric {name} failed on every case: {failures[0]}")
