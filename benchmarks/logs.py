"""`describe` against parsing the same JSON, and how it grows."""

import json
import tracemalloc
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import generated
from benchmarks.measuring import quietly, seconds
from runners.shell import compose, result_of


def _parse(path: Path) -> None:
    for file in sorted(path.glob("*.jsonl")) if path.is_dir() else [path]:
        with file.open(encoding="utf-8") as lines:
            for line in lines:
                try:
                    json.loads(line)
                except ValueError:
                    continue


def _ratio(path: Path) -> tuple[float, float]:
    describe = partial(quietly, result_of, "describe", compose("describe", f"data={path}"))
    ours = min(seconds(describe) for _ in range(3))
    return ours, ours / min(seconds(partial(_parse, path)) for _ in range(3))


def main(agent_runs: str | None) -> None:
    with TemporaryDirectory() as folder:
        few, many = (generated.write(Path(folder, f"{count}.jsonl"), generated.calls(count)) for count in (20, 200))
        (short, _), (long, ratio) = _ratio(few), _ratio(many)
        print(f"  a gateway's log of {many.stat().st_size / 1e6:.0f} MB: {ratio:.1f} times its parsing")
        print(f"  ten times the calls: {long / short:.1f} times the time")
        tracemalloc.start()
        quietly(result_of, "describe", compose("describe", f"data={many}"))
        print(f"  memory: {tracemalloc.get_traced_memory()[1] / many.stat().st_size:.1%} of the file's size")
        tracemalloc.stop()
    if agent_runs:
        print(f"  {agent_runs}: {_ratio(Path(agent_runs))[1]:.1f} times its parsing")
