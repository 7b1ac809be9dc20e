"""Where a pruner has put a message in other words, or changed the order of the turns. Only a model can judge that."""

import re
from functools import lru_cache

import numpy as np

from prunebench.history.pruned import Pruned, Reason
from prunebench.history.text import term_set, words

NEEDS_A_MODEL = "the setting rewords or reorders the history, so it needs a model to answer and to judge"
LONGEST_PLACEHOLDER = 40  # words
SHARED_BY_CHANCE = 1  # words that a placeholder may have in common with the message that is gone
_IN_BRACKETS = re.compile(r"[\[<(][^\[<()>\]]{1,300}[\]>)]|(?:\.\.\.|…) ?\w+$")


def reorders(pruned: Pruned) -> bool:
    """A protected message may move, as a standing rule does that is pinned to the start."""
    sources = pruned.sources[pruned.sources >= 0]
    is_pinned = pruned.history.has("protected") | (pruned.reasons == int(Reason.PROTECTED))
    return bool((np.diff(sources[~is_pinned[sources]]) < 0).any())


def own_texts(pruned: Pruned) -> list[str]:
    """What it sends that is neither a mask nor a clip of one message, and what it adds to a message."""
    found = []
    for place in np.flatnonzero(pruned.order >= len(pruned.history)).tolist():
        source = int(pruned.sources[place])
        if source >= 0 and pruned.reasons[source] == int(Reason.MASKED):
            continue
        text = pruned.added[pruned.order[place] - len(pruned.history)].content
        original = pruned.history.messages[source].content if source >= 0 else ""
        if not original or not _is_cut_from(text, original):
            found.append(text.replace(original, "", 1))
    return found


def summarises(pruned: Pruned, texts: list[str]) -> bool:
    """Whether one text of its own may stand for many messages, so that they are all kept or lost together."""
    is_declared = (pruned.reasons == int(Reason.SUMMARISED)).any()
    return bool(is_declared) or any(len(words(text)) > LONGEST_PLACEHOLDER for text in texts)


def retells(pruned: Pruned, index: int, texts: list[str]) -> bool:
    """Whether any of the pruner's own `texts` could be saying what this message said."""
    if pruned.keeps(index):
        return False
    if pruned.reasons[index] == int(Reason.SUMMARISED):
        return True
    return not all(_is_a_placeholder(text, pruned.history.messages[index].gist) for text in texts)


@lru_cache(maxsize=4096)
def _is_cut_from(text: str, original: str) -> bool:
    """Its words are the original's, in their order, apart from marks such as "[40 lines cut]"."""
    unmarked = _IN_BRACKETS.sub(lambda mark: " " if _is_a_placeholder(mark[0], original) else mark[0], text)
    ahead = iter(words(original))
    return all(any(word in other for other in ahead) for word in words(unmarked))  # a cut may split a word


def _is_a_placeholder(text: str, original: str) -> bool:
    return len(words(text)) <= LONGEST_PLACEHOLDER and len(term_set(text) & term_set(original)) <= SHARED_BY_CHANCE
