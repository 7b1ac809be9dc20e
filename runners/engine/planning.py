"""What a run will spend at endpoints, estimated from a sample that is replayed against stand-ins."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from prunebench.deciding.choice import FIRST_ROUND
from prunebench.history.conversations import Conversation, Probe
from prunebench.models.ledger import Ledger
from prunebench.store import Manifest
from runners.engine import search
from runners.engine.cells import RunnableCell, runnable
from runners.engine.job import Job
from runners.engine.options import RunOptions
from runners.engine.replay import Replay
from runners.engine.spending import PlannedResources
from runners.engine.trials import PROBES_FOR_CURVES
from strategies.custom import Custom

PROBES_SAMPLED = 8  # of each sampled conversation
LENGTH_STEP = 2.5  # one conversation stands for those whose length is within this factor
ANSWERING = ("answerer", "judge")
ONCE_A_CONVERSATION = ("embedder", "summariser")


class Scale(NamedTuple):
    calls: float
    prompt_tokens: float

    def times(self, factor: float) -> "Scale":
        return Scale(self.calls * factor, self.prompt_tokens * factor)


@dataclass
class Stratum:
    """The conversations of one range of lengths. The one with the most probes stands for them."""

    sample: Conversation
    characters: int = 0
    probes: int = 0
    probe_characters: int = 0  # of the histories that its probes are asked on

    def add(self, conversation: Conversation) -> None:
        self.characters += _characters(conversation)
        self.probes += len(conversation.probes)
        self.probe_characters += _probe_characters(conversation, conversation.probes)
        self.sample = max(self.sample, conversation, key=lambda each: len(each.probes))

    @property
    def probes_sampled(self) -> list[Probe]:
        """The middle one of each equal part, since a later probe has a longer history."""
        probes = self.sample.probes
        count = min(len(probes), PROBES_SAMPLED)
        return [probes[int((part + 0.5) * len(probes) / count)] for part in range(count)]

    @property
    def by_probe(self) -> Scale:
        sampled = self.probes_sampled
        characters = _probe_characters(self.sample, sampled)
        return Scale(self.probes / max(1, len(sampled)), self.probe_characters / max(1, characters))

    @property
    def by_conversation(self) -> Scale:
        ratio = self.characters / _characters(self.sample)
        return Scale(ratio, ratio)


def estimate(options: RunOptions, job: Job, manifest: Manifest, resources: PlannedResources) -> Ledger:
    total, cells = Ledger(), [_without_users_code(each, row) for row, each in enumerate(job.cells)]
    on_full, on_others = _shares_answered(options, manifest)
    curves = [each.cell.label for each in cells if each.cell.strategy in search.WITH_CURVES]
    answered = curves if options.staged else None

    def book(conversation: Conversation, part: Job, scales: dict[str, Scale], usual: Scale) -> None:
        resources.ledger.by_role.clear()
        Replay(conversation, part, resources).run(lambda _: None)
        for role, spend in resources.ledger.by_role.items():
            scale = scales.get(role, usual)
            tokens = round(spend.prompt_tokens * scale.prompt_tokens), round(spend.completion_tokens * scale.calls)
            scaled = resources.endpoints[role].settings.spend(*tokens)
            total.book(role, replace(scaled, calls=math.ceil(spend.calls * scale.calls)))

    for stratum in _strata(options.conversations()):
        probed, by_probe = replace(stratum.sample, probes=stratum.probes_sampled), stratum.by_probe
        book(probed, replace(job, cells=cells[:1], billed=False), {}, by_probe.times(on_full))
        scales = dict.fromkeys(ANSWERING, by_probe.times(on_others))
        scales |= dict.fromkeys(ONCE_A_CONVERSATION, stratum.by_conversation)
        book(probed, replace(job, cells=cells, billed=False, answered=answered), scales, by_probe)
        if resources.may_prune_remotely:  # only then does the bill take calls of its own
            book(replace(stratum.sample, probes=[]), replace(job, cells=cells), {}, stratum.by_conversation)
    return total


def _shares_answered(options: RunOptions, manifest: Manifest) -> tuple[float, float]:
    """How many times a run pays for all probes at the price of `full`, and on what share the other cells are answered.

    A search's finalists are not known yet, so each counts as if it cost what `full` does.
    """
    if not options.staged:
        return 1, 1
    data = manifest.data
    choosing = len(manifest.choosing) / data.conversations
    finalists = search.CONFIRMED_WITH_ANSWERS + (search.FALLBACKS if options.context_limit else 0)
    on_curves = min(choosing, FIRST_ROUND / data.conversations, (PROBES_FOR_CURVES + FIRST_ROUND) / data.probes)
    return 1 + finalists + search.CONFIRMED_WITH_ANSWERS * choosing, on_curves


def _without_users_code(cell: RunnableCell, row: int) -> RunnableCell:
    """A user's function is not called. It counts as a pruner that keeps everything and still changes the request."""
    is_the_users = any(isinstance(part, Custom) for part in cell.strategy.parts)
    return runnable("full", {"repeat": 1000 + row}) if is_the_users else cell


def _strata(conversations: Iterable[Conversation]) -> list[Stratum]:
    strata: dict[int, Stratum] = {}
    for conversation in conversations:
        length = int(math.log(_characters(conversation), LENGTH_STEP))
        strata.setdefault(length, Stratum(conversation)).add(conversation)
    return list(strata.values())


def _characters(conversation: Conversation) -> int:
    return 1 + sum(len(message.content) for message in conversation.history.messages)


def _probe_characters(conversation: Conversation, probes: list[Probe]) -> int:
    ends = np.cumsum([1, *(len(message.content) for message in conversation.history.messages)])
    return int(ends[[probe.position for probe in probes]].sum())
