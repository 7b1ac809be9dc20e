"""`prune` on live traffic: one new message on a long history, and a history ten times as long."""

import json
from functools import partial
from statistics import median
from typing import Any

from benchmarks import generated
from benchmarks.measuring import seconds
from golden_datasets import load
from prunebench.history.tokens import Tokenizer
from prunebench.models.cache import MemoryCache
from prunebench.models.embedder import LocalEmbedder
from strategies import Models, prune

REQUESTS = 200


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
            (seconds(partial(prune, log[: end + 1], name)), seconds(partial(alone.vector, log[end]["content"])))
            for end in range(600, len(log))
        ]
        pruning, embedding = (median(times) * 1000 for times in zip(*pairs, strict=True))
        print(
            f"  {name}, one new message on 600: {pruning:.1f} ms, {pruning / embedding:.2f} times its embedding alone"
        )
    for name in ("fifo", "rir", "hybrid"):
        short, long = (
            seconds(partial(prune, _messages(count, f"{name} {count}"), name, models=_loaded()))
            for count in (601, 6001)
        )
        print(f"  {name}, a new history ten times as long: {long / short:.1f} times the time")


def _loaded() -> Models:
    models = Models()
    prune(_messages(3, "load"), "rir", models=models)
    return models


def _show_a_step(strategy: str, requests: list[list[dict[str, Any]]], when: str = "", **params: Any) -> None:
    prune(requests[0], strategy, **params)
    step = median(seconds(partial(prune, request, strategy, **params)) for request in requests[1:])
    dumping = median(seconds(partial(json.dumps, request)) for request in requests[1:])
    print(f"  {strategy}, one new step{when}: {step * 1000:.1f} ms, {step / dumping:.2f} times json.dumps")


def agent() -> None:
    """On a history of 100,000 tokens."""
    tokenizer, steps = Tokenizer(), 230
    for warming in (generated.tool_loop(30, 99), generated.tool_loop(3, 98)):
        prune(warming, "working_set")
        prune(warming, "hybrid", max_tokens=1000)
    log = generated.tool_loop(steps + 60)
    first = seconds(partial(prune, log[: 2 * steps], "working_set"))
    counting = seconds(
        lambda: [tokenizer.count(m["content"] or m["tool_calls"][0]["function"]["arguments"]) for m in log[: 2 * steps]]
    )
    print(f"  working_set, a first call: {first / counting:.2f} times tokenising it")
    requests = [log[:end] for end in range(2 * steps + 2, len(log), 2)]
    _show_a_step("working_set", requests)
    pasted = {"role": "user", "content": " ".join(m["content"] for m in _messages(2000, "pasted"))[:200_000]}
    reply, more = {"role": "assistant", "content": "Read."}, {"role": "user", "content": "Go on."}
    with_a_paste = [[request[0], pasted, reply, more, *request[2:]] for request in requests]
    _show_a_step("working_set", with_a_paste, " after a pasted message of 200,000 characters")
    _show_a_step("hybrid", requests, max_tokens=16_000)
    _show_steps_that_change_the_end(log, requests)
    for seed, (results, lines) in enumerate([(20, 345), (steps, 30)], 1):
        taken = seconds(partial(prune, generated.tool_loop(results, seed, lines), "hybrid", max_tokens=16_000))
        print(f"  hybrid, a first call on {results} results: {taken:.1f} s")


def _show_steps_that_change_the_end(log: list[dict[str, Any]], requests: list[list[dict[str, Any]]]) -> None:
    def marked(request: list[dict[str, Any]]) -> list[dict[str, Any]]:
        block = {"type": "text", "text": request[-1]["content"], "cache_control": {"type": "ephemeral"}}
        return [*request[:-1], request[-1] | {"content": [block]}]

    def a_step(each: list[list[dict[str, Any]]]) -> float:
        return median(seconds(partial(prune, request, "fifo", max_tokens=60_000)) for request in each)

    plain = a_step(requests)
    moving = a_step([marked(request) for request in requests])
    replaced = a_step([[*log[:-1], log[-1] | {"content": request[-1]["content"][::-1]}] for request in requests])
    print(f"  fifo, with a moving cache marker: {moving / plain:.2f} times a plain new step")
    print(f"  fifo, with its last message replaced: {replaced / plain:.2f} times a plain new step")
