"""What a case lost, in which message it stood, and why the pruner let that message go."""

import re
from collections.abc import Iterator

from prunebench.history.pruned import Pruned, Reason
from prunebench.history.text import sentences, words
from prunebench.scoring.metrics.retention import UserWordsKept, said_in_the_task
from prunebench.scoring.rewrites import cuts_the_request, still_said
from prunebench.scoring.trial import Trial
from prunebench.store import Loss
from strategies import Strategy

LOSSES_STORED, CHARACTERS_STORED = 8, 300
NOWHERE = -1  # a judge's quote may stand in no message


def losses_of(trial: Trial, strategy: Strategy) -> list[Loss]:
    found = list(_forgotten(trial))
    if not trial.result.unchanged:
        found += [*_facts(trial), *trial.lost, *_users_words(trial)]
    return [
        Loss(index, text[:CHARACTERS_STORED], _why(trial.result, index, strategy))
        for text, index in list(dict.fromkeys(found))[:LOSSES_STORED]
    ]


def _forgotten(trial: Trial) -> Iterator[tuple[str, int]]:
    """If several messages have the quote, one that was sent comes first, since the model could have read it there."""
    if not trial.forgotten.strip():
        return
    pieces = [_spaced(piece) for piece in re.split(r"\.{3}|…", trial.forgotten) if words(piece)]
    lines = (_spaced(message.line) for message in trial.result.history.messages)  # as the judge saw them
    holders = [index for index, line in enumerate(lines) if pieces and all(piece in line for piece in pieces)]
    yield trial.forgotten, max(holders, key=lambda index: (trial.result.keeps(index), index), default=NOWHERE)


def _spaced(text: str) -> str:
    """Its words alone, with a space at each end too, so that 12 is not found in 412."""
    return f" {' '.join(words(text))} "


def _facts(trial: Trial) -> Iterator[tuple[str, int]]:
    for fact, left in zip(trial.context.probe.facts, trial.facts_left, strict=True):
        if max(left) < 1:
            yield "", fact[-1]


def _users_words(trial: Trial) -> Iterator[tuple[str, int]]:
    """The first sentence that is gone from each message."""
    pruned, history = trial.result, trial.context.history
    said = history.derived(said_in_the_task) if UserWordsKept().applies(trial.context) else []
    cut = [index for index in said if still_said(pruned, index) < 1]
    if history.query_index is not None and cuts_the_request(pruned):
        cut.append(history.query_index)
    for index in cut:
        left = " ".join(each.content for each, at in zip(pruned.messages, pruned.sources, strict=True) if at == index)
        message = history.messages[index]
        gone = (sentence for sentence in sentences(message.own_words or message.content) if sentence not in left)
        yield next(gone, ""), index


def _why(pruned: Pruned, index: int, strategy: Strategy) -> str:
    """Nothing for a message that was sent."""
    if index == NOWHERE or pruned.keeps(index):
        return ""
    reason = Reason(pruned.reasons[index])
    if reason not in (Reason.NOT_CHOSEN, Reason.NO_ROOM):
        return reason.explanation
    return strategy.why_dropped(None if pruned.scores is None else float(pruned.scores[index]))
