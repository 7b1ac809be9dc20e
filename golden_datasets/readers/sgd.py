"""Schema-Guided Dialogue (Google): task dialogues with slot state at every turn."""

from dataclasses import replace
from typing import Any

from golden_datasets.readers.steps import recorded_steps
from prunebench.formats import read_history
from prunebench.history.conversations import Conversation
from prunebench.history.text import mentions


def matches(record: dict[str, Any]) -> bool:
    return "dialogue_id" in record and "services" in record and "turns" in record


def read(record: dict[str, Any], id: str) -> Conversation:
    """A step needs the slot values of the user turn before it. One that nobody says in words cannot be pruned away."""
    history = read_history(record, "sgd", "turns")
    probes = []
    for step in recorded_steps(Conversation(id, history)):
        said = "\n".join(message.content for message in history.messages[: step.position]).casefold()
        frames = record["turns"][step.position - 1].get("frames", [])
        slots = [tuple(values) for frame in frames for values in frame.get("state", {}).get("slot_values", {}).values()]
        spoken = [spellings for spellings in dict.fromkeys(slots) if any(mentions(said, value) for value in spellings)]
        probes.append(replace(step, state=tuple(spoken)))
    return Conversation(id, history, probes)
