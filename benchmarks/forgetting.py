"""The model of re-reads against real compactions, in which a large model lost its history and went on.

python -m benchmarks.forgetting FOLDER [FOLDER ...]

Measured: what the agent did in the 20 requests after a compaction, less what it did at control points with none near.
Predicted: what the model bills at those control points, once their history is cut as a compaction cuts it.
Each half of the conversations is predicted with the model's two constants fitted on the other half.
"""

import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from golden_datasets import Source
from prunebench.billing import rereads
from prunebench.billing.compaction import AFTER_A_COMPACTION, SUMMARY_TOKENS
from prunebench.billing.sizes import Sizes
from prunebench.history.conversations import Conversation, Step
from prunebench.history.messages import ToolCall
from prunebench.history.tokens import Tokenizer
from prunebench.scoring.trial import ProbeContext, Trial
from strategies.parts.selection import Ranking, select

WINDOW, CONTROL_FROM_TOKENS = 20, 80_000
SUMMARY = "This session is being continued"


class Reading(NamedTuple):
    """In one window of requests."""

    reads: float  # of a file that it had read or changed before
    tokens: float  # of those reads
    requests: float  # that make one


class Windows(NamedTuple):
    """Those of one conversation."""

    after_compactions: list[Reading]
    controls: list[Reading]
    predicted: list[Reading]


def _file_of(call: ToolCall) -> str | None:
    return next((str(value) for name, value in call.named_values if name == "file_path"), None)


def _files_before(stretch: Conversation, position: int) -> set[str | None]:
    return {_file_of(call) for message in stretch.history.messages[:position] for call in message.calls} - {None}


def _measured(stretch: Conversation, sizes: Sizes, steps: Sequence[Step], known: set[str | None]) -> Reading:
    messages, reads, tokens, requests = stretch.history.messages, 0, 0.0, 0
    for step in steps:
        calls = messages[step.position].calls
        again = {call.id for call in calls if call.name == "Read" and _file_of(call) in known}
        reads += len(again)
        requests += bool(again)
        if again and step.position + 1 < len(messages):
            results = messages[step.position + 1].results
            share = sum(len(r.text) for r in results if r.id in again) / max(1, sum(len(r.text) for r in results))
            tokens += share * sizes.at(0)[step.position + 1]
    return Reading(reads, tokens, requests)


def _left_by_a_compaction(stretch: Conversation, sizes: Sizes, cut: int) -> list[int]:
    """The latest of what was said stands in for the summary, and the files that were read last fill the rest."""
    history, size = stretch.history, sizes.at(0)
    said = np.flatnonzero((history.has("user") | history.has("reply"))[:cut])[::-1]
    reads = np.array([i + 1 for i in range(cut - 1) if any(c.name == "Read" for c in history.messages[i].calls)][::-1])
    kept = []
    for indices, room in ((said, SUMMARY_TOKENS), (reads, AFTER_A_COMPACTION - SUMMARY_TOKENS)):
        for index in indices.tolist():
            if size[index] <= room:
                kept.append(index)
                room -= size[index]
    return kept


def _predicted(stretch: Conversation, sizes: Sizes, steps: Sequence[Step], tokenizer: Tokenizer) -> Reading:
    cut, probes = steps[0].position, {probe.position: probe for probe in stretch.probes}
    left, model = _left_by_a_compaction(stretch, sizes, cut), rereads.Rereads(len(stretch.history))
    fetched_once: set[int] = set()
    tokens = requests = 0.0
    for step in steps:
        context = ProbeContext(probes[step.position], stretch.history)
        pruned = select(context.history, Ranking(np.array([*left, *range(cut, step.position)], dtype=int)), tokenizer)
        lost = {i: float(sizes.at(0)[i]) for i in Trial(context, pruned, 0, 0, ([], [])).lost_messages}
        fetched = model.step(pruned.kept, edited=False, lost=lost)
        fetched_once.update(lost)
        tokens += fetched.reread
        requests += fetched.reread_requests
    return Reading(len(fetched_once) * rereads.SHARE_FETCHED, tokens, requests)


def _windows(stretches: Iterator[Conversation], tokenizer: Tokenizer) -> Windows:
    found, known = Windows([], [], []), set[str | None]()
    for stretch in stretches:
        history, steps = stretch.history, [step for step in stretch.steps if step.billed]
        sizes = Sizes(stretch, tokenizer.of_messages(history), tokenizer.of_envelope(history))
        if history.messages[0].text.startswith(SUMMARY) and known and len(steps) >= WINDOW:
            found.after_compactions.append(_measured(stretch, sizes, steps[:WINDOW], known))
        for start in range(WINDOW, len(steps) - WINDOW + 1, WINDOW):
            window = steps[start : start + WINDOW]
            if window[0].usage and window[0].usage.prompt >= CONTROL_FROM_TOKENS:
                files = known | _files_before(stretch, window[0].position)
                found.controls.append(_measured(stretch, sizes, window, files))
                found.predicted.append(_predicted(stretch, sizes, window, tokenizer))
        known |= _files_before(stretch, len(history))
    return found


def _mean(readings: Iterator[list[Reading]]) -> np.ndarray:
    return np.asarray(np.mean([reading for some in readings for reading in some], axis=0))


def _excess(conversations: Sequence[Windows]) -> np.ndarray:
    return _mean(each.after_compactions for each in conversations) - _mean(each.controls for each in conversations)


def _correction(conversations: Sequence[Windows]) -> Reading:
    """The factors by which the model's constants would have to change to fit these conversations."""
    ratios = Reading(*_excess(conversations) / _mean(each.predicted for each in conversations))
    return ratios._replace(reads=ratios.tokens)  # one constant gives both


def _show(conversations: Sequence[Windows], fitted_on: Sequence[Windows]) -> None:
    """The intervals are from a bootstrap over conversations."""
    draw, count = np.random.default_rng(0), len(conversations)
    resampled = [_excess([conversations[i] for i in draw.integers(count, size=count)]) for _ in range(2000)]
    low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
    measured = _excess(conversations)
    predicted = _mean(each.predicted for each in conversations) * _correction(fitted_on)
    compactions = sum(len(each.after_compactions) for each in conversations)
    print(f"{compactions} compactions and {sum(len(each.controls) for each in conversations)} control points:")
    for at, name in enumerate(Reading._fields):
        interval = f"{low[at]:,.1f} to {high[at]:,.1f}"
        print(f"  {name}: predicted {predicted[at]:,.1f}, measured {measured[at]:,.1f} ({interval})")


def main(*folders: str) -> None:
    tokenizer, conversations = Tokenizer(), []
    for folder in folders:
        by_conversation = groupby(Source(data=folder).conversations(), key=lambda stretch: stretch.unit)
        conversations += [_windows(stretches, tokenizer) for _, stretches in by_conversation]
    _show(conversations[::2], fitted_on=conversations[1::2])
    _show(conversations[1::2], fitted_on=conversations[::2])
    both = _correction(conversations)
    share, requests = rereads.SHARE_FETCHED * both.tokens, rereads.REQUESTS_FOR_A_LOSS * both.requests
    print(f"Both halves fit SHARE_FETCHED = {share:.2f} and REQUESTS_FOR_A_LOSS = {requests:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
