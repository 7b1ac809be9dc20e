"""The default grid against a plain script that runs each cell on its own, on sentence-transformers and PyTorch.

The script borrows our strategies, so that it gives the same scores. It leaves out the turn-by-turn replay, the run
folder and the report, all of which our time includes.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tqdm import tqdm

from benchmarks.measuring import in_this_process
from golden_datasets import load
from prunebench.deciding.scores import Scores
from prunebench.deciding.tally import read_scores
from prunebench.errors import BudgetError, require
from prunebench.models.cache import MemoryCache
from prunebench.models.embedder import LocalEmbedder
from prunebench.models.seq2seq import DEFAULT_PRUNER, Seq2Seq
from prunebench.models.usage import seconds_by_activity
from prunebench.store import Cell
from runners.engine.cells import strategy_of
from strategies import Models, Request
from strategies.controls import Oracle


class TorchEmbedder(LocalEmbedder):
    def __init__(self) -> None:
        super().__init__(MemoryCache(10**9))
        self._onnx = None


def plain_recall(cell: Cell, data: str, limit: int) -> float:
    strategy, models, recalls = (
        strategy_of(cell),
        Models(embedder=TorchEmbedder(), pruner=Seq2Seq(MemoryCache(), DEFAULT_PRUNER)),
        [],
    )
    for conversation in load(data, limit=limit):
        if models.embedder in strategy.uses(models):
            models.embedder.windows([probe.question or "" for probe in conversation.probes])
        for probe in conversation.probes:
            history, evidence = conversation.history.at(probe.position, probe.question), list(probe.evidence)
            request = Request(history, history.query, models)
            try:
                pruned = (
                    strategy.prune_knowing(request, evidence)
                    if isinstance(strategy, Oracle)
                    else strategy.prune(request)
                )
            except BudgetError:
                continue
            if probe.facts:
                recalls.append(np.mean([any(map(pruned.keeps, fact)) for fact in probe.facts]))
    return float(np.mean(recalls))


def overhead(data: str, limit: int) -> tuple[float, Scores]:
    """Our side alone, which is quick enough to run on a whole data set."""
    with TemporaryDirectory() as folder:
        seconds_by_activity.clear()
        ours = in_this_process(
            f"data={data}",
            f"limit={limit}",
            "answerer=none",
            "grid=default",
            f"cache={folder}/cache",
            f"out={folder}/run",
        )
        bare, scores = seconds_by_activity["model"], read_scores(Path(folder, "run"))
    print(f"  our time ({ours:.0f} s) over the bare model time ({bare:.0f} s): {ours / bare:.2f}", flush=True)
    return ours, scores


def main(data: str, limit: int) -> None:
    ours, scores = overhead(data, limit)
    require("sentence_transformers", "local")
    began = time.perf_counter()
    recalls = [
        plain_recall(cell, data, limit) for cell in tqdm(scores.cells, "Plain script", unit=" cells", leave=False)
    ]
    theirs = time.perf_counter() - began
    gap = max(abs(recall - scores.mean("evidence_recall", row)) for row, recall in enumerate(recalls))
    print(
        f"  {len(recalls)} cells, {len(scores.probes):,} probes: {ours:.0f} s against {theirs:.0f} s, "
        f"{theirs / ours:.1f} times faster"
    )
    print(f"  the largest difference in a cell's evidence recall: {gap:.4f}")
