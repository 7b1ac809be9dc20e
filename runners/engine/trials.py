"""The choosing conversations of a search, replayed stage by stage and held in memory until the run stores them."""

import math
import random
from collections.abc import Collection, Sequence
from dataclasses import replace

from prunebench.deciding.scores import FULL, Scores
from prunebench.deciding.tally import tally
from prunebench.history.conversations import Conversation
from prunebench.phrases import counted
from prunebench.store import Cell, Manifest, Result
from runners.engine import cells
from runners.engine.job import Job
from runners.engine.progress import Progress
from runners.engine.resources import Resources
from runners.engine.search import CONFIRMED_WITH_ANSWERS
from runners.engine.workers import replay_each

PROBES_FOR_CURVES = 200
ANSWERING_OVER_PRUNING = 0.25  # in time


class Replays:
    def __init__(
        self, stretches: Sequence[Conversation], job: Job, resources: Resources, manifest: Manifest, progress: Progress
    ) -> None:
        self.runnable = list(job.cells)
        self._job, self._resources, self._manifest, self._progress = job, resources, manifest, progress
        self._conversations = [[s for s in stretches if s.unit == id] for id in manifest.choosing]
        self.count, self.can_answer = len(self._conversations), bool(resources.answerer)
        self._results: dict[str, Result] = {}  # by stretch
        self._scores: Scores | None = None

    @property
    def results(self) -> list[Result]:
        stretches = (stretch for conversation in self._conversations for stretch in conversation)
        return [self._results[stretch.id] for stretch in stretches if stretch.id in self._results]

    @property
    def cells(self) -> list[Cell]:
        return [each.cell for each in self.runnable]

    def prune(self, rows: Collection[int], conversations: Sequence[int]) -> None:
        stretches = [stretch for number in conversations for stretch in self._conversations[number]]
        self._run("Trying", rows, replace(self._job, answered=()), stretches)

    def answer(self, rows: Collection[int], conversations: Sequence[int], sample: bool = False) -> None:
        stretches = [stretch for number in conversations for stretch in self._conversations[number]]
        if sample:
            stretches = [self._sampled(s, math.ceil(PROBES_FOR_CURVES / len(stretches))) for s in stretches]
        repeats = [row for row, cell in enumerate(self.cells) if cell.strategy == "full"] if rows else []
        self._run("Answering for", {*rows, *repeats}, replace(self._job, billed=False), stretches)

    def add_neighbours(self, row: int) -> list[int]:
        new = cells.neighbours(self.runnable[row], self.runnable)
        self.runnable += new
        return list(range(len(self.runnable) - len(new), len(self.runnable)))

    def scores(self) -> Scores:
        self._scores = self._scores or tally(self._manifest, self.cells, self.results, self._resources.prices)
        return self._scores

    def _sampled(self, stretch: Conversation, size: int) -> Conversation:
        """Of the probes that the answerer takes or, where it only acts, of all."""
        answerer = self._resources.answerer
        probes = [p for p in stretch.probes if answerer and (answerer.acts or answerer.handles(p, stretch.history))]
        drawn = random.Random(stretch.digest).sample(range(len(probes)), min(size, len(probes)))
        return replace(stretch, probes=[probes[index] for index in sorted(drawn)])

    def _run(self, verb: str, rows: Collection[int], job: Job, stretches: list[Conversation]) -> None:
        """`full` comes along as the reference, and its answers are in the cache from the second time on."""
        if not rows:
            return
        job = replace(job, cells=[self.runnable[row] for row in sorted({FULL, *rows})])
        count = len({stretch.unit for stretch in stretches})
        advance = self._progress.stage(f"{verb} {counted(len(job.cells), 'setting')}", self._share(job, count), count)
        # The longest go first, so that the cores finish together.
        stretches = sorted(stretches, key=_characters, reverse=True)
        mean = sum(map(_characters, stretches)) / count
        for stretch, result in zip(
            stretches, replay_each(stretches, job, self._resources, lambda _: None), strict=True
        ):
            advance(_characters(stretch) / mean)
            self._merge(result)
        self._scores = None

    def _share(self, job: Job, conversations: int) -> float:
        """Of the time that is left. Work is counted in cells on conversations, and the finalists' is yet to come."""
        work = len(job.cells) * conversations * (1 if job.billed else ANSWERING_OVER_PRUNING)
        answers_to_come = work * ANSWERING_OVER_PRUNING if job.billed and self.can_answer else 0
        return work / (work + answers_to_come + CONFIRMED_WITH_ANSWERS * self._manifest.data.conversations)

    def _merge(self, new: Result) -> None:
        old = self._results.setdefault(new.stretch.id, new)
        if old is not new:
            old.stretch.replay |= new.stretch.replay
            old.stretch.partial |= new.stretch.partial
            cases = {(case.probe, case.cell): case for case in old.cases}
            for case in new.cases:
                earlier = cases.get((case.probe, case.cell))
                if not earlier or len(case.scores) + len(case.unscored) >= len(earlier.scores) + len(earlier.unscored):
                    cases[case.probe, case.cell] = case
            old.cases = list(cases.values())
            old.audits = list({(audit["probe"], audit["cell"]): audit for audit in old.audits + new.audits}.values())


def _characters(stretch: Conversation) -> int:
    return 1 + sum(len(message.content) for message in stretch.history.messages)
