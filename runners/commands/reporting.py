"""Report on a run again."""

from pathlib import Path
from typing import Any

from prunebench.deciding.goal import Goal
from prunebench.validation import Validated
from reports import publish
from reports.run import Run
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
    advice = publish(options.run, options.out, options.against, options.include_text, terms, prices=options.prices)
    return Run(options.run, advice, options.out)
