"""Whole commands: ten times the conversations, and the default sweep from a cold cache and a warm one."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import in_a_process
from golden_datasets.generator.composer import compose
from golden_datasets.readers import golden

FEW = 5


def main() -> None:
    used = []
    for count in (FEW, 10 * FEW):
        with TemporaryDirectory() as folder:
            data = Path(folder, "data.jsonl")
            lines = (line for number in range(count) for line in golden.write(compose("travel", str(number), 0, 0)))
            data.write_text("".join(_marked(json.loads(line), number) for number, line in enumerate(lines)), "utf-8")
            job = ["answerer=none", "strategies=[fifo,sliding_window,top_k,rir,hybrid]"]
            used.append(in_a_process(f"data={data}", *job, f"cache={folder}/cache", f"out={folder}/run"))
    few, many = used
    print(
        f"  {10 * FEW} conversations against {FEW}: {many.seconds / few.seconds:.1f} times the time, "
        f"{many.megabytes / few.megabytes:.2f} times the memory"
    )


def _marked(line: dict[str, dict[str, str]], number: int) -> str:
    """Generated conversations share sentences, which the cache would turn into a speed-up."""
    if line.get("message", {}).get("content"):
        line["message"]["content"] += f" ({number})"
    return json.dumps(line) + "\n"


def first_run() -> None:
    with TemporaryDirectory() as folder:
        cold, warm = (in_a_process(f"cache={folder}/cache", f"out={folder}/{name}") for name in ("cold", "warm"))
    print(f"  the default sweep, cold cache: {cold.seconds:.0f} s and {cold.megabytes:,.0f} MB")
    print(f"  again: {warm.seconds:.1f} s, {cold.seconds / warm.seconds:.1f} times sooner")
    print(f"  --help: {in_a_process('--help').seconds:.2f} s")
