"""What DeepEval's and Ragas's conversations share: the last user turn may be a question."""

import ast
from dataclasses import replace
from typing import Any

from golden_datasets.readers.call import decoded
from prunebench.errors import InputError
from prunebench.history.conversations import Conversation, Probe
from prunebench.scoring.items import share_held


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
    """A reference is often the goal of the whole chat. It is an answer only if the last turn asks something, and an
    earlier message holds it. Otherwise the conversation stays a log, whose recorded replies are the probes."""
    history, references = conversation.history, (str(reference or "").strip(),)
    asked, question = history.query_index, history.query
    if not asked or not references[0] or not question.rstrip().endswith(("?", "？")):
        return conversation
    if not any(share_held(references, question, message.gist) == 1 for message in history.messages[:asked]):
        return conversation
    return replace(conversation, probes=[Probe("q1", asked, question, references)], kind=None)
