"""How often the gate and the search are wrong, on runs whose true loss is known: python -m benchmarks.simulation"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from joblib import Parallel, delayed

from prunebench.deciding.advice import Advice, advise
from prunebench.deciding.goal import Goal
from prunebench.deciding.scores import CASE, Counts, ScoredConversation, ScoredProbe, Scores, Values
from prunebench.deciding.standings import Standing, records_of
from prunebench.store import Cell, Manifest
from runners.engine import search

CHURN = 0.03  # the share of right answers that any pruning loses, and wins back elsewhere
GOAL = Goal(objective="tokens")
SETTINGS = 30
SIZES = (10, 30, 100)  # conversations
Search = Literal["with a model", "with no model", "with a model, on a sample"]
SEARCHES: tuple[Search, ...] = ("with a model", "with no model", "with a model, on a sample")


def simulated_run(
    draw: np.random.Generator,
    conversations: int,
    losses: Sequence[float],
    untouched: float = 0,
    strategies: int = 1,
    summarises: bool = False,
) -> Scores:
    """A conversation has 10 to 30 probes, which share its difficulty and how much each cell hurts it.

    Each cell is cheaper than the one before. An answer is lost where its evidence is, and some change by chance.
    No cell prunes the `untouched` share of the conversations. A summary keeps all of a conversation, or none of it.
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
        if summarises:
            answers[-1], evidence[-1] = full & (draw.random(conversations) >= loss)[owner], evidence[0]
    tokens = np.linspace(1, 0.1, len(answers))[:, None] * np.ones(len(owner))
    tables = {"correctness": answers, "evidence_recall": evidence, "tokens": tokens}
    cases, counts = np.zeros(tokens.shape, CASE), Counts.zeros(len(answers), conversations)
    cases["ran"], cases["pruned"][1:] = True, pruned
    counts.summarised[1:] = summarises
    return Scores(
        Manifest(status="finished"),
        [Cell("full", control=True), *(Cell(f"pruner_{n % strategies}", {"setting": n}) for n in range(len(losses)))],
        [ScoredConversation(str(number)) for number in range(conversations)],
        [ScoredProbe(index) for index in owner.tolist()],
        {
            name: Values(np.array(rows, dtype=float), np.arange(len(owner)), owner, cases["ran"].copy())
            for name, rows in tables.items()
        },
        counts,
        cases,
    )


def searched(whole: Scores, kind: Search) -> Advice:
    """The real search, which is shown only those scores of a whole run that it would have paid for."""
    if kind == "with no model":
        return advise(whole, GOAL)
    is_sampled = kind == "with a model, on a sample"
    ids = {conversation.id: conversation.id for conversation in whole.conversations}
    sample = search.sample_of(ids, work=search.AFFORDED * (3 if is_sampled else 1), seed=0)
    screened = np.isin(list(ids), sample or list(ids))[whole.conversation_of] & whole.cases["ran"]
    finalists = search.finalists(_only(whole, screened, answered=screened & False), GOAL, asks_a_model=True)
    in_full = np.array([[cell.label in finalists] for cell in whole.cells]) & whole.cases["ran"]
    return advise(_only(whole, screened | in_full, answered=in_full), GOAL)


def _only(whole: Scores, tried: np.ndarray, answered: np.ndarray) -> Scores:
    metrics = {}
    for name, values in whole.metrics.items():
        ran = answered if name == "correctness" else tried
        metrics[name] = values._replace(values=np.where(ran, values.values, np.nan), ran=ran)
    cases = np.where(tried, whole.cases, np.zeros((), CASE))
    return replace(whole, metrics={name: each for name, each in metrics.items() if each.ran.any()}, cases=cases)


def share_with(standing: Standing, runs: int, conversations: int, loss: float, **more: float) -> float:
    """Of gates on one metric, since a second would only make a PASS rarer."""
    draw, found = np.random.default_rng(conversations), []
    for _ in range(runs):
        run = simulated_run(draw, conversations, [loss], **more)  # type: ignore[arg-type]
        del run.metrics["evidence_recall"]
        found.append(records_of(run, GOAL)[1].standing is standing)
    return float(np.mean(found))


def share_advised(runs: int, conversations: int, kind: Search, strategies: int, summarises: bool = False) -> float:
    """Of searches over settings that all lose 5%."""
    draw, losses = np.random.default_rng(conversations), [0.05] * SETTINGS
    wholes = (simulated_run(draw, conversations, losses, 0, strategies, summarises) for _ in range(runs))
    return float(np.mean([bool(searched(whole, kind).chosen) for whole in wholes]))


def saving_found(runs: int, conversations: int, kind: Search, strategies: int) -> float:
    """On average, with 0 where nothing is advised. The cells lose nothing down to a size drawn at random, and then
    3% more with each step."""
    draw, savings = np.random.default_rng(conversations), []
    for _ in range(runs):
        losses = np.clip((np.arange(SETTINGS) - draw.integers(5, 25)) * 0.03, 0, 0.6)
        chosen = searched(simulated_run(draw, conversations, losses.tolist(), 0, strategies), kind).chosen
        savings.append(1 - chosen.price_ratio if chosen else 0)
    return float(np.mean(savings))


def figures(count: int, gates: int = 5000, searches: int = 500) -> dict[str, float]:
    found = {
        "PASS at a true loss of 5%": share_with(Standing.SAFE, gates, count, 0.05),
        "the same, with nine tenths never pruned": share_with(Standing.SAFE, gates, 10 * count, 0.05, untouched=0.9),
        "the same, for a summary": share_with(Standing.SAFE, gates, count, 0.05, summarises=True),
        "FAIL with no true loss": share_with(Standing.WORSE, gates, count, 0),
        "PASS with no true loss": share_with(Standing.SAFE, gates, count, 0),
    }
    for kind in SEARCHES:
        for strategies in (1, 5):
            name = f"{kind}, over {strategies} strategies"
            found[f"advised at 5%, {name}"] = share_advised(searches, count, kind, strategies)
            found[f"saving found, {name}"] = saving_found(searches, count, kind, strategies)
        found[f"advised at 5% for summaries, {kind}"] = share_advised(searches, count, kind, 1, summarises=True)
    return found


if __name__ == "__main__":
    columns = Parallel(2)(delayed(figures)(count) for count in SIZES)
    print(f"| conversations | {' | '.join(map(str, SIZES))} |")
    for title in columns[0]:
        print(f"| {title} | {' | '.join(f'{column[title]:.1%}' for column in columns)} |")
