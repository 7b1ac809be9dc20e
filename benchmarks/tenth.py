"""Evidence recall on the bundled sets with a tenth of the tokens: python -m benchmarks.tenth"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from golden_datasets import load
from prunebench.errors import BudgetError
from prunebench.history.conversations import Conversation
from prunebench.history.pruned import Pruned
from prunebench.models.cache import DiskCache
from strategies import Models, Request, create
from strategies.controls import Oracle

SIZED_BY = {
    "fifo": "max_tokens",
    "sliding_window": "turns",
    "top_k": "top_k",
    "rir": "max_tokens",
    "hybrid": "max_tokens",
}


def within(name: str, request: Request, budget: int) -> Pruned | None:
    """A strategy with no budget gets the largest setting that fits."""
    pruned = None
    for size in [budget] if SIZED_BY[name] == "max_tokens" else range(1, len(request.history)):
        try:
            larger = create(name, **{SIZED_BY[name]: size}).prune(request)
        except BudgetError:
            break
        if larger.tokens(request.models.tokenizer) > budget:
            break
        pruned = larger
    return pruned


def recall_at_a_tenth(conversations: Iterable[Conversation], models: Models) -> dict[str, dict[str, float]]:
    """For each strategy, the mean for each probe kind and for all. Where nothing fits, no evidence is kept."""
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for conversation in conversations:
        for probe in (probe for probe in conversation.probes if probe.evidence):
            history, evidence = conversation.history.at(probe.position, probe.question), list(probe.evidence)
            request = Request(history, history.query, models)
            outputs = {name: within(name, request, request.tokens // 10) for name in SIZED_BY}
            for name, pruned in {**outputs, "oracle": Oracle().prune_knowing(request, evidence)}.items():
                for kind in (probe.kind, "all"):
                    found[name][kind].append(pruned.kept[evidence].mean() if pruned else 0)
    return {name: {kind: float(np.mean(values)) for kind, values in kinds.items()} for name, kinds in found.items()}


if __name__ == "__main__":
    print(pd.DataFrame(recall_at_a_tenth(load("all"), Models(cache=DiskCache(Path(".prunebench/cache"))))).round(2))
