"""Lexical and embedding retrieval together, with credit to neighbours, recent turns, exact values and corrections."""

import numpy as np
from pydantic import Field

from prunebench.history import History
from prunebench.models.toolkit import Model, Models
from strategies import constraints, signals
from strategies.base import Request, Strategy
from strategies.selection import Ranking, best_first, recent_turns

# Log-odds that a message is evidence. `python -m benchmarks.fit_hybrid` fits them.
WEIGHTS = {
    "bias": -13.64,
    "lexical": 1.14,
    "semantic": 0.71,
    "like_the_best": -0.17,
    "after_match": 0.33,
    "answers_match": 0.31,
    "before_match": 0.15,
    "two_after_match": 0.25,
    "two_before_match": -0.14,
    "topic": 1.48,
    "speaker_named": 2.34,
    "date_named": 0.59,
    "dates_an_event": 0.99,
    "has_date": 0.59,
    "tells": 0.26,
    "asks": -0.42,
    "new_words": 0.53,
    "length": 0.36,
}
CONTENDERS = 3  # how many of the best messages a later correction can overtake
SAME_FACT_COSINE = 0.45


class Hybrid(Strategy):
    name = "hybrid"

    max_tokens: int = Field(4000, ge=1)
    keep_recent: int = Field(1, ge=0)  # finished turns that come before any retrieved message
    recency_weight: float = Field(3.0, ge=0)
    half_life: float = Field(2, gt=0)  # turns
    value_weight: float = Field(2.0, ge=0)
    rerank: int = Field(0, ge=0)  # how many of the best messages the cross-encoder scores again

    def uses(self, models: Models) -> list[Model]:
        return [models.embedder, models.reranker] if self.rerank else [models.embedder]

    def rank(self, request: Request) -> Ranking:
        history = request.history
        standing = constraints.detected(history)
        if request.tokens <= self.max_tokens:
            return Ranking(np.arange(len(history)), also_protected=standing)
        scores = self._scores(request)
        sizes = np.add.reduceat(request.models.tokenizer.of_messages(history), history.unit_starts)[history.unit_of]
        # The odds of being needed, for each token that the message costs.
        order = best_first(-np.logaddexp(0, -scores) - np.log(sizes))
        # The latest turns give a follow-up its meaning, but one long tool result must not crowd out all else.
        recent = np.flatnonzero(recent_turns(history, self.keep_recent) & ~history.current)[::-1]
        recent = recent[np.cumsum(request.models.tokenizer.of_messages(history)[recent]) <= self.max_tokens / 4]
        return Ranking(
            np.concatenate([recent, order]),
            scores,
            also_protected=standing,
            max_tokens=self.max_tokens,
            layout=~_stable_prefix(history, standing),
        )

    def _scores(self, request: Request) -> np.ndarray:
        history, found = request.history, signals.retrieval_signals(request)
        scores = WEIGHTS["bias"] + np.sum([WEIGHTS[name] * values for name, values in found.items()], axis=0)
        candidates = ~history.current & ~history.has("protected")
        if self.rerank:
            shortlist = best_first(scores, candidates)[: self.rerank]
            logits = request.models.reranker.scores(
                [(request.query, history.messages[i].attributed) for i in shortlist]
            )
            scores[shortlist] += 0.25 * (logits - logits.min(initial=np.inf))
        for index in best_first(scores, candidates)[:CONTENDERS]:
            later = _corrections_of(request, index)
            scores[later] = np.maximum(scores[later], scores[index] + 1)
        age = history.turn_of[-1] - history.turn_of
        scores += self.recency_weight * np.exp2(-age / self.half_life)
        if history.has("tool").any():  # an agent's next call takes ids that no query spells out
            scores += self.value_weight * np.log1p(np.minimum(signals.exact_values(history), 10))
        return np.asarray(scores)


def _corrections_of(request: Request, index: int) -> np.ndarray:
    """The last two later messages that speak of the same thing and say that it changed."""
    later = np.flatnonzero(signals.cue(request.history, "corrects") & ~request.history.current)
    later, vectors = later[later > index], signals.message_vectors(request)
    closeness = np.einsum("ij,j->i", vectors[later], vectors[index])
    return later[best_first(closeness, closeness >= SAME_FACT_COSINE)[:2]]


def _stable_prefix(history: History, standing: np.ndarray) -> np.ndarray:
    """What every request sends goes first, where the provider's prompt cache can hold it."""
    starts = history.unit_starts
    pinned = np.logical_or.reduceat(standing | history.has("protected"), starts)
    movable = history.has("system")[starts] | history.has("user")[starts]
    return (pinned & movable)[history.unit_of] & ~recent_turns(history, 0)
