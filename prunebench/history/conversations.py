"""Conversations, and the probes asked in them."""

from dataclasses import dataclass, field

from prunebench.history.history import History
from prunebench.settings import Settings


class Instruction(Settings):
    """A standing instruction that a program can check in an answer."""

    valid_json: bool = False
    max_words: int | None = None
    forbidden: tuple[str, ...] = ()


@dataclass(frozen=True)
class Probe:
    id: str
    position: int  # how many messages precede it
    question: str | None = None  # None for a recorded step, whose query is already in the history
    references: tuple[str, ...] = ()  # each is a right answer
    evidence: tuple[int, ...] = ()  # indices of messages
    answerable: bool = True
    kind: str = "question"
    state: tuple[tuple[str, ...], ...] = ()  # values the next step needs, each with its spellings
    instruction: Instruction | None = None
    labelled_by: str | None = None


@dataclass
class Conversation:
    id: str
    history: History
    probes: list[Probe] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what the loader repaired or left out
