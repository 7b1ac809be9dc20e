"""Whole commands: ten times the conversations, and the default sweep from a cold cache and a warm one."""

import json
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import prunebench
from benchmarks import generated
from benchmarks.measuring import in_a_process, quietly, seconds
from golden_datasets.generator.composer import compose
from golden_datasets.readers import golden
from prunebench.errors import require
from prunebench.store import Result, RunFolder
from runners.engine import progress
from runners.engine.options import RunOptions
from runners.engine.running import carry_out
from runners.shell import compose as compose_config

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


def long_loop() -> None:
    """Reading, replaying and storing one tool loop, with no start-up and no report."""
    with TemporaryDirectory() as folder:

        def replay(steps: int, seed: int) -> float:
            data = generated.write(Path(folder, f"{seed}.jsonl"), [generated.tool_loop(steps, seed, lines=10)])
            job = [f"data={data}", "answerer=none", f"cache={folder}/cache", f"out={folder}/{seed}"]
            grid = ["grid=default", "strategies=[fifo,stepped_fifo,sliding_window,mask_tool_results]"]
            options = RunOptions.of(compose_config("sweep", *job, *grid), "sweep")
            with progress.shown() as bar:
                return seconds(partial(quietly, carry_out, options, bar))

        _, short, long = (replay(steps, seed) for seed, steps in enumerate((10, 100, 1000)))
    print(f"  a tool loop of 1,000 steps against 100: {long / short:.1f} times the time")


def large_report() -> None:
    """200 agent runs under 50 cells. Ten are replayed, and their records are stored twenty times over."""
    with TemporaryDirectory() as folder, require("playwright.sync_api", "dev").sync_playwright() as playwright:
        grid = {
            "stepped_fifo": {"max_tokens": list(range(2000, 26_000, 1000))},
            "mask_tool_results": {"keep_last": list(range(1, 26))},
        }
        settings = {"answerer": "none", "cache": f"{folder}/cache"}
        ten = quietly(
            prunebench.sweep,
            data=[generated.tool_loop(100, seed) for seed in range(10)],
            grid=grid,
            out=f"{folder}/ten",
            **settings,
        )
        store, results = RunFolder(Path(folder, "large")), list(RunFolder(ten.path).results())
        store.path.mkdir()
        manifest = RunFolder(ten.path).manifest()
        manifest.data.conversations = manifest.data.stretches = 200
        store.write_manifest(manifest)
        for number, result in enumerate(results * 20):
            cases = [replace(case, conversation=str(number)) for case in result.cases]
            store.append(Result(result.stretch.model_copy(update={"id": str(number)}), cases))
        quietly(prunebench.report, run=store.path)
        large, usual = store.path / "report.html", quietly(prunebench.sweep, out=f"{folder}/usual", **settings).report
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        ours, theirs = (
            median(seconds(partial(browser.new_page().goto, page.as_uri())) for _ in range(5))
            for page in (large, usual)
        )
        print(
            f"  {large.stat().st_size / 1e6:.1f} MB, and it opens in {ours / theirs:.1f} times the default page's time"
        )
