"""How often the gate, the recommendation and the search are wrong, on runs whose true loss is known."""

from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from typing import NamedTuple

import numpy as np

from prunebench.deciding import choice
from prunebench.deciding.comparison import against_full
from prunebench.deciding.goal import Goal
from prunebench.deciding.recommendation import Recommendation, recommend
from prunebench.deciding.rule import Verdict
from prunebench.deciding.scores import FULL, Counts, ScoredConversation, ScoredProbe, Scores, Values
from prunebench.store import Cell, Manifest
from runners.engine.search import search

CHURN = 0.03  # the share of right answers that any pruning loses, and wins back elsewhere
GOAL = Goal(objective="tokens")


class Rates(NamedTuple):
    passes_at_the_limit: float
    fails_with_no_loss: float
    recommends_at_the_limit: float
    passes_with_no_loss: float
    passes_at_the_limit_with_nine_tenths_untouched: float


class Savings(NamedTuple):
    saved_by_the_search: float  # on average, with 0 where it recommends nothing
    saved_by_the_whole_grid: float
    share_of_the_answers: float


def simulated_run(
    draw: np.random.Generator, conversations: int, losses: Sequence[float], untouched: float = 0
) -> Scores:
    """A conversation has 10 to 30 probes, which share its difficulty and how much each cell hurts it.

    Each cell is cheaper than the one before. An answer is lost where its evidence is, and some change by chance.
    No cell prunes the `untouched` share of the conversations.
    """
    owner = np.repeat(np.arange(conversations), draw.integers(10, 31, conversations))
    full = draw.random(len(owner)) < draw.beta(7, 3, conversations)[owner]
    answers, evidence = [full], [np.ones(len(owner), dtype=bool)]
    pruned = owner >= untouched * conversations
    for loss in losses:
        hurt = draw.beta(1, 1 / (loss + CHURN) - 1, conversations)[owner]
        chance = draw.random(len(owner))
        answers.append(np.where(pruned, np.where(full, chance >= hurt, chance < CHURN * 7 / 3), full))
        evidence.append(~pruned | (chance >= hurt * loss / (loss + CHURN)))
    tokens = np.linspace(1, 0.1, len(answers))[:, None] * np.ones(len(owner))
    tables = {"correctness": answers, "evidence_recall": evidence, "tokens": tokens}
    ran = np.ones(tokens.shape, dtype=bool)
    counts = Counts.zeros(len(answers), conversations)
    counts.cases += np.bincount(owner)
    counts.changed[1:] += np.bincount(owner, pruned)
    ids = [str(number) for number in range(conversations)]
    return Scores(
        Manifest(status="finished", choosing=choice.choosing({id: id for id in ids}, seed=0)),
        [Cell("full", control=True), *(Cell("pruner", {"setting": n}) for n in range(len(losses)))],
        [ScoredConversation(id) for id in ids],
        [ScoredProbe(index) for index in owner.tolist()],
        {name: Values(np.array(rows, dtype=float), np.arange(len(owner)), owner, ran) for name, rows in tables.items()},
        counts,
        np.array([np.zeros_like(pruned), *[pruned] * len(losses)]),
    )


class SimulatedTrials:
    """Shows the real search only those scores of a whole run that it asks for."""

    can_answer = True

    def __init__(self, whole: Scores) -> None:
        self._whole, self.cells = whole, whole.cells
        self._choosing = np.array([int(id) for id in whole.manifest.choosing])
        self.count = len(self._choosing)
        self.tried = np.zeros((len(whole.cells), len(whole.conversations)), dtype=bool)
        self.answered = self.tried.copy()

    def prune(self, rows: Collection[int], conversations: Sequence[int]) -> None:
        self.tried[np.ix_(np.array([FULL, *rows]), self._choosing[list(conversations)])] = True

    def answer(self, rows: Collection[int], conversations: Sequence[int], sample: bool = False) -> None:
        self.answered[np.ix_(np.array([FULL, *rows]), self._choosing[list(conversations)])] = True

    def add_neighbours(self, row: int) -> list[int]:
        return []

    def scores(self) -> Scores:
        metrics = {}
        for name, values in self._whole.metrics.items():
            ran = self.answered if name == "correctness" else self.tried
            metrics[name] = values._replace(ran=ran[:, values.conversations])
        counts = Counts(*(getattr(self._whole.counts, each.name) * self.tried for each in fields(Counts)))
        return replace(self._whole, metrics=metrics, counts=counts)

    def recommendation(self) -> Recommendation:
        confirming = np.setdiff1d(np.arange(self.tried.shape[1]), self._choosing)
        rows = search(self, GOAL, len(confirming))
        for table in (self.tried, self.answered):
            table[np.ix_(np.array([FULL, *rows]), confirming)] = True
        return recommend(self.scores(), GOAL)


def verdict(draw: np.random.Generator, conversations: int, loss: float, untouched: float = 0) -> Verdict:
    """On one metric, since a second would only make a PASS rarer."""
    run = simulated_run(draw, conversations, [loss], untouched)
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
        [verdict(draw, 10 * conversations, 0.05, untouched=0.9) for _ in range(runs)].count(Verdict.PASS) / runs,
    )


def savings_found(conversations: int, sweeps: int) -> Savings:
    """The 30 cells lose nothing down to a size drawn at random, and then 3% more with each step."""
    draw = np.random.default_rng(conversations)
    searched, whole_grid, answers = [], [], []
    for _ in range(sweeps):
        losses = np.clip((np.arange(30) - draw.integers(5, 25)) * 0.03, 0, 0.6)
        whole = simulated_run(draw, conversations, losses.tolist())
        trials = SimulatedTrials(whole)
        searched.append(_saving(whole, trials.recommendation()))
        whole_grid.append(_saving(whole, recommend(whole, GOAL)))
        answers.append(trials.answered.mean())
    return Savings(float(np.mean(searched)), float(np.mean(whole_grid)), float(np.mean(answers)))


def _saving(whole: Scores, advice: Recommendation) -> float:
    return 0 if advice.row is None else 1 - choice.price(whole, advice.row, GOAL)


if __name__ == "__main__":
    for count in (10, 30, 100):
        figures = error_rates(count, 5000, 500)._asdict() | savings_found(count, 200)._asdict()
        print(f"{count} conversations: " + ", ".join(f"{name} {share:.1%}" for name, share in figures.items()))
