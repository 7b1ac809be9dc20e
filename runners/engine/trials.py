"""The choosing conversations of a search, replayed stage by stage and held in memory until the run stores them."""

from collections.abc import Collection, Sequence

from prunebench.deciding.scores import FULL, Scores
from prunebench.history.conversations import Conversation
from prunebench.store import Cell, Json, Result
from runners.engine import cells, progress
from runners.engine.bench import Bench
from runners.engine.cells import Entrant
from runners.engine.options import RunOptions
from runners.engine.replay import Job, replay_each


class Replays:
    def __init__(
        self,
        stretches: Sequence[Conversation],
        entrants: Sequence[Entrant],
        options: RunOptions,
        bench: Bench,
        manifest: Json,
    ) -> None:
        self.entrants, self._options, self._bench, self._manifest = list(entrants), options, bench, manifest
        self._units: dict[str, list[Conversation]] = {}
        for stretch in stretches:
            self._units.setdefault(stretch.unit, []).append(stretch)
        self.count, self.can_answer = len(self._units), bool(bench.answerer)
        self.results: dict[str, Result] = {}

    @property
    def cells(self) -> list[Cell]:
        return [entrant.cell for entrant in self.entrants]

    def run(self, rows: Collection[int], conversations: Sequence[int], answers: bool) -> None:
        """`full` comes along as the reference, and its answers are in the cache from the second time on."""
        if not rows:
            return
        entrants = [self.entrants[row] for row in sorted({FULL, *rows})]
        job, units = Job(entrants, None if answers else (), billed=not answers), list(self._units.values())
        stretches = [stretch for number in conversations for stretch in units[number]]
        title, share = (
            f"{'Answering' if answers else 'Trying'} {len(rows)} of the cells",
            len(conversations) / len(stretches),
        )
        with progress.bar(title, len(conversations)) as advance:
            for result in replay_each(stretches, job, self._options, self._bench, lambda done: advance(done * share)):
                self._merge(result)

    def add_neighbours(self, row: int) -> list[int]:
        new = cells.neighbours(self.entrants[row], self.entrants)
        self.entrants += new
        return list(range(len(self.entrants) - len(new), len(self.entrants)))

    def scores(self) -> Scores:
        return Scores.of(self._manifest, self.cells, self.results.values(), self._bench.prices)

    def _merge(self, new: Result) -> None:
        old = self.results.setdefault(new.conversation["id"], new)
        if old is not new:
            old.conversation["replay"] |= new.conversation["replay"]
            old.conversation["partial"] |= new.conversation["partial"]
            old.cases = list({(case.probe, case.cell): case for case in old.cases + new.cases}.values())
            old.audits = list({(audit["probe"], audit["cell"]): audit for audit in old.audits + new.audits}.values())
