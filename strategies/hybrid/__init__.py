"""Lexical and embedding retrieval together, with credit to neighbours, recent turns, exact values and corrections."""

import numpy as np
from pydantic import Field

from prunebench.history import History
from prunebench.models.toolkit import Model, Models
from strategies.hybrid import signals
from strategies.hybrid.coverage import covering_order
from strategies.hybrid.follow_ups import stands_alone, with_its_subject
from strategies.parts import constraints
from strategies.parts.base import Request, Strategy
from strategies.parts.remarks import remarks_on
from strategies.parts.selection import Ranking, best_first, recent_turns
from strategies.parts.traffic import Axes, Traffic

# Log-odds that a message is evidence. `python -m benchmarks.fit_hybrid` fits them.
WEIGHTS = {
    "lexical": 0.19,
    "semantic": 0.42,
    "like_words": 0.22,
    "covered": 0.43,
    "covered_next": 0.22,
    "covered_after_next": 0.02,
    "answers_match": 0.54,
    "before_match": 0.09,
    "two_after_match": 0.11,
    "two_before_match": -0.02,
    "topic": 0.13,
    "speaker_named": 2.46,
    "date_named": 0.62,
    "dates_an_event": 0.77,
    "dates": 0.41,
    "tells": 0.12,
    "names": 0.42,
    "asks": -0.52,
    "new_words": 0.44,
    "length": -0.31,
}
CONTENDERS = 3  # how many of the best messages a later correction can overtake
SAME_FACT_COSINE = 0.45
RECENT_SHARE = 0.25  # of the room
FOLLOW_UP_TURNS, FOLLOW_UP_SHARE = 4, 0.5  # "the second one" may point a few turns back


class Hybrid(Strategy):
    name = "hybrid"
    does = "keeps the messages that best match the question, by their words and their meaning"

    max_tokens: int = Field(4000, ge=1)
    keep_recent: int = Field(1, ge=0)  # finished turns that come before any retrieved message
    recency_weight: float = Field(3.0, ge=0)
    half_life: float = Field(2, gt=0)  # turns
    value_weight: float = Field(0.05, ge=0)
    rerank: int = Field(0, ge=0)  # how many of the best messages the cross-encoder scores again

    @classmethod
    def default_grid(cls, traffic: Traffic) -> list[Axes]:
        return [{"max_tokens": traffic.budgets(0.25, 0.5) if traffic.limit else traffic.budgets(0.05, 0.12, 0.25)}]

    @classmethod
    def misfit(cls, traffic: Traffic) -> str | None:
        return traffic.against_retrieval

    def why_dropped(self, score: float | None) -> str:
        return f"messages that match the question better filled the {self.max_tokens:,} tokens"

    def uses(self, models: Models) -> list[Model]:
        return [models.embedder, models.reranker] if self.rerank else [models.embedder]

    def rank(self, request: Request) -> Ranking:
        history, tokenizer = request.history, request.models.tokenizer
        standing = constraints.within(constraints.detected(history), tokenizer.of_messages(history), self.max_tokens)
        if request.tokens <= self.max_tokens:
            return Ranking(np.arange(len(history)), also_protected=standing)
        remarks = remarks_on(request, standing, self.max_tokens, signals.TOOL_CHARACTERS)
        with_remarks = standing.copy()
        with_remarks[remarks] = True
        starts, scores = history.unit_starts, self.scores(with_its_subject(request))
        sizes = np.add.reduceat(tokenizer.of_messages(history), starts)
        taken = np.logical_or.reduceat(history.current | history.has("protected") | with_remarks, starts)
        odds = np.exp(scores - scores.max()) * ~taken[history.unit_of]
        need = np.add.reduceat(odds / max(odds.sum(), 1e-30), starts)
        room = self.max_tokens - tokenizer.of_envelope(history) - int(sizes[taken].sum())
        # The latest turns give a follow-up its meaning, but one long tool result must not crowd out all else.
        turns, share = self._recent_turns_and_share(request.query)
        recent = np.flatnonzero(recent_turns(history, turns)[starts] & ~taken)[::-1]
        recent = recent[np.cumsum(sizes[recent]) <= room * share]
        taken[recent] = True
        chosen = covering_order(history, need, sizes, taken, room - int(sizes[recent].sum()), self.value_weight)
        return Ranking(
            # What is left comes last, for any room that the selection step finds.
            np.concatenate([remarks, starts[recent], starts[chosen], best_first(scores)]),
            scores,
            also_protected=standing,
            max_tokens=self.max_tokens,
            layout=~_stable_prefix(history, with_remarks),
        )

    def _recent_turns_and_share(self, query: str) -> tuple[int, float]:
        if stands_alone(query):
            return self.keep_recent, RECENT_SHARE
        return max(self.keep_recent, FOLLOW_UP_TURNS), FOLLOW_UP_SHARE

    def scores(self, request: Request) -> np.ndarray:
        history, found = request.history, request.derived(signals.retrieval_signals)
        scores = np.sum([WEIGHTS[name] * values for name, values in found.items()], axis=0)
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
        return np.asarray(scores)


def _corrections_of(request: Request, index: int) -> np.ndarray:
    """The last two later messages that speak of the same thing and say that it changed."""
    later = np.flatnonzero((signals.cue(request.history, "corrects") > 0) & ~request.history.current)
    later = later[later > index]
    vectors = request.models.embedder.of_messages(request.history, signals.TOOL_CHARACTERS)
    first_windows = vectors.rows[vectors.bounds[np.append(later, index)]]
    closeness = np.vecdot(first_windows[:-1], first_windows[-1])
    return later[best_first(closeness, closeness >= SAME_FACT_COSINE)[:2]]


def _stable_prefix(history: History, standing: np.ndarray) -> np.ndarray:
    """What every request sends goes first, where the provider's prompt cache can hold it."""
    starts = history.unit_starts
    pinned = np.logical_or.reduceat(standing | history.has("protected"), starts)
    movable = history.has("system")[starts] | history.has("user")[starts]
    return (pinned & movable)[history.unit_of] & ~recent_turns(history, 0)
