"""Scores that need no answer: what is left of a history, and whether a provider would take it."""

from collections import defaultdict

import numpy as np

from prunebench.history import History
from prunebench.history.conversations import Probe
from prunebench.history.pruned import Pruned
from prunebench.history.text import mentions, words


def applicable(probe: Probe, history: History) -> list[str]:
    applies = {
        "evidence_recall": probe.evidence,
        "instruction_kept": probe.evidence and probe.instruction,
        "state_kept": probe.state,
        "protected_kept": history.has("protected").any(),
    }
    return [*(name for name, needed in applies.items() if needed), "valid", "tokens", "tokens_kept", "fallback_rate"]


def retention(probe: Probe, pruned: Pruned, conversation: History) -> dict[str, float]:
    """A message that was masked, rewritten or summarised is not kept, though a value in its new text is."""
    kept, protected, scores = pruned.kept, pruned.history.has("protected"), {}
    if probe.evidence:
        scores["evidence_recall"] = float(kept[list(probe.evidence)].mean())
        if probe.instruction:
            scores["instruction_kept"] = float(kept[list(probe.evidence)].all())
    if probe.state:
        elsewhere = "\n".join([conversation.envelope.system, *(m.content for m in pruned.added)]).casefold()
        present = [
            any(
                mentions(elsewhere, value) or kept[_before(conversation, value, probe.position)].any()
                for value in spellings
            )
            for spellings in probe.state
        ]
        scores["state_kept"] = float(np.mean(present))
    if protected.any():
        scores["protected_kept"] = float(kept[protected].mean())
    return scores


def needed_messages(probe: Probe, conversation: History) -> list[int]:
    """The evidence or, for a recorded step, the last message that holds each value it used."""
    found = (
        [i for value in spellings for i in _before(conversation, value, probe.position)] for spellings in probe.state
    )
    return sorted({*probe.evidence, *(max(indices) for indices in found if indices)})


def _before(conversation: History, value: str, position: int) -> list[int]:
    return [index for index in holders(conversation, value) if index < position]


def holders(conversation: History, value: str) -> list[int]:
    """The messages that hold the value. A word index keeps this from reading the whole log for every value."""

    def index_words() -> tuple[list[str], dict[str, list[int]]]:
        texts = [message.content.casefold() for message in conversation.messages]
        messages_with = defaultdict(list)
        for index, text in enumerate(texts):
            for word in {*words(text), *words(text.replace("\\n", " "))}:
                messages_with[word].append(index)
        return texts, messages_with

    def find() -> list[int]:
        texts, messages_with = conversation.memo("words", index_words)
        lists = [messages_with.get(word, []) for word in words(value)] or [list(range(len(texts)))]
        return [index for index in min(lists, key=len) if mentions(texts[index], value)]

    return conversation.memo(("holders", value), find)
