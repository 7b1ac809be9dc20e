"""Carry out a run: check everything, plan the spend, draft any questions, and store each conversation's result."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from golden_datasets import questions
from golden_datasets.drafting import Drafter
from golden_datasets.survey import Survey
from prunebench.deciding.baseline import Baseline
from prunebench.errors import ConfigError, InputError, SpendCapReached
from prunebench.models.ledger import Ledger, Spend
from prunebench.phrases import counted
from prunebench.store import MANIFEST, Manifest, RunFolder
from prunebench.store.privacy import without_text
from runners.engine import answering, cells, code, folders, grids, progress, search, spending
from runners.engine.cluster import Cluster
from runners.engine.job import Job
from runners.engine.manifest import data_read, manifest_of
from runners.engine.options import RunOptions
from runners.engine.planning import Plan
from runners.engine.progress import Progress
from runners.engine.resources import Resources
from runners.engine.work import Work
from runners.engine.workers import workers_for

SHEET = "questions.csv"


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
        planned = spending.PlannedResources(options, manifest.id)
        progress.show(spending.plan_text(Plan(work, planned).spend() if resources.endpoints else Ledger(), planned))
    if options.dry_run:
        return None
    resources = Resources(options, manifest.id, resources.tokenizer)  # which has counted the texts for the grid
    with folders.claimed(resumed or (Path(options.out) if options.out else None)) as store:
        _store(work, resources, cluster, store)
        return store.path


def _planned(options: RunOptions, bar: Progress) -> tuple[Work, Resources]:
    options.require_known(Resources(options).about)  # a mistake in the settings shows before the data is read
    survey = _survey(options)
    about_answers = answering.notes(options, survey)
    if options.answerer["name"] == "local" and not survey.english_questions:
        options = options.model_copy(update={"answerer": {"name": "none"}})
    if (fitted := options.with_embedders_for(survey)).embedder != options.embedder:
        share = f"{survey.in_other_languages:,} of {counted(survey.stretches, 'conversation')}"
        progress.say(f"{share} are not in English, so pruners use the multilingual embedder.")
    options, resources = fitted, Resources(fitted)
    if options.drafts_questions and not resources.writer:
        raise ConfigError("questions=draft needs a model to write them; add answerer=endpoint")
    # The grid is fitted to a sample that no name or order of files changes.
    profiled = sorted(survey.digests, key=survey.digests.__getitem__)[: grids.CONVERSATIONS_PROFILED]
    grid, left_out = grids.grid_for(options, resources.tokenizer, options.conversations(only=set(profiled)))
    runnable, today = cells.with_today(cells.expand(options, grid), options.current)
    manifest = manifest_of(options, runnable, resources, survey)
    manifest.id, manifest.current = uuid.uuid4().hex, today
    manifest.left_out, manifest.about_answers = left_out, about_answers
    if options.staged:
        manifest.sample = search.sample_of(survey.digests, survey.work(len(runnable)), options.seed)
    manifest.fingerprint = folders.fingerprint(runnable, resources, manifest)
    for note in [*about_answers, *(f"warning: {warning}" for warning in resources.prices.warnings)]:
        progress.say(note)
    spending.require_prices(resources)
    job = Job(runnable, manifest.setting, options.replay_requests, options.context_limit)
    job = replace(job, workers=workers_for(job, resources.without_answers(), survey.probes, options.workers))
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


def _store(work: Work, resources: Resources, cluster: Cluster, store: RunFolder) -> None:
    manifest, ledger, done = work.manifest, resources.ledger, store.rewind()
    ledger.by_role = {role: Spend(**spend) for role, spend in manifest.spend.items()}
    if (store.path / MANIFEST).exists():
        progress.say(f"Going on with {store.path}: {len(done)} of {manifest.data.stretches} conversations are done.")
    written: Manifest | None = None
    loaded_code = code.LoadedCode(manifest.code)

    def save_manifest() -> None:
        nonlocal written
        manifest.spend = {role: asdict(spend) for role, spend in list(ledger.by_role.items())}
        manifest.code = loaded_code.digests()
        if manifest != written:
            store.write_manifest(manifest)
            written = manifest.model_copy()

    save_manifest()
    try:
        with _with_questions(work, resources, store.path) as ready:
            for result in ready.results(resources, cluster, done):
                save_manifest()
                store.append(result if manifest.include_text else without_text(result))
                if ledger.cap_reached:
                    break
        manifest.status = f"stopped at max_spend=${ledger.cap:g}" if ledger.cap_reached else "finished"
    finally:
        save_manifest()
    if ledger.by_role:
        progress.show(f"Spent {ledger.total}.")


@contextmanager
def _with_questions(work: Work, resources: Resources, folder: Path) -> Iterator[Work]:
    """A run that may hold no text keeps its drafted sheet only while it runs."""
    if not work.options.drafts_questions:
        yield work
        return
    with tempfile.TemporaryDirectory() as scratch:
        sheet = (folder if work.manifest.include_text else Path(scratch)) / SHEET
        if not sheet.exists():
            _draft(work, resources, sheet)
        options = work.options.model_copy(update={"drafted": sheet})
        work.manifest.data = data_read(options, options.survey())
        yield replace(work, options=options)


def _draft(work: Work, resources: Resources, sheet: Path) -> None:
    assert resources.writer
    drafter, rows = Drafter(resources.writer), []
    advance = work.bar.stage("Drafting questions", 0.1, work.manifest.data.stretches)
    try:
        for conversation, drafted in drafter.draft_each(work.options.conversations()):
            rows += questions.rows_of(conversation, drafted)
            advance(1)
    except SpendCapReached as error:
        raise ConfigError(f"drafting {error}; raise it, and the same command goes on from here") from None
    for note in drafter.notes:
        progress.say(note)
    if drafter.failed and not rows:
        raise InputError(f"no question could be drafted: {next(iter(drafter.failed))}. The same command tries again")
    questions.write_sheet(rows, sheet)
    progress.say(f"Drafted {counted(len(rows), 'question')}. They are model-labelled.")
