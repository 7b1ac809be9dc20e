"""judge=deepeval against DeepEval's `evaluate` once for each cell, on the same answers and the same server."""

import io
import threading
import time
from collections import defaultdict
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

from benchmarks.direct_deepeval import metrics_at
from benchmarks.measuring import in_this_process
from benchmarks.scripted_server import ScriptedServer
from golden_datasets import load
from prunebench.scoring.judges.libraries import import_library
from prunebench.store import RunFolder

LATENCY, CONCURRENCY = 0.2, 8


def main() -> None:
    slots = threading.Semaphore(CONCURRENCY)

    def wait(request: Any) -> None:
        with slots:
            time.sleep(LATENCY)

    with TemporaryDirectory() as folder, ScriptedServer() as server:
        in_this_process("grid=default", f"out={folder}/answers")  # so that neither side waits for the local models
        server.script = wait
        endpoint = [
            f"endpoint.base_url={server.url}",
            f"endpoint.model={Path(folder).name}",
            f"endpoint.concurrency={CONCURRENCY}",
        ]
        ours = in_this_process("grid=default", "judge=deepeval", *endpoint, f"out={folder}/judged")
        by_cell = _test_cases(Path(folder, "judged"))  # the judge's grades decide which questions the reader takes
        our_calls = len(server.requests)
        server.requests.clear()
        configs, began = import_library("deepeval.evaluate.configs"), time.perf_counter()
        for cases in tqdm(by_cell.values(), "DeepEval", unit=" cells", leave=False):
            with chdir(folder), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                import_library("deepeval").evaluate(
                    cases,
                    metrics_at(server.url),
                    async_config=configs.AsyncConfig(max_concurrent=CONCURRENCY),
                    display_config=configs.DisplayConfig(
                        show_indicator=False, print_results=False, inspect_after_run=False
                    ),
                    cache_config=configs.CacheConfig(write_cache=False),
                )
        theirs, their_calls = time.perf_counter() - began, len(server.requests)
    print(f"  calls: {our_calls:,} against {their_calls:,}, {their_calls / our_calls:.1f} times fewer")
    print(f"  time: {ours:.0f} s against {theirs:.0f} s, {theirs / ours:.1f} times sooner")


def _test_cases(folder: Path) -> dict[str, list[Any]]:
    test_case, by_cell = import_library("deepeval.test_case").LLMTestCase, defaultdict(list)
    for conversation, result in zip(load(), RunFolder(folder).results(), strict=True):
        probes, lines = (
            {probe.id: probe for probe in conversation.probes},
            [m.line for m in conversation.history.messages],
        )
        for case in (case for case in result.cases if case.answer):
            probe = probes[case.probe]
            by_cell[case.cell].append(
                test_case(input=probe.question, actual_output=case.answer, retrieval_context=lines[: probe.position])
            )
    return by_cell
