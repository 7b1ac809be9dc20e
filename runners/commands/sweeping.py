"""Run a grid and report on it."""

from reports import build_report
from runners.engine.cells import expand
from runners.engine.options import RunOptions
from runners.engine.running import carry_out
from runners.shell import Config


def run(config: Config) -> int:
    options = RunOptions.of(config, "sweep")
    if folder := carry_out(options, expand(options)):
        build_report(folder, include_text=options.include_text)
    return 0
