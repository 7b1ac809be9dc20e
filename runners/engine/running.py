"""Carry out a run: check everything, plan the spend, replay each conversation, and store what comes of it."""

import sys
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from tqdm import tqdm

from prunebench.deciding.baseline import Baseline
from prunebench.errors import ConfigError, InputError
from prunebench.history.conversations import Conversation
from prunebench.store import Cell, Json, Result, RunFolder
from runners.engine import folders, spending
from runners.engine.bench import Bench
from runners.engine.cluster import Cluster
from runners.engine.options import RunOptions
from runners.engine.replay import Replayer

PACKAGES = (
    *("prunebench", "deepeval", "ragas", "datasets", "pandas", "sentence-transformers", "matplotlib", "hydra-core"),
    *("openai", "onnxruntime", "ctranslate2", "torch", "langchain-core"),
)


def carry_out(options: RunOptions, cells: Sequence[Cell], baseline: Baseline | None = None) -> Path | None:
    """The run folder, or None after a dry run. A baseline that the run could not be held against stops it early."""
    cluster = Cluster.of(options.cluster, "cluster")
    if cluster.used and options.max_spend is not None:
        raise ConfigError(
            "max_spend cannot be held across a cluster; use dry_run=true to see the price, or drop cluster"
        )
    data = _survey(options)
    replayer = Replayer(options, cells, Bench(options))
    manifest = _manifest(options, cells, replayer, data)
    spending.require_prices(replayer.bench)
    uses_endpoints = bool(replayer.bench.endpoints)
    if baseline:
        baseline.require_like(manifest)
    manifest["fingerprint"] = folders.fingerprint(options, cells, manifest)
    resumed = folders.unfinished(options.out, manifest["fingerprint"])
    manifest["id"] = RunFolder(resumed).manifest()["id"] if resumed else uuid.uuid4().hex
    replayer = Replayer(options, cells, Bench(options, run_id=manifest["id"]))
    if uses_endpoints or options.dry_run:
        _plan(options, cells, manifest)
    if options.dry_run:
        return None
    if not cluster.address:
        replayer.prepare()
    with folders.claimed(resumed or (Path(options.out).expanduser() if options.out else None)) as store:
        done = store.rewind()
        store.write_manifest(manifest)
        if resumed:
            say(f"Going on with {store.path}: {len(done)} of {data['conversations']} conversations are done.")
        with _bar(f"{len(cells)} cells, {data['probes']:,} probes", data["conversations"], len(done)) as bar:
            waiting = (conversation for conversation in options.conversations() if conversation.id not in done)
            for result in _results(options, cells, replayer, cluster, waiting, bar):
                store.append(result)
                if replayer.bench.ledger.cap_reached:
                    break
            else:
                bar.update(bar.total - bar.n)
        ledger = replayer.bench.ledger
        manifest["status"] = f"stopped at max_spend=${options.max_spend:g}" if ledger.cap_reached else "finished"
        manifest["spend"] = {role: asdict(spend) for role, spend in ledger.by_role.items()}
        store.write_manifest(manifest)
        if ledger.by_role:
            print(f"Spent {ledger.total}.")
        return store.path


def _results(
    options: RunOptions,
    cells: Sequence[Cell],
    replayer: Replayer,
    cluster: Cluster,
    waiting: Iterable[Conversation],
    bar: Any,
) -> Iterator[Result]:
    if not cluster.used:
        yield from (replayer.run(conversation, _advance(bar)) for conversation in waiting)
        return
    for result in cluster.replay(options, cells, replayer.bench.run_id, waiting):
        bar.update(1)
        yield result


def _survey(options: RunOptions) -> Json:
    survey = options.survey()
    if not survey.probes:
        raise InputError(
            f"{options.data} has no probe, and no assistant reply to make one from; give logs of whole conversations"
        )
    for note in survey.notes:
        say(f"warning: {note}")
    report_skipped(survey.skipped)
    return {"name": options.data, **asdict(survey)}


def report_skipped(skipped: Sequence[str]) -> None:
    if skipped:
        say("\n  ".join([f"warning: skipped {len(skipped)} bad records:", *skipped[:20], *["…"] * (len(skipped) > 20)]))


def _manifest(options: RunOptions, cells: Sequence[Cell], replayer: Replayer, data: Json) -> Json:
    """Asking a model for its identity proves that it can be had, so a missing one stops the run here."""
    bench, installed = (
        replayer.bench,
        {package.name.lower().replace("_", "-"): package for package in metadata.distributions()},
    )
    bench.tokenizer.count("")
    judge = replayer.judge
    return {
        "status": "unfinished",
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "config": options.model_dump(mode="json"),
        "data": data,
        "cells": [asdict(cell) for cell in cells],
        "models": {
            "answerer": bench.answerer.identity if bench.answerer else "none",
            "judge": judge.identity if judge else "none",
            "tokenizer": bench.tokenizer.name,
            "pruners": [model.identity for model in replayer.models_used.values()],
        },
        "deterministic": all(role.deterministic for role in (bench.answerer, judge) if role)
        and not any(model.remote for model in replayer.models_used.values()),
        "packages": {name: installed[name].version for name in PACKAGES if name in installed},
    }


def _plan(options: RunOptions, cells: Sequence[Cell], manifest: Json) -> None:
    bench = Bench(options, planning=True, run_id=manifest["id"])
    planner = Replayer(options, cells, bench)
    if bench.endpoints:
        with _bar("Counting calls", manifest["data"]["conversations"]) as bar:
            for conversation in options.conversations():
                planner.run(conversation, _advance(bar))
    print(spending.plan_text(bench), flush=True)


def _bar(title: str, total: int, done: int = 0) -> Any:
    layout = "{desc}: {percentage:3.0f}%|{bar}| {n:.0f}/{total} conversations, {elapsed} gone, {remaining} left"
    interval = 0.2 if sys.stderr.isatty() else 15
    return tqdm(
        desc=title, total=total, initial=done, bar_format=layout, smoothing=0, mininterval=interval, maxinterval=60
    )


def _advance(bar: Any) -> Any:
    return lambda share: bar.update(min(share, bar.total - bar.n))


def say(text: str) -> None:
    print(text, file=sys.stderr)
