"""What a run folder says about how it was made."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata

from golden_datasets.source import Survey
from prunebench.imports import name_of
from prunebench.models.connection import without_secrets
from prunebench.scoring.metrics import Described, bundled
from prunebench.store import Json
from runners.engine.bench import Bench
from runners.engine.cells import Entrant
from runners.engine.options import RunOptions

ROLES = ("endpoint", "answerer", "judge", "embedder", "pruner", "summariser")
PACKAGES = (
    *("prunebench", "deepeval", "ragas", "datasets", "pandas", "sentence-transformers", "matplotlib", "hydra-core"),
    *("openai", "onnxruntime", "ctranslate2", "torch", "langchain-core", "genai-prices"),
)


def manifest_of(options: RunOptions, entrants: Sequence[Entrant], bench: Bench, survey: Survey) -> Json:
    """Asking a model for its identity proves that it can be had, so a missing one stops the run here."""
    installed = {package.name.lower().replace("_", "-"): package for package in metadata.distributions()}
    answerer, judge, pruners = bench.answerer, bench.judge_if_needed, bench.models_of(e.strategy for e in entrants)
    bench.tokenizer.count("")
    config = json.loads(json.dumps({**dict(options), "data": options.name}, default=name_of))
    config |= {role: without_secrets(config[role]) for role in ROLES}
    own_metrics = [metric for metric in bench.metrics if metric.name not in bundled()]
    return {
        "status": "unfinished",
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "config": config,
        "data": {"name": options.name, **{name: value for name, value in vars(survey).items() if name != "ids"}},
        "cells": [asdict(entrant.cell) for entrant in entrants],
        "metrics": [{name: getattr(metric, name) for name in Described.FIELDS} for metric in own_metrics],
        "prices": {model: bench.prices.of(model).model_dump(mode="json") for model in survey.models},
        "models": {
            "answerer": answerer.identity if answerer else "none",
            "judge": judge.identity if judge else "none",
            "tokenizer": bench.tokenizer.name,
            "pruners": [model.identity for model in pruners],
        },
        "endpoints": {
            role: endpoint.described for role, endpoint in bench.endpoints.items() if role in ("answerer", "judge")
        },
        "deterministic": all(role.deterministic for role in (answerer, judge) if role)
        and not any(model.remote for model in pruners),
        "packages": {name: installed[name].version for name in PACKAGES if name in installed},
    }
