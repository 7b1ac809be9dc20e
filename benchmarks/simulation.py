"""How often the gate, the recommendation and the search are wrong, on runs whose true loss is known."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from prunebench.deciding import choice
from prunebench.deciding.comparison import Goal, against_full
from prunebench.deciding.recommendation import Recommendation, recommend
from prunebench.deciding.rule import Verdict
from prunebench.deciding.scores import COUNTS, FULL, Scores, Values
from prunebench.store import Cell
from runners.engine.search import search

CHURN = 0.03  # the share of right answers that any pruning loses, and wins back elsewhere
GOAL = Goal(objective="tokens")


class Rates(NamedTuple):
    passes_at_the_limit: float
    fails_with_no_loss: float
    recommends_at_the_limit: float
    passes_with_no_loss: float


def simulated_run(draw: np.random.Generator, conversations: int, losses: Sequence[float]) -> Scores:
    """A conversation has 10 to 30 probes, which share its difficulty and how much each cell hurts it.

    Each cell is cheaper than the one before. An answer is lost where its evidence is, and some change by chance.
    """
    owner = np.repeat(np.arange(conversations), draw.integers(10, 31, conversations))
    full = draw.random(len(owner)) < draw.beta(7, 3, conversations)[owner]
    answers, evidence = [full], [np.ones(len(owner), dtype=bool)]
    for loss in losses:
        hurt = draw.beta(1, 1 / (loss + CHURN) - 1, conversations)[owner]
        chance = draw.random(len(owner))
        answers.append(np.where(full, chance >= hurt, chance < CHURN * 7 / 3))
        evidence.append(chance >= hurt * loss / (loss + CHURN))
    tokens = np.linspace(1, 0.1, len(answers))[:, None] * np.ones(len(owner))
    tables = {"correctness": answers, "evidence_recall": evidence, "tokens": tokens}
    ran, probes = np.ones(tokens.shape, dtype=bool), np.zeros((len(answers), 1)) + np.bincount(owner)
    return Scores(
        {"status": "finished"},
        [Cell("full", control=True), *(Cell("pruner", {"setting": n}) for n in range(len(losses)))],
        [{"id": str(number)} for number in range(conversations)],
        [{"conversation": index} for index in owner.tolist()],
        {name: Values(np.array(rows, dtype=float), np.arange(len(owner)), owner, ran) for name, rows in tables.items()},
        {name: probes * (name in ("changed", "cases")) for name in COUNTS},
    )


class SimulatedTrials:
    """Shows the real search only those scores of a whole run that it asks for."""

    can_answer = True

    def __init__(self, whole: Scores) -> None:
        ids = [conversation["id"] for conversation in whole.conversations]
        self._whole, self.cells = whole, whole.cells
        self._choosing = np.flatnonzero(np.isin(ids, [*choice.choosing(ids)]))
        self.count = len(self._choosing)
        self.tried, self.answered = np.zeros((2, len(whole.cells), len(ids)), dtype=bool)

    def run(self, rows: Collection[int], conversations: Sequence[int], answers: bool) -> None:
        (self.answered if answers else self.tried)[
            np.ix_(np.array([FULL, *rows]), self._choosing[list(conversations)])
        ] = True

    def add_neighbours(self, row: int) -> list[int]:
        return []

    def scores(self) -> Scores:
        metrics = {
            name: values._replace(ran=(self.answered if name == "correctness" else self.tried)[:, values.conversations])
            for name, values in self._whole.metrics.items()
        }
        return replace(self._whole, metrics=metrics, counts={n: c * self.tried for n, c in self._whole.counts.items()})

    def recommendation(self) -> Recommendation:
        confirming = np.setdiff1d(np.arange(self.tried.shape[1]), self._choosing)
        chosen = search(self, GOAL, len(confirming), curves=range(1, len(self.cells), 3))
        for table in (self.tried, self.answered):
            table[np.ix_(np.array([FULL, chosen or FULL]), confirming)] = True
        return recommend(self.scores(), GOAL)


def verdict(draw: np.random.Generator, conversations: int, loss: float) -> Verdict:
    """On one metric, since a second would only make a PASS rarer."""
    run = simulated_run(draw, conversations, [loss])
    del run.metrics["evidence_recall"]
    return against_full(run, 1, GOAL).verdict


def error_rates(conversations: int, runs: int, sweeps: int) -> Rates:
    draw = np.random.default_rng(conversations)
    at_limit, no_loss = ([verdict(draw, conversations, loss) for _ in range(runs)] for loss in (0.05, 0))
    advice = [
        SimulatedTrials(simulated_run(draw, conversations, [0.05] * 30)).recommendation().kind for _ in range(sweeps)
    ]
    return Rates(
        at_limit.count(Verdict.PASS) / runs,
        no_loss.count(Verdict.FAIL) / runs,
        advice.count("use") / sweeps,
        no_loss.count(Verdict.PASS) / runs,
    )


def against_the_grid(conversations: int, sweeps: int) -> tuple[float, float]:
    """How often the search picks a cell within 3% of the cost of the whole grid's pick, and its share of the answers.

    The 30 cells lose nothing down to a size drawn at random, and then 3% more with each step.
    """
    draw, close, shares = np.random.default_rng(conversations), 0, []
    for _ in range(sweeps):
        whole = simulated_run(
            draw, conversations, np.clip((np.arange(30) - draw.integers(5, 25)) * 0.03, 0, 0.6).tolist()
        )
        trials = SimulatedTrials(whole)
        ours, best = (
            choice.price(whole, advice.tested or FULL, GOAL)
            for advice in (trials.recommendation(), recommend(whole, GOAL))
        )
        close += ours <= best * 1.03
        shares.append(trials.answered.mean())
    return close / sweeps, float(np.mean(shares))


if __name__ == "__main__":
    for count in (10, 30, 100):
        rates = ", ".join(f"{name} {rate:.1%}" for name, rate in error_rates(count, 5000, 500)._asdict().items())
        close, answers = against_the_grid(count, 200)
        print(
            f"{count} conversations: {rates}; the search is within 3% in {close:.1%}, with {answers:.1%} of the answers"
        )
