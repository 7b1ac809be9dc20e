"""How often the gate and the recommendation are wrong, on runs whose true loss is known."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prunebench.deciding.recommendation import Goal, recommend
from prunebench.deciding.rule import Verdict
from prunebench.deciding.scores import Metric, Scores
from prunebench.store import Cell

CHURN = 0.03  # the share of right answers that any pruning loses, and wins back elsewhere


class Rates(NamedTuple):
    passes_at_the_limit: float
    fails_with_no_loss: float
    recommends_at_the_limit: float
    passes_with_no_loss: float


def simulated_run(draw: np.random.Generator, conversations: int, losses: Sequence[float]) -> Scores:
    """A conversation has 10 to 30 probes, which share its difficulty and how much each cell hurts it."""
    owner = np.repeat(np.arange(conversations), draw.integers(10, 31, conversations))
    full = draw.random(len(owner)) < draw.beta(7, 3, conversations)[owner]
    rows = [full]
    for loss in losses:
        hurt = draw.beta(1, 1 / (loss + CHURN) - 1, conversations)[owner]
        chance = draw.random(len(owner))
        rows.append(np.where(full, chance >= hurt, chance < CHURN * 7 / 3))
    values, columns = np.array(rows, dtype=float), np.arange(len(owner))
    tokens = np.linspace(1, 0.1, len(rows))[:, None] * np.ones(len(owner))
    zeros = np.zeros((len(rows), conversations))
    return Scores(
        {"status": "finished"},
        [Cell("full", control=True), *(Cell("pruner", {"setting": n}) for n in range(len(losses)))],
        [{"id": str(number)} for number in range(conversations)],
        [{"conversation": index} for index in owner.tolist()],
        {"correctness": Metric(values, columns, owner), "tokens": Metric(tokens, columns, owner)},
        {"invalid": zeros, "errors": zeros, "largest": zeros, "changed": zeros + np.bincount(owner)},
        Counter(),
    )


def error_rates(conversations: int, runs: int, sweeps: int) -> Rates:
    draw = np.random.default_rng(conversations)
    at_limit, no_loss = (
        [simulated_run(draw, conversations, [loss]).against_full(1, 0.05).verdict for _ in range(runs)]
        for loss in (0.05, 0)
    )
    advice = [recommend(simulated_run(draw, conversations, [0.05] * 30), Goal()).kind for _ in range(sweeps)]
    return Rates(
        at_limit.count(Verdict.PASS) / runs,
        no_loss.count(Verdict.FAIL) / runs,
        advice.count("use") / sweeps,
        no_loss.count(Verdict.PASS) / runs,
    )


if __name__ == "__main__":
    for count in (10, 30, 100):
        print(
            f"{count} conversations:",
            ", ".join(f"{name} {rate:.1%}" for name, rate in error_rates(count, 5000, 1000)._asdict().items()),
        )
