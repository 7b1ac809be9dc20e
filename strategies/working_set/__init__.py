"""A pruner for the prompt cache. Between its edits it only appends, and it edits when that pays."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field

from prunebench.history import History
from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned
from prunebench.models.toolkit import Model, Models
from strategies.chain import compose
from strategies.hybrid import Hybrid
from strategies.parts import constraints
from strategies.parts.base import Request, Strategy
from strategies.parts.selection import Ranking, best_first, recent_turns, select
from strategies.stepped_fifo import last_cut
from strategies.working_set.clearing import CACHE_SECONDS, Terms, clear
from strategies.working_set.thinning import thinned

DIAL = (0, 0.5, 1)  # and each setting at these:
STEPS, STEPS_IF_REVISITED, STEPS_IF_WRITTEN = (20, 8, 1), (40, 10, 3), (400, 150, 12)
VALUES_NOTED = (200, 120, 60)
CHAT_KEPT_SHARE = (0.6, 0.45, 0.1)
LONG_CHAT_TOKENS = 30_000
# A chat that goes on over days pays for its whole history after each pause, so thinning it pays sooner.
LAPSES, LONG_WITH_LAPSES = 3, 12_000
RETRIEVED_SHARE, LEAST_RETRIEVED = 0.04, 500  # of what has left the prefix, and in tokens
CUT_TO = 0.7  # of max_tokens, where clearing is not enough


class WorkingSet(Strategy):
    name = "working_set"
    does = "clears old tool results and thins old chat, when the prompt cache makes that pay"

    aggressiveness: float = Field(0.5, ge=0, le=1)
    max_tokens: int | None = Field(None, ge=1)

    @property
    def edits_rarely(self) -> bool:
        return True

    def uses(self, models: Models) -> list[Model]:
        return [models.embedder]  # for long chats alone

    def prune(self, request: Request) -> Pruned:
        tokenizer = request.models.tokenizer
        steps, if_revisited, if_written, values = map(
            self._dialled, (STEPS, STEPS_IF_REVISITED, STEPS_IF_WRITTEN, VALUES_NOTED)
        )
        cleared = clear(request, Terms(steps, if_revisited, if_written, round(values), self.max_tokens))
        is_long_chat = request.once("is a long chat", lambda: _is_long_chat(request))
        if not is_long_chat and (not self.max_tokens or cleared.tokens(tokenizer) <= self.max_tokens):
            return cleared
        return compose(cleared, select(cleared.output, self._rank(request, cleared, is_long_chat), tokenizer))

    def _dialled(self, settings: tuple[float, ...]) -> float:
        return float(np.interp(self.aggressiveness, DIAL, settings))

    def _rank(self, request: Request, cleared: Pruned, is_long_chat: bool) -> Ranking:
        """Over the cleared history: the stable prefix, then what is retrieved for this query, then the current turn."""
        history, tokenizer, sources = request.history, request.models.tokenizer, cleared.sources
        sizes = np.zeros(len(history), dtype=np.int64)
        sizes[sources] = tokenizer.of_messages(cleared.output)
        standing, task = constraints.detected(history), np.arange(len(history)) == history.has("user").argmax()
        pinned, chat = standing | task | history.has("protected"), _plain(history) & is_long_chat
        gone = thinned(request, chat, self._dialled(CHAT_KEPT_SHARE)) & ~pinned if chat.any() else chat.copy()
        room = max(LEAST_RETRIEVED, RETRIEVED_SHARE * (sizes @ gone)) * gone.any()
        if self.max_tokens:
            budget = self.max_tokens - tokenizer.of_envelope(history)
            room = min(room or budget, budget / 4) * chat.any()
            tail = budget / 4 * chat.any()
            start = last_cut(sizes * ~gone, pinned, budget - tail, (budget - tail) * CUT_TO)
            gone |= (history.unit_of < history.unit_of[start]) & ~pinned
        found = self._retrieved(request, gone & chat, room) if room else np.zeros(0, dtype=np.int64)
        is_found = np.isin(sources, found)
        wanted = [np.flatnonzero(task[sources]), np.flatnonzero(is_found), np.flatnonzero(~gone[sources])[::-1]]
        layout = np.where(recent_turns(history, 0)[sources], 2, is_found)
        return Ranking(
            np.concatenate(wanted), also_protected=standing[sources], max_tokens=self.max_tokens, layout=layout
        )

    def _retrieved(self, request: Request, among: np.ndarray, room: float) -> np.ndarray:
        """Scored as at the start of the turn, so that a tool loop within it only appends."""
        history, asked = request.history, int(request.history.turn_starts[-1]) + 1
        at_start = (
            request
            if asked == len(history)
            else replace(request, history=history.memo("turn start", lambda: history.at(asked)))
        )
        scores = at_start.once("hybrid's scores", lambda: Hybrid().scores(at_start))
        order = best_first(scores, among[:asked] & ~recent_turns(history, 0)[:asked])
        sizes = request.models.tokenizer.of_messages(history)
        order = order[sizes[order] <= room]
        return np.asarray(order[np.cumsum(sizes[order]) <= room])


def _plain(history: History) -> np.ndarray:
    """The messages that are a unit by themselves."""
    return np.asarray(np.diff(history.unit_starts, append=len(history))[history.unit_of] == 1)


def _is_long_chat(request: Request) -> bool:
    history, plain = request.history, _plain(request.history)
    finished = request.models.tokenizer.of_messages(history) * ~recent_turns(history, 0) * ~history.has("protected")
    lapses = np.count_nonzero(np.diff(history.column("times", _times)) > CACHE_SECONDS)
    long = LONG_WITH_LAPSES if lapses >= LAPSES else LONG_CHAT_TOKENS
    return bool(finished @ plain > max(long, finished @ ~plain))


def _times(messages: Sequence[Message]) -> np.ndarray:
    return np.array([message.time for message in messages], dtype=float)
