"""A run that is planned and not yet done: which cells are replayed on which conversations."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from prunebench.deciding.tally import tally
from prunebench.history.conversations import Conversation
from prunebench.phrases import counted
from prunebench.store import Manifest, Result
from runners.engine import search
from runners.engine.cluster import Cluster
from runners.engine.job import Job
from runners.engine.options import RunOptions
from runners.engine.progress import Progress
from runners.engine.resources import Resources
from runners.engine.workers import replay_each


@dataclass
class Work:
    options: RunOptions
    job: Job
    manifest: Manifest
    bar: Progress
    lacks_questions: bool = False  # drafting failed for some conversation

    @property
    def sample(self) -> set[str] | None:
        return None if self.manifest.sample is None else set(self.manifest.sample)

    def is_searched(self, resources: Resources) -> bool:
        """Otherwise it is affordable to run everything on everything."""
        return self.options.staged and (resources.asks_a_model or self.sample is not None)

    def screen(self, conversations: Iterable[Conversation], resources: Resources) -> tuple[list[Result], list[str]]:
        """The results of every cell with no paid model, and the labels of the finalists."""
        count = len(self.sample or ()) or self.manifest.data.conversations
        advance = self.bar.stage(f"Screening {counted(len(self.job.cells), 'setting')}", 0.5, count)
        results = list(replay_each(conversations, self.job, resources.without_answers(), advance))
        finished = self.manifest.model_copy(update={"status": "finished"})
        scores = tally(finished, self.manifest.cells, results, resources.prices)
        return results, search.finalists(scores, self.options, resources.asks_a_model)

    def results(self, resources: Resources, cluster: Cluster, done: Collection[str]) -> Iterator[Result]:
        """`done` has the stretches that a stopped run has stored."""
        options, job = self.options, self.job
        if not self.is_searched(resources):
            yield from self._replay(options.conversations(without=done), job, resources, cluster, len(done))
            return
        screened, finalists = self.screen(options.conversations(only=self.sample), resources)
        skipped = {*done, *(result.stretch.id for result in screened)}
        if resources.asks_a_model:
            waiting = options.conversations(only=self.sample, without=done)
            left_out = self.manifest.data.stretches - len(skipped) + len(done)
            yield from self._replay(waiting, replace(job, answered=finalists), resources, cluster, left_out)
        else:
            yield from (result for result in screened if result.stretch.id not in done)
        if self.sample:
            rest = options.conversations(without=skipped)
            yield from self._replay(rest, job.of_only(finalists), resources, cluster, len(skipped))

    def _replay(
        self, conversations: Iterable[Conversation], job: Job, resources: Resources, cluster: Cluster, left_out: int
    ) -> Iterator[Result]:
        data = self.manifest.data
        share = data.conversations / data.stretches
        title = f"Running {counted(len(job.answered or job.cells), 'setting')}"
        advance = self.bar.stage(title, 0.9, (data.stretches - left_out) * share)
        if not cluster.used:
            yield from replay_each(conversations, job, resources, lambda part: advance(part * share))
            return
        for result in cluster.replay(self.options, job, resources.run_id, conversations):
            advance(share)
            yield result
