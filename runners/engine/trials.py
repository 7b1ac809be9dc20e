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
from runners.engine.replay import replay
from runners.engine.resources import Resources

PROBES_FOR_CURVES = 200


class Replays:
    def __init__(
        self, stretches: Sequence[Conversation], job: Job, resources: Resources, manifest: Manifest, progress: Progress
    ) -> None:
        self.runnable = list(job.cells)
        self._job, self._resources, self._manifest, self._progress = job, resources, manifest, progress
        self._conversations = [[s for s in stretches if s.unit == id] for id in manifest.choosing]
        self.count, self.can_answer = len(self._conversations), bool(resources.answerer)
        self.results: dict[str, Result] = {}  # by stretch
        self._scores: Scores | None = None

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
        self._scores = self._scores or tally(self._manifest, self.cells, self.results.values(), self._resources.prices)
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
        share = 0.1 + 0.3 * len(rows) / len(self.runnable)
        advance = self._progress.stage(f"{verb} {counted(len(job.cells), 'setting')}", share, count)
        for stretch in stretches:
            self._merge(replay(stretch, job, self._resources, lambda done: advance(done * count / len(stretches))))
        self._scores = None

    def _merge(self, new: Result) -> None:
        old = self.results.setdefault(new.stretch.id, new)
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
