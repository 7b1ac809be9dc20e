"""What a run stores of each conversation."""

import json
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from prunebench.billing import traffic
from prunebench.billing.audit import Audit
from prunebench.billing.statement import Statement
from prunebench.models.cache import key_of
from prunebench.packing import unpack
from prunebench.store.manifest import Json
from prunebench.store.tariffs import StoredTariff


class StoredMessage(NamedTuple):
    role: str
    name: str | None
    text: str


class StoredProbe(BaseModel):
    id: str
    kind: str
    position: int
    question: str | None  # None for a recorded step
    references: list[str]
    evidence: list[int]  # the messages that it needs
    state: list[str]
    key: str = ""  # digests of its history, its question and its answer, by which a baseline knows it


def with_keys(probes: list[StoredProbe], system: str, messages: list[StoredMessage]) -> list[StoredProbe]:
    """Each digest takes in the history's, so that nobody can guess a short answer from a baseline."""
    histories = list(accumulate(messages, lambda before, message: key_of(before, message).hex(), initial=system))
    keyed = []
    for probe in probes:
        history = histories[probe.position]
        answer = (probe.references, probe.evidence) if probe.question else ()
        parts = (key_of(history), key_of(history, probe.question), key_of(history, answer))
        keyed.append(probe.model_copy(update={"key": "-".join(part.hex()[:10] for part in parts)}))
    return keyed


class Account(BaseModel):
    """What one cell's requests in one stretch come to."""

    requests: int = 0
    pruned: float = 0  # of those, the requests that it changed
    probed: int = 0
    largest: int = 0  # prompt
    required: int = 0  # the budget that would have held every request
    # Of the requests that are no probes:
    faults: list[str] = []
    errors: list[str] = []
    unprotected: int = 0
    cut_requests: int = 0
    # None where the pruner failed on a request:
    traffic: str | None = None  # packed: a `traffic.Row` for each billed request
    pruner_tokens: float | None = None
    prune_ms: float | None = None
    # A run folder of version 1 has these in place of the traffic:
    cost: float | None = None
    curve: list[list[float]] | None = None  # each request's number, its tokens, and the dollars so far

    @property
    def table(self) -> np.ndarray | None:
        return None if self.traffic is None else unpack(self.traffic, traffic.ROW)


class Stretch(BaseModel):
    id: str
    part_of: str | None = None
    digest: str = ""  # of its id and its text
    said: str = ""  # a digest of its text alone
    tokens: int
    system: str
    messages: list[StoredMessage]
    probes: list[StoredProbe]
    tariffs: list[StoredTariff] = []  # for each step
    span: tuple[float, float] | None = None  # the times of its first and last request
    statement: Statement | None = None
    audit: Audit | None = None  # a run folder of version 2 has this in place of the statement
    replay: dict[str, Account]  # by a cell's label
    unfit: int = 0  # requests and questions that no setting could fit in the context limit; they have no cases
    partial: bool = False  # `max_spend` cut it short, or a call to a model failed

    @property
    def conversation(self) -> str:
        """The one that it counts towards in the statistics."""
        return self.part_of or self.id


class Loss(NamedTuple):
    """Something that a probe needs and its case lacks."""

    message: int  # where it stood; -1 for a judge's quote that stands in no message
    words: str  # empty for a question's evidence, which is the whole message
    why: str  # the message was not sent whole; empty if it was


@dataclass
class Case:
    conversation: str
    probe: str
    cell: str
    scores: dict[str, float] = field(default_factory=dict)
    unscored: dict[str, str] = field(default_factory=dict)  # metric: reason
    answer: str | None = None
    outcome: str | None = None  # right, partly right, no answer or false
    reasons: dict[str, str] = field(default_factory=dict)  # the judge's, by metric
    unchanged: bool = False  # the pruner returned the history as it was
    rewritten: bool = False  # it sent text that the history did not have
    summarised: bool = False  # that text stands for many messages
    needs_a_model: bool = False  # which is why some of its scores are unscored
    sent: str = ""  # a digest of what it sent
    times_summarised: int = 0  # the most that a message which the probe needs has been
    cut_request: bool = False  # it lost some of the user's current request
    error: str | None = None  # why the pruner returned nothing
    raised: bool = False  # that reason is an exception in a user's function
    fault: str | None = None  # the provider rule that the pruner broke
    fallback: str | None = None
    decisions: str | None = None  # packed: a `Reason` for each message
    added: list[str] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.losses = [Loss(*each) for each in self.losses]  # JSON holds them as lists

    def line(self) -> str:
        return json.dumps({name: value for name, value in vars(self).items() if value or value == ""}) + "\n"


@dataclass
class Result:
    """All that one stretch adds to a run."""

    stretch: Stretch
    cases: list[Case]
    audits: list[Json] = field(default_factory=list)  # `llm_prompt`'s
