"""Carry out a run: check everything, plan the spend, search, replay each conversation, and store what comes of it."""

import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from golden_datasets.source import Survey
from prunebench.deciding import choice
from prunebench.deciding.baseline import Baseline
from prunebench.deciding.scores import FULL
from prunebench.errors import ConfigError, InputError
from prunebench.models.ledger import Spend
from prunebench.store import Json, Result, RunFolder
from runners.engine import cells, folders, grids, progress, spending
from runners.engine.bench import Bench
from runners.engine.cells import Entrant
from runners.engine.cluster import Cluster
from runners.engine.manifest import manifest_of
from runners.engine.options import RunOptions
from runners.engine.replay import Job, replay_each
from runners.engine.search import search
from runners.engine.trials import Replays


def carry_out(options: RunOptions, baseline: Baseline | None = None) -> Path | None:
    """The run folder, or None after a dry run. A baseline that the run could not be held against stops it early."""
    cluster = Cluster.of(options.cluster, "cluster")
    if cluster.used and options.max_spend is not None:
        raise ConfigError(
            "max_spend cannot be held across a cluster; use dry_run=true to see the price, or drop cluster"
        )
    bench = Bench(options)
    options.require_known(bench.about)
    survey = _survey(options)
    grid, notes = grids.grid_for(options, bench.tokenizer)
    entrants = cells.expand(options, grid)
    manifest: Json = manifest_of(options, entrants, bench, survey) | {"left_out": notes}
    for line in (*notes, *(f"warning: {warning}" for warning in bench.prices.warnings)):
        progress.say(line)
    spending.require_prices(bench)
    if baseline:
        baseline.require_like(manifest)
    manifest["fingerprint"] = folders.fingerprint(entrants, bench, manifest)
    resumed = folders.unfinished(options.out, manifest["fingerprint"])
    earlier = RunFolder(resumed).manifest() if resumed else {}
    manifest |= {"id": earlier.get("id", uuid.uuid4().hex), "spend": earlier.get("spend", {})}
    work = Work(options, entrants, survey, manifest)
    if bench.endpoints or options.dry_run:
        planned = spending.PlannedBench(options)
        if bench.endpoints:
            Work(options, entrants, survey, dict(manifest)).do(planned, Cluster(name="none"), (), lambda result: None)
        print(spending.plan_text(planned), flush=True)
    if options.dry_run:
        return None
    bench = Bench(options, manifest["id"], bench.tokenizer)  # which has counted the texts for the grid
    if not cluster.address:
        bench.prepare(entrant.strategy for entrant in entrants)
    with folders.claimed(resumed or (Path(options.out).expanduser() if options.out else None)) as store:
        _store(work, bench, cluster, store)
        return store.path


def _store(work: "Work", bench: Bench, cluster: Cluster, store: RunFolder) -> None:
    manifest, ledger, done = work.manifest, bench.ledger, store.rewind()
    ledger.by_role = {role: Spend(**spend) for role, spend in manifest["spend"].items()}
    if (store.path / "manifest.json").exists():
        progress.say(f"Going on with {store.path}: {len(done)} of {work.survey.stretches} conversations are done.")

    def save_manifest() -> None:
        manifest["spend"] = {role: asdict(spend) for role, spend in list(ledger.by_role.items())}
        store.write_manifest(manifest)

    def keep(result: Result) -> None:
        if ledger.by_role or work.cells_changed:
            work.cells_changed = False
            save_manifest()
        store.append(result)

    manifest["cells"] = store.manifest()["cells"] if done else manifest["cells"]
    save_manifest()
    try:
        work.do(bench, cluster, done, keep)
        manifest["status"] = f"stopped at max_spend=${ledger.cap:g}" if ledger.cap_reached else "finished"
    finally:
        save_manifest()
    if ledger.by_role:
        print(f"Spent {ledger.total}.")


@dataclass
class Work:
    options: RunOptions
    entrants: Sequence[Entrant]
    survey: Survey
    manifest: Json
    cells_changed: bool = False

    def do(self, bench: Bench, cluster: Cluster, done: Collection[str], keep: Callable[[Result], object]) -> None:
        job, searched = self._search(bench) if self.options.staged else (Job(self.entrants), {})
        for result in (result for id, result in searched.items() if id not in done):
            keep(result)
        skipped, count = {*done, *searched}, self.survey.conversations
        share, title = count / self.survey.stretches, f"{len(job.entrants)} cells, {self.survey.probes:,} probes"
        title = "Counting calls" if isinstance(bench, spending.PlannedBench) else "Confirming" if searched else title
        with progress.bar(title, count, len(skipped) * share) as advance:
            for result in self._results(job, bench, cluster, skipped, lambda part: advance(part * share)):
                keep(result)
                if bench.ledger.cap_reached:
                    break

    def _search(self, bench: Bench) -> tuple[Job, dict[str, Result]]:
        """What the confirming conversations run, and the results of the choosing ones."""
        ids = choice.choosing(self.survey.ids)
        stretches = list(self.options.conversations(only=ids))
        trials = Replays(stretches, self.entrants, self.options, bench, self.manifest)
        chosen = search(trials, self.options, len(self.survey.ids) - len(ids), grids.curve_rows(trials.cells))
        self.manifest["cells"], self.cells_changed = [asdict(cell) for cell in trials.cells], True
        compared = [trials.entrants[row] for row in sorted({FULL, chosen or FULL})]
        oracles = [entrant for entrant in trials.entrants if entrant.cell.strategy == "oracle"]
        repeats = [entrant for entrant in trials.entrants[1:] if entrant.cell.strategy == "full"]
        answered = [entrant.cell.label for entrant in compared + repeats]
        return Job(compared + repeats + oracles, answered), trials.results

    def _results(
        self, job: Job, bench: Bench, cluster: Cluster, skipped: Collection[str], advance: Callable[[float], object]
    ) -> Iterator[Result]:
        waiting = self.options.conversations(without=skipped)
        if not cluster.used:
            yield from replay_each(waiting, job, self.options, bench, advance)
            return
        for result in cluster.replay(self.options, job, bench.run_id, waiting):
            advance(1)
            yield result


def _survey(options: RunOptions) -> Survey:
    survey = options.survey()
    if not survey.probes:
        raise InputError(
            f"{options.name} has no probe, and no assistant reply to make one from; give logs of whole conversations"
        )
    for note in survey.notes:
        progress.say(f"warning: {note}")
    progress.report_skipped(survey.skipped)
    return survey
