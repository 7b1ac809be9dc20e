"""When to clear an agent's old tool rounds, and which. A round is a step's calls with their results.

An edit makes the provider write all that follows it again. As in the ski-rental problem, it is made once the reading
of what it would clear has cost as much as that rewrite.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from prunebench.history import History
from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned, Reason, whole
from strategies.parts.base import Request
from strategies.working_set import notes
from strategies.working_set.rounds import Rounds

READ, REWRITE = 0.1, 1.15  # a cached token's price, and what writing it again costs beyond that
CACHE_SECONDS = 300
NOTE_TOKENS = 20
HORIZON = 30  # the requests over which an edit must repay itself
LEAST_CLEARED, SHORT_HISTORY = 6000, 20_000  # tokens
USUAL_TOKENS, LEAST_STEPS = 3500, 2  # a result twice as large stays half as long, but a file for at least these steps


@dataclass(frozen=True)
class Terms:
    """For how many steps a round stays, once it and its files are no longer touched."""

    steps: float
    steps_if_revisited: float  # a file that is being worked on, whose lines an edit must quote
    steps_if_written: float  # the agent trusts its memory of what it wrote, and does not read it again
    values_noted: int
    max_tokens: int | None


@dataclass(frozen=True)
class Walk:
    """Where the requests so far have led. Each decision rests on earlier messages alone, so it never changes."""

    said: np.ndarray = field(default_factory=lambda: np.zeros(0))  # a fingerprint of each message
    wasted: float = 0.0  # on reading what could have been cleared, since the last edit
    sizes: dict[int, int] = field(default_factory=dict)  # of each cleared round now
    forms: dict[int, Message] = field(default_factory=dict)  # of the messages that carry a note
    folded: tuple[int, ...] = ()  # the messages that are gone
    noted: frozenset[str] = frozenset()
    settled: int = 0  # the message before which the next edit is unlikely to start


def clear(request: Request, terms: Terms) -> Pruned:
    history = request.history
    if not history.has("calls").any():
        return whole(history)
    rounds = request.once("rounds", lambda: Rounds.of(request))
    walks = history.share(("line", terms, request.terms, request.models.tokenizer.name), list[Walk])
    replies = (np.flatnonzero(history.has("assistant")[1:] & ~history.has("assistant")[:-1]) + 1).tolist()
    requests = [*replies, len(history)]
    walk = next(
        (w for w in reversed(walks) if len(w.said) in requests and np.array_equal(w.said, rounds.said[: len(w.said)])),
        Walk(),
    )
    for position in requests[np.searchsorted(requests, len(walk.said), side="right") :]:
        walks[:] = walk, _decide(walk, request, rounds.before(position), terms)
        walk = walks[1]
    return _output(history, walk)


def _output(history: History, walk: Walk) -> Pruned:
    pruned = whole(history)
    if walk.forms:
        pruned.reasons[list(walk.folded)] = Reason.MASKED
        pruned.order = np.flatnonzero(pruned.kept)
        pruned.stable = int(pruned.order.searchsorted(walk.settled))
        return pruned.replacing(np.array(list(walk.forms)), list(walk.forms.values()), Reason.MASKED)
    return pruned


def _decide(walk: Walk, request: Request, rounds: Rounds, terms: Terms) -> Walk:
    sizes, done = rounds.sizes.copy(), list(walk.sizes)
    saving = np.maximum(sizes * (1 - notes.NOTED_SHARE) - NOTE_TOKENS, 0) * rounds.clearable
    sizes[done], saving[done] = list(walk.sizes.values()), 0
    budget = (terms.max_tokens or np.inf) - request.models.tokenizer.of_envelope(request.history)
    overflows = sizes.sum() > budget
    if (saving.sum() < LEAST_CLEARED or rounds.sizes.sum() < SHORT_HISTORY) and not overflows:
        return replace(walk, said=rounds.said)
    due = saving * ~_in_use(rounds, terms, tight=overflows)
    # For an edit from each round on: what it clears, and what it costs. The last round is written in any case.
    cleared, rewritten = np.cumsum(due[::-1])[::-1], np.cumsum((sizes - due)[::-1])[::-1] - sizes[-1]
    is_free = overflows or rounds.longest_pause(len(walk.said)) > CACHE_SECONDS
    price = REWRITE * rewritten * (not is_free)
    start = int((HORIZON * READ * cleared - price).argmax())
    wasted = walk.wasted + READ * cleared[start]
    pays = cleared[start] >= LEAST_CLEARED and min(wasted, HORIZON * READ * cleared[start]) >= price[start]
    if not pays and not (overflows and cleared[start] > budget / 10):
        return replace(walk, said=rounds.said, wasted=wasted)
    left = start + np.flatnonzero((saving - due)[start:])
    edited = _edit(walk, request, rounds, (start + np.flatnonzero(due[start:])).tolist(), terms)
    return replace(edited, said=rounds.said, wasted=0.0, settled=int(rounds.bounds[left[0] if len(left) else -2]))


def _in_use(rounds: Rounds, terms: Terms, tight: bool) -> np.ndarray:
    """The running round, and those that have not been idle for long and are not stale."""
    usual = np.where(rounds.revisited, terms.steps_if_revisited, terms.steps)
    for_its_size = np.maximum(usual * np.minimum(1, USUAL_TOKENS / rounds.sizes), rounds.has_subject * LEAST_STEPS)
    steps = np.where(rounds.has_subject & rounds.writes, terms.steps_if_written, for_its_size)
    in_use = (rounds.idle <= steps * (0.1 if tight else 1)) & ~rounds.is_stale
    in_use[-1] = True
    return np.asarray(in_use)


def _edit(walk: Walk, request: Request, rounds: Rounds, due: list[int], terms: Terms) -> Walk:
    """Rounds that follow one another fold into the last of them, whose result becomes the note on them all."""
    history, tokenizer = request.history, request.models.tokenizer
    sizes, forms, folded, noted, lines = (
        dict(walk.sizes),
        dict(walk.forms),
        list(walk.folded),
        set(walk.noted),
        list[str](),
    )
    for number, following in zip(due, [*due[1:], None], strict=True):
        indices = range(rounds.bounds[number], rounds.bounds[number + 1])
        messages = [history.messages[index] for index in indices]
        lines += notes.lines(messages, noted, terms.values_noted)
        if following == number + 1 and rounds.droppable[number]:
            sizes[number] = 0
            folded += indices
            continue
        carriers = notes.carrying(
            messages, history.format, "\n".join([notes.HEADING if not forms else "[cleared]", *dict.fromkeys(lines)])
        )
        forms |= {
            index: form for index, form in zip(indices, carriers, strict=True) if form is not history.messages[index]
        }
        sizes[number], lines = sum(map(tokenizer.of_message, carriers)), []
    return replace(walk, sizes=sizes, forms=forms, folded=tuple(folded), noted=frozenset(noted))
