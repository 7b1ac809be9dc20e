"""`prune` on live traffic: one new message on a long history, and a history ten times as long."""

import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

from golden_datasets import load
from prunebench.models.cache import MemoryCache
from prunebench.models.embedder import LocalEmbedder
from strategies import Models, prune

REQUESTS = 200


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def _messages(count: int, mark: str) -> list[dict[str, Any]]:
    """No two are alike, so no cache can help."""
    texts = [m.text for conversation in load("assistant") for m in conversation.history.messages[1:] if m.text]
    return [
        {"role": ("user", "assistant")[n % 2], "content": f"{texts[n % len(texts)]} ({mark} {n})"} for n in range(count)
    ]


def main() -> None:
    for name in ("rir", "hybrid"):
        log, alone = _messages(600 + REQUESTS, name), LocalEmbedder(MemoryCache())
        log[600:] = [{**message, "role": "user"} for message in log[600:]]
        prune(log[:600], name)
        alone.vector("Load the model first.")
        pairs = [
            (_seconds(partial(prune, log[: end + 1], name)), _seconds(partial(alone.vector, log[end]["content"])))
            for end in range(600, len(log))
        ]
        pruning, embedding = (median(times) * 1000 for times in zip(*pairs, strict=True))
        print(
            f"  {name}, one new message on 600: {pruning:.1f} ms, {pruning / embedding:.2f} times its embedding alone"
        )
    for name in ("fifo", "rir", "hybrid"):
        short, long = (
            _seconds(partial(prune, _messages(count, f"{name} {count}"), name, models=_loaded()))
            for count in (601, 6001)
        )
        print(f"  {name}, a new history ten times as long: {long / short:.1f} times the time")


def _loaded() -> Models:
    models = Models()
    prune(_messages(3, "load"), "rir", models=models)
    return models
