"""What a run folder says about how it was made."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime

from golden_datasets.survey import Survey
from prunebench.imports import name_of
from prunebench.keys import without_keys
from prunebench.models.connection import without_secrets
from prunebench.models.toolkit import Model
from prunebench.scoring.answerers import Answerer
from prunebench.scoring.metrics import Described, bundled
from prunebench.scoring.reader import grading
from prunebench.store import DataRead, Json, Manifest, ModelNames
from prunebench.store.privacy import without_quotes
from runners.engine import code
from runners.engine.cells import RunnableCell
from runners.engine.options import RunOptions
from runners.engine.resources import Resources
from runners.engine.settings import shared_setting

ROLES = ("endpoint", "answerer", "judge", "embedder", "pruner", "summariser")
PACKAGES = (
    *("prunebench", "deepeval", "ragas", "datasets", "pandas", "sentence-transformers", "matplotlib", "hydra-core"),
    *("openai", "onnxruntime", "torch", "transformers", "langchain-core", "genai-prices"),
)


def manifest_of(options: RunOptions, cells: Sequence[RunnableCell], resources: Resources, survey: Survey) -> Manifest:
    pruners = resources.models_of(each.strategy for each in cells)
    models = _model_names(resources, pruners)
    return Manifest(
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        config=_config(options),
        data=data_read(options, survey),
        setting=shared_setting(resources, survey),
        cells=[each.cell for each in cells],
        phrases={cell.strategy: strategy.does for cell, strategy in cells if not cell.function},
        metrics=_own_metrics(resources),
        metric_versions={metric.name: metric.version for metric in resources.metrics if metric.version > 1},
        prices={tariff: resources.prices.of(tariff).model_dump(mode="json") for tariff in survey.tariffs},
        models=models,
        endpoints=_answering_endpoints(resources),
        deterministic=_is_deterministic(resources, pruners),
        packages={name: version for name, version in code.installed().items() if name in PACKAGES},
    )


def _own_metrics(resources: Resources) -> list[Json]:
    """The user's, as a report needs them described."""
    own = [metric for metric in resources.metrics if metric.name not in bundled()]
    return [{name: getattr(metric, name) for name in Described.FIELDS} for metric in own]


def _model_names(resources: Resources, pruners: Sequence[Model]) -> ModelNames:
    """Asking a model for its identity proves that it can be had, so a missing one stops the run here."""
    answerer, judge = resources.answerer, resources.judge
    resources.tokenizer.count("")
    return ModelNames(
        answerer=answerer.identity if answerer else "none",
        judge=judge.identity if judge else _without_a_judge(answerer),
        tokenizer=resources.tokenizer.name,
        pruners=[model.identity for model in pruners],
    )


def _without_a_judge(answerer: Answerer | None) -> str:
    return grading.IDENTITY if answerer and answerer.stands_in else "none"


def _answering_endpoints(resources: Resources) -> dict[str, str]:
    return {role: endpoint.described for role, endpoint in resources.endpoints.items() if role in ("answerer", "judge")}


def _is_deterministic(resources: Resources, pruners: Sequence[Model]) -> bool:
    if any(model.remote for model in pruners):
        return False
    return not resources.asks_a_model


def _config(options: RunOptions) -> Json:
    config: Json = json.loads(json.dumps({**dict(options), "data": options.name}, default=name_of))
    config |= {role: without_secrets(config[role]) for role in ROLES}
    return config | {name: without_keys(group) for name, group in config.items() if isinstance(group, dict | list)}


def data_read(options: RunOptions, survey: Survey) -> DataRead:
    found = {name: value for name, value in vars(survey).items() if name in DataRead.model_fields}
    if not options.include_text:
        found["skipped"] = [without_quotes(reason) for reason in survey.skipped]
    return DataRead(name=options.name, **found)
