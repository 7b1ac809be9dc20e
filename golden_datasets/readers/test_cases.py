"""What DeepEval's and Ragas's conversations share: the last user turn is the question."""

import ast
from dataclasses import replace
from typing import Any

import numpy as np

from golden_datasets.readers.call import decoded
from prunebench.errors import InputError
from prunebench.history.conversations import Conversation, Probe


def listed(cell: Any, field: str) -> list[Any]:
    """A CSV file holds the list as JSON, or as Python writes it."""
    value = decoded(cell)
    if isinstance(value, str) and value.startswith("["):
        try:
            value = ast.literal_eval(value)
        except (ValueError, SyntaxError, RecursionError, MemoryError):
            raise InputError(f"field '{field}' is no readable list; save the set again with its library") from None
    if not isinstance(value, list) or not value:
        raise InputError(f"field '{field}' holds no turns, so there is no history to prune; use a set of conversations")
    return value


def with_its_question(conversation: Conversation, reference: Any) -> Conversation:
    """With no reference it stays a log, whose recorded replies are the probes."""
    history = conversation.history
    asked = history.query_index
    if asked is None or not str(reference or "").strip():
        return conversation
    results = np.flatnonzero(history.has("tool"))
    if len(results) and results[-1] > asked:  # the answer needs what was looked up for it, so it is asked after that
        probe = Probe("q1", int(results[-1]) + 1, references=(str(reference),), kind="reply_step")
    elif asked:
        probe = Probe("q1", asked, history.query, references=(str(reference),))
    else:
        return conversation
    return replace(conversation, probes=[probe], kind=None)
