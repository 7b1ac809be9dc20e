"""What a run will spend at endpoints. It is the run's own work, on a sample, against stand-ins that count the calls."""

import heapq
import math
import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Generic, TypeVar

import numpy as np

from golden_datasets.drafting import QUESTIONS, Drafter, end_of, takes_questions
from prunebench.history.conversations import Conversation, Probe
from prunebench.history.pruned import Pruned, whole
from prunebench.models.ledger import Ledger, Spend
from runners.engine.cells import RunnableCell
from runners.engine.job import Job
from runners.engine.replay import Replay, turns_to_judge
from runners.engine.spending import PlannedResources
from runners.engine.work import Work
from strategies import Request
from strategies.controls import Full
from strategies.custom import Custom

CASES_SAMPLED, FEWEST_PROBES, CONVERSATIONS_SAMPLED = 1000, 40, 10
ANSWERING, PRUNING = ("answerer", "judge"), ("pruner", "summariser", "embedder")
T = TypeVar("T")


class _InPlaceOfTheUsers(Full):
    """A user's function is not called, since it may spend. This keeps everything, and still changes the request."""

    foreign = True

    def prune(self, request: Request) -> Pruned:
        return whole(request.history).inserting(request.history.format.say(f"Pruner {self.repeat}"), before=0)


class _Sample(Generic[T]):
    """Drawn in one pass, as the items with the highest of some random keys."""

    def __init__(self, size: int) -> None:
        self._size, self._draw = size, random.Random(0)
        self._heap: list[tuple[float, T]] = []

    def offer(self, item: T) -> None:
        heapq.heappush(self._heap, (self._draw.random(), item))
        if len(self._heap) > self._size:
            heapq.heappop(self._heap)

    @property
    def items(self) -> list[T]:
        return [item for _, item in self._heap]


class Plan:
    def __init__(self, work: Work, resources: PlannedResources) -> None:
        cells = [_without_users_code(each, row) for row, each in enumerate(work.job.cells)]
        self._work = replace(work, job=replace(work.job, cells=cells))
        self._resources = resources
        self._total = Ledger()
        self._drafted: dict[str, list[Probe]] = {}  # by stretch

    def spend(self) -> Ledger:
        work, resources = self._work, self._resources
        job, screened = work.job, set[str]()
        if work.is_searched(resources):
            results, finalists = work.screen(self._conversations(only=work.sample), resources)
            job, screened = job.of_only(finalists), {result.stretch.id for result in results}
            self._take(PRUNING)
        if resources.may_prune_remotely:
            self._add_pruning(self._conversations(without=screened), job)
        if resources.asks_a_model:
            self._add_answers(job)
        return self._total

    def _conversations(self, only: set[str] | None = None, without: Collection[str] = ()) -> Iterator[Conversation]:
        for conversation in self._work.options.conversations(only=only, without=without):
            if self._work.options.drafts_questions and takes_questions(conversation):
                conversation.probes += self._questions(conversation)
            yield conversation

    def _questions(self, conversation: Conversation) -> list[Probe]:
        """The drafted ones where the cache has them, and else as many that stand in for them."""
        assert self._resources.writer
        if conversation.id not in self._drafted:
            drafted = Drafter(self._resources.writer).draft(conversation)
            was_cached = "writer" not in self._resources.ledger.by_role
            self._drafted[conversation.id] = drafted if was_cached else _typical_questions(conversation)
            self._take(["writer"])
        return self._drafted[conversation.id]

    def _add_pruning(self, conversations: Iterable[Conversation], job: Job) -> None:
        sample, characters = _Sample[Conversation](CONVERSATIONS_SAMPLED), 0
        for conversation in conversations:
            sample.offer(conversation)
            characters += _ends(conversation)[-1]
        for conversation in sample.items:
            Replay(conversation, job, self._resources.without_answers()).run(lambda _: None)
        scale = characters / max(1, sum(_ends(conversation)[-1] for conversation in sample.items))
        self._take(PRUNING, scale, scale)

    def _add_answers(self, job: Job) -> None:
        size = max(FEWEST_PROBES, CASES_SAMPLED // len(job.cells))
        sample, count, characters = _Sample[tuple[Conversation, Probe, int]](size), 0, 0
        for conversation in self._conversations():
            ends = _ends(conversation)
            for probe in self._worth_asking(conversation):
                sample.offer((conversation, probe, ends[probe.position]))
                count, characters = count + 1, characters + ends[probe.position]
        drawn: dict[str, list[Probe]] = defaultdict(list)
        for conversation, probe, _ in sample.items:
            drawn[conversation.id].append(probe)
        advance = self._work.bar.stage("Estimating the spend", 0.1, len(drawn))
        for conversation in {each.id: each for each, _, _ in sample.items}.values():
            Replay(conversation, replace(job, billed=False), self._resources, drawn[conversation.id]).run(advance)
        if sample.items:
            self._take(ANSWERING, count / len(sample.items), characters / sum(end for _, _, end in sample.items))

    def _worth_asking(self, conversation: Conversation) -> list[Probe]:
        """The user's own metrics may read any answer, and `same_action` takes every step of an agent."""
        if self._work.options.metrics or conversation.history.has("calls").any():
            return conversation.probes
        others = [probe for probe in conversation.probes if not probe.is_a_reply]
        return others + turns_to_judge(conversation.probes, conversation.history)

    def _take(self, roles: Iterable[str], calls: float = 1, prompts: float = 1) -> None:
        """Move what these roles have booked to the total, scaled from the sample to all the data."""
        for role in roles:
            if spend := self._resources.ledger.by_role.pop(role, None):
                tokens = round(spend.prompt_tokens * prompts), round(spend.completion_tokens * calls)
                self._total.book(role, Spend(math.ceil(spend.calls * calls), *tokens, spend.dollars * prompts))


def calls_users_code(work: Work) -> bool:
    return work.options.answerer["name"] == "custom" or any(map(_is_the_users, work.job.cells))


def _is_the_users(each: RunnableCell) -> bool:
    return any(isinstance(part, Custom) for part in each.strategy.parts)


def _without_users_code(each: RunnableCell, row: int) -> RunnableCell:
    return RunnableCell(each.cell, _InPlaceOfTheUsers(repeat=row)) if _is_the_users(each) else each


def _typical_questions(conversation: Conversation) -> list[Probe]:
    """Their evidence is spread evenly over the conversation."""
    messages, end = conversation.history.messages, end_of(conversation.history)
    places = np.linspace(0, end - 1, min(QUESTIONS, end)).round().astype(int).tolist()
    return [
        Probe(f"q{number}", end, f"{number}. {messages[place].content[:80]}?", ("a few words",), ((place,),))
        for number, place in enumerate(places, 1)
    ]


def _ends(conversation: Conversation) -> list[int]:
    """The characters before each message, and then in all."""
    return np.cumsum([1, *(len(message.content) for message in conversation.history.messages)]).tolist()
