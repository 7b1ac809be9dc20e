"""Report on a run again."""

from pathlib import Path
from typing import Any

from prunebench.settings import Settings
from reports import build_report
from runners.shell import Config


class ReportOptions(Settings):
    run: Path
    against: Path | None
    out: Path | None
    include_text: bool
    tolerance: Any
    objective: Any
    context_limit: Any


def run(config: Config) -> int:
    options = ReportOptions.of(config, "report")
    terms = options.model_dump(include={"tolerance", "objective", "context_limit"}, exclude_none=True)
    build_report(options.run, out=options.out, against=options.against, include_text=options.include_text, terms=terms)
    return 0
