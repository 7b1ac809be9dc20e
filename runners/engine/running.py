"""Carry out a run: check everything, plan the spend, search, replay each conversation, and store what comes of it."""

import uuid
from collections.abc import Callable, Collection, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from golden_datasets.survey import Survey
from prunebench.deciding import choice
from prunebench.deciding.baseline import Baseline
from prunebench.errors import ConfigError, InputError
from prunebench.models.ledger import Ledger, Spend
from prunebench.phrases import counted
from prunebench.store import MANIFEST, Manifest, Result, RunFolder
from prunebench.store.privacy import without_text
from runners.engine import answering, cells, code, folders, grids, planning, progress, spending
from runners.engine.cluster import Cluster
from runners.engine.job import Job
from runners.engine.manifest import manifest_of
from runners.engine.options import RunOptions
from runners.engine.progress import Advance, Progress
from runners.engine.resources import Resources
from runners.engine.search import search
from runners.engine.trials import Replays
from runners.engine.workers import replay_each, workers_for


def carry_out(options: RunOptions, bar: Progress, baseline: Baseline | None = None) -> Path | None:
    """The run folder, or None after a dry run. A baseline that the run could not be held against stops it early."""
    cluster = Cluster.of(options.cluster, "cluster")
    if cluster.used and options.max_spend is not None:
        raise ConfigError(
            "max_spend cannot be held across a cluster; use dry_run=true to see the price, or drop cluster"
        )
    work, resources = _planned(options, bar)
    options, manifest = work.options, work.manifest
    if baseline:
        baseline.require_like(manifest)
    resumed = folders.unfinished(options.out, manifest.fingerprint)
    if resumed:
        earlier = RunFolder(resumed).manifest()
        manifest.id, manifest.spend, manifest.code = earlier.id, earlier.spend, earlier.code
    if resources.endpoints or options.dry_run:
        _show_the_spend(work, counts_calls=bool(resources.endpoints))
    if options.dry_run:
        return None
    resources = Resources(options, manifest.id, resources.tokenizer)  # which has counted the texts for the grid
    with folders.claimed(resumed or (Path(options.out).expanduser() if options.out else None)) as store:
        _store(work, resources, cluster, store)
        return store.path


def _planned(options: RunOptions, bar: Progress) -> tuple["Work", Resources]:
    options.require_known(Resources(options).about)  # a mistake in the settings shows before the data is read
    survey = _survey(options)
    about_answers = answering.notes(options, survey)
    if options.answerer["name"] == "local" and not survey.english_questions:
        options = options.model_copy(update={"answerer": {"name": "none"}})
    if (fitted := options.with_embedders_for(survey)).embedder != options.embedder:
        share = f"{survey.in_other_languages:,} of {counted(survey.stretches, 'conversation')}"
        progress.say(f"{share} are not in English, so pruners use the multilingual embedder.")
    options, resources = fitted, Resources(fitted)
    # The grid is fitted to a sample that no name or order of files changes.
    sample = sorted(survey.digests, key=survey.digests.__getitem__)[: grids.CONVERSATIONS_PROFILED]
    grid, left_out = grids.grid_for(options, resources.tokenizer, options.conversations(only=set(sample)))
    runnable = cells.expand(options, grid)
    manifest = manifest_of(options, runnable, resources, survey)
    manifest.id, manifest.left_out = uuid.uuid4().hex, left_out
    manifest.about_answers = about_answers
    for note in about_answers:
        progress.say(note)
    manifest.fingerprint = folders.fingerprint(runnable, resources, manifest)
    for warning in resources.prices.warnings:
        progress.say(f"warning: {warning}")
    spending.require_prices(resources)
    job = Job(runnable, manifest.setting, options.replay_requests, options.context_limit)
    job = replace(job, workers=workers_for(job, resources, survey.probes, options.workers))
    return Work(options, job, manifest, bar), resources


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


def _show_the_spend(work: "Work", counts_calls: bool) -> None:
    planned = spending.PlannedResources(work.options)
    work.bar.stage("Estimating the spend", 0, 1)
    spend = planning.estimate(work.options, work.job, work.manifest, planned) if counts_calls else Ledger()
    progress.show(spending.plan_text(spend, planned))


def _store(work: "Work", resources: Resources, cluster: Cluster, store: RunFolder) -> None:
    manifest, ledger, done = work.manifest, resources.ledger, store.rewind()
    ledger.by_role = {role: Spend(**spend) for role, spend in manifest.spend.items()}
    if (store.path / MANIFEST).exists():
        progress.say(f"Going on with {store.path}: {len(done)} of {manifest.data.stretches} conversations are done.")
        manifest.cells = store.manifest().cells if done else manifest.cells
    written, loaded_code = None, code.LoadedCode(manifest.code)

    def save_manifest() -> None:
        nonlocal written
        manifest.spend = {role: asdict(spend) for role, spend in list(ledger.by_role.items())}
        manifest.code = loaded_code.digests()
        if manifest != written:
            store.write_manifest(manifest)
            written = manifest.model_copy()

    def keep(result: Result) -> None:
        save_manifest()
        store.append(result if manifest.include_text else without_text(result))

    save_manifest()
    try:
        work.do(resources, cluster, done, keep)
        manifest.status = f"stopped at max_spend=${ledger.cap:g}" if ledger.cap_reached else "finished"
    finally:
        save_manifest()
    if ledger.by_role:
        progress.show(f"Spent {ledger.total}.")


@dataclass
class Work:
    """A run that is planned, and not yet done."""

    options: RunOptions
    job: Job
    manifest: Manifest
    bar: Progress

    def do(
        self, resources: Resources, cluster: Cluster, done: Collection[str], keep: Callable[[Result], object]
    ) -> None:
        """`done` has the stretches that a stopped run has stored."""
        job, skipped, verb = self.job, set(done), "Running"
        if self.options.staged:
            job, searched = self._search(resources)
            for result in searched:
                if result.stretch.id not in done:
                    keep(result)
                skipped.add(result.stretch.id)
            verb = "Confirming"
        data = self.manifest.data
        share = data.conversations / data.stretches
        waiting = (data.stretches - len(skipped)) * share
        advance = self.bar.stage(
            f"{verb} {counted(len(job.cells), 'setting')}", 0.75 if self.options.staged else 0.95, waiting
        )
        for result in self._results(job, resources, cluster, skipped, lambda part: advance(part * share)):
            keep(result)
            if resources.ledger.cap_reached:
                break

    def _search(self, resources: Resources) -> tuple[Job, list[Result]]:
        """What the confirming conversations run, and the results of the choosing ones."""
        manifest = self.manifest
        stretches = list(self.options.conversations(only=set(manifest.choosing)))
        trials = Replays(stretches, self.job, resources, manifest, self.bar)
        rows = search(trials, self.options, confirming=manifest.data.conversations - trials.count)
        manifest.cells, manifest.drawn = trials.cells, manifest.choosing[: choice.FIRST_ROUND]
        confirmed = [each for row, each in enumerate(trials.runnable) if row in rows or each.cell.strategy == "full"]
        return replace(self.job, cells=confirmed), trials.results

    def _results(
        self, job: Job, resources: Resources, cluster: Cluster, skipped: Collection[str], advance: Advance
    ) -> Iterator[Result]:
        waiting = self.options.conversations(without=skipped)
        if not cluster.used:
            yield from replay_each(waiting, job, resources, advance)
            return
        for result in cluster.replay(self.options, job, resources.run_id, waiting):
            advance(1)
            yield result
