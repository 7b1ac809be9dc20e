"""When to clear the tool results that an agent no longer uses. Every call stays whole.

An edit makes the provider write all that follows it again. As in the ski-rental problem, it is made once the reading
of what it would clear has cost nearly as much as that rewrite.
"""

import zlib
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned, Reason, whole
from strategies.parts.base import Request
from strategies.parts.masking import ToolNames
from strategies.working_set import notes
from strategies.working_set.results import Result, results_in
from strategies.working_set.use import Patience, Use

NOTE_TOKENS = 40  # without what it quotes
LEAST_SAVED = 3000  # tokens
SHORT_RUN = 15_000  # tokens. A run that has not grown past this is likely to end before an edit has paid
HORIZON = 30  # the requests over which an edit must repay itself
WAIT = 0.85  # of a rewrite's price is wasted first. Most runs go on for longer than the worst case assumes
AFTER_THE_USER = 0.5  # of a rewrite's price, since the cache has often lapsed while the user was away
WHEN_IT_OVERFLOWS = Patience(steps=1, steps_for_a_file=2, gaps=0)
STATES_KEPT = 4


@dataclass(frozen=True)
class Terms:
    patience: Patience
    quoted_share: float  # of a result, in its note
    keep_tools: ToolNames
    max_tokens: int | None


@dataclass(frozen=True)
class _State:
    """At one request. It rests on that request's messages alone, so a new process comes to the same."""

    fingerprints: np.ndarray = field(default_factory=lambda: np.zeros(0))  # of those messages
    use: Use = field(default_factory=Use)
    notes: dict[Result, str] = field(default_factory=dict)  # for each cleared result
    rewritten: dict[int, Message] = field(default_factory=dict)  # the messages that carry them, by index
    saved: dict[int, int] = field(default_factory=dict)  # and the tokens that each of those has lost
    settled: int = 0  # the index before which the provider is asked to keep the prompt cached
    wasted: float = 0.0  # on reading what could have been cleared, since the last edit

    @property
    def position(self) -> int:
        return len(self.fingerprints)

    def is_a_start_of(self, fingerprints: np.ndarray) -> bool:
        return np.array_equal(self.fingerprints, fingerprints[: self.position])


class _Choice(NamedTuple):
    """Prices are in tokens at the plain input price."""

    due: list[Result]
    price: float
    saved_a_request: float

    @property
    def gain(self) -> float:
        return HORIZON * self.saved_a_request - self.price


def clear(request: Request, terms: Terms) -> Pruned:
    pruned = whole(request.history)
    if not request.history.has("tool").any():
        return pruned
    state = _Clearing(request, terms).state()
    if not state.rewritten:
        return pruned
    pruned.stable = state.settled
    return pruned.replacing(np.array(list(state.rewritten)), list(state.rewritten.values()), Reason.MASKED)


class _Clearing:
    def __init__(self, request: Request, terms: Terms) -> None:
        self._request, self._history, self._terms = request, request.history, terms
        self._cache, self._tokenizer = request.prompt_cache, request.models.tokenizer
        self._sizes = self._tokenizer.of_messages(request.history)

    def state(self) -> _State:
        """It goes on from the latest request that it remembers, and decides each one after that in turn."""
        history = self._history
        fingerprints = history.column(_fingerprints) + history.has("protected") / 2
        positions = [*history.reply_starts, len(history)]
        known = history.lasting.line.of(_latest_states, self._terms, self._request.terms)
        usable = [s for s in list(known) if s.position in positions and s.is_a_start_of(fingerprints)]
        state = max(usable, key=lambda each: each.position, default=_State())
        for position in positions[np.searchsorted(positions, state.position, side="right") :]:
            new = range(state.position, position)
            results = results_in(history, new, self._sizes, state.use.step + 1)
            use = state.use.after(history.messages[new.start : new.stop], results, self._terms.keep_tools)
            state = self._decided(replace(state, fingerprints=fingerprints[:position], use=use), new)
            known.append(state)
        return state

    def _decided(self, state: _State, new: range) -> _State:
        if pointed_to := state.use.pinned & state.notes.keys():
            return self._with_notes(state, {result: state.notes[result] for result in state.notes.keys() - pointed_to})
        held = [result for result in state.use.results if result not in state.notes]
        budget = (self._terms.max_tokens or np.inf) - self._tokenizer.of_envelope(self._history)
        if self._tokens(state, 0, new.stop) > budget:
            idle = state.use.idle(held, WHEN_IT_OVERFLOWS)
            return self._cleared(state, idle) if idle and self._saving(idle) > budget / 10 else state
        idle = state.use.idle(held, self._terms.patience)
        return self._cleared_if_it_pays(state, idle, new)

    def _cleared_if_it_pays(self, state: _State, idle: list[Result], new: range) -> _State:
        if self._saving(idle) < LEAST_SAVED or self._sizes[: new.stop].sum() < SHORT_RUN:
            return state
        if self._has_lapsed(new):
            return self._cleared(state, idle)
        # The cache has an entry where the last edit settled, so the next starts either there or at the beginning.
        best = max((self._choice(state, idle, start, new) for start in (state.settled, 0)), key=lambda c: c.gain)
        wasted = state.wasted + best.saved_a_request
        if self._saving(best.due) >= LEAST_SAVED and best.gain >= 0 and wasted >= WAIT * best.price:
            return self._cleared(state, best.due)
        return replace(state, wasted=wasted)

    def _tokens(self, state: _State, start: int, end: int) -> float:
        saved = sum(tokens for index, tokens in state.saved.items() if start <= index < end)
        return float(self._sizes[start:end].sum()) - saved

    def _saving(self, results: Sequence[Result]) -> float:
        """In tokens. A note uses about half of the room that it has to quote."""
        return sum(result.tokens * (1 - self._terms.quoted_share / 2) - NOTE_TOKENS for result in results)

    def _choice(self, state: _State, idle: list[Result], start: int, new: range) -> _Choice:
        """The new messages are written in any case."""
        due = [result for result in idle if result.index >= start]
        saving = self._saving(due)
        price = (self._cache.write - self._cache.read) * (self._tokens(state, start, new.start) - saving)
        if self._history.has("user")[new.stop - 1]:
            price *= AFTER_THE_USER
        return _Choice(due, price, self._cache.read * saving)

    def _has_lapsed(self, new: range) -> bool:
        """Where the messages have times, a long pause shows that all is written again in any case."""
        times = [m.time for m in self._history.messages[max(0, new.start - 1) : new.stop] if m.time is not None]
        return bool(times) and max(times) - min(times) > (self._cache.seconds or np.inf)

    def _cleared(self, state: _State, due: list[Result]) -> _State:
        written = {result: notes.note(result, self._terms.quoted_share) for result in due}
        state = self._with_notes(state, state.notes | written)
        left = (result for result in state.use.results if result not in state.notes and result not in state.use.pinned)
        next_to_go = (result.index for result in left if result.index > due[0].index)
        return replace(state, settled=next(next_to_go, due[-1].index + 1), wasted=0.0)

    def _with_notes(self, state: _State, wanted: dict[Result, str]) -> _State:
        rewritten, saved = dict(state.rewritten), dict(state.saved)
        for index in sorted({result.index for result in wanted.keys() ^ state.notes.keys()}):
            message = self._history.messages[index]
            if by_place := {result.place: note for result, note in wanted.items() if result.index == index}:
                texts = map(by_place.get, range(len(message.results)))
                rewritten[index] = self._history.format.replace_results(message, texts)
                saved[index] = int(self._sizes[index]) - self._tokenizer.of_message(rewritten[index])
            else:
                del rewritten[index], saved[index]
        return replace(state, notes=wanted, rewritten=rewritten, saved=saved)


def _latest_states() -> deque[_State]:
    return deque(maxlen=STATES_KEPT)


def _fingerprints(messages: Sequence[Message]) -> np.ndarray:
    return np.array([zlib.crc32(message.content.encode(errors="replace")) for message in messages], dtype=float)
