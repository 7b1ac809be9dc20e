"""The models of a run, built from its settings."""

import copy
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from prunebench.billing.price_list import PriceList, listed
from prunebench.errors import ConfigError, unknown
from prunebench.history.tokens import Tokenizer
from prunebench.imports import import_function, name_of
from prunebench.models.cache import DiskCache
from prunebench.models.connection import EndpointSettings
from prunebench.models.cross_encoder import CrossEncoder
from prunebench.models.embedder import DEFAULT_EMBEDDER, Embedder, LocalEmbedder
from prunebench.models.endpoint import Endpoint, EndpointEmbedder
from prunebench.models.ledger import Ledger
from prunebench.models.seq2seq import Seq2Seq
from prunebench.models.span_reader import SpanReader
from prunebench.models.toolkit import LanguageModel, Model, Models
from prunebench.scoring.answerers import Answerer, CustomAnswerer, EndpointAnswerer
from prunebench.scoring.judges import Judge
from prunebench.scoring.judges.deepeval_judge import DeepEvalJudge
from prunebench.scoring.judges.ragas_judge import RagasJudge
from prunebench.scoring.metrics import Metric, bundled
from prunebench.scoring.own_metrics import own_metrics
from prunebench.scoring.reader import LocalReader
from prunebench.validation import Validated
from runners.engine.options import Group, ModelOptions
from strategies import Strategy


class OneModel(Validated):
    model: str


class LocalReaderSettings(Validated):
    reader: str


class CustomAnswererSettings(Validated):
    function: str | Callable[..., Any]
    version: str | float | None
    concurrency: int = Field(ge=1, le=256)


class Resources:
    """`run_id` scopes the cached answers of a user's function, which may change without our knowing."""

    endpoint_kind: type[Endpoint] = Endpoint
    embedder_kind: type[EndpointEmbedder] = EndpointEmbedder

    def __init__(self, options: ModelOptions, run_id: str = "", tokenizer: Tokenizer | None = None) -> None:
        _endpoint_settings(options.endpoint, "endpoint")
        self.options, self.run_id = options, run_id
        self.ledger = Ledger(options.max_spend)
        self.cache = DiskCache(Path(options.cache).expanduser())
        self.tokenizer = tokenizer or Tokenizer(options.tokenizer)
        self.endpoints: dict[str, Endpoint] = {}
        self._loaded: dict[tuple[type, str], Any] = {}
        self.models = Models(
            cache=self.cache,
            tokenizer=self.tokenizer,
            embedder=self._embedder(),
            reranker=self._local(CrossEncoder, Models().reranker.name),
            pruner=self._language_model("pruner"),
            summariser=self._language_model("summariser"),
        )

    @cached_property
    def answerer(self) -> Answerer | None:
        name, settings = self._role("answerer", "local", "endpoint", "actions", "custom", "none")
        if name == "local":
            return LocalReader(self._local(SpanReader, LocalReaderSettings.of(settings, "answerer").reader))
        if name == "custom":
            own = CustomAnswererSettings.of(settings, "answerer")
            scope = self.run_id if own.version is None else f"version {own.version}"
            return CustomAnswerer(
                import_function(own.function), name_of(own.function), self.cache, scope, own.concurrency
            )
        return None if name == "none" else EndpointAnswerer(self._endpoint("answerer", settings), name == "actions")

    @cached_property
    def judge(self) -> Judge | None:
        """None where no model judges."""
        _, given = self._role("judge", "auto", "local", "deepeval", "ragas")
        if not (settings := dict(self.options.judging or {})):
            if given:
                raise ConfigError(f"judge.{min(given)} needs a model to judge; add judge=deepeval or judge=ragas")
            return None
        if settings.pop("name") == "deepeval":
            return DeepEvalJudge(self._endpoint("judge", settings))
        embedder = settings.pop("embedder", "auto")
        embedder = self._local(LocalEmbedder, DEFAULT_EMBEDDER if embedder == "auto" else embedder)
        return RagasJudge(self._endpoint("judge", settings), embedder)

    @property
    def asks_a_model(self) -> bool:
        """Whether answers or their grades cost money."""
        return bool(self.judge or (self.answerer and not self.answerer.stands_in))

    def without_answers(self) -> Self:
        """The same pruners' models and ledger, with no paid answerer or judge."""
        if not self.asks_a_model:
            return self
        free = copy.copy(self)
        free.options = self.options.model_copy(update={"answerer": {"name": "none"}, "judge": {"name": "local"}})
        free.answerer = free.judge = None
        free.endpoints = {
            role: each for role, each in self.endpoints.items() if role not in ("answerer", "judge", "writer")
        }
        return free

    @cached_property
    def metrics(self) -> list[Metric]:
        """Ours, then the user's."""
        return [*bundled().values(), *own_metrics(self.options.metrics)]

    @cached_property
    def about(self) -> dict[str, Metric]:
        return {metric.name: metric for metric in self.metrics}

    @cached_property
    def prices(self) -> PriceList:
        return PriceList(self.options.prices)

    @cached_property
    def list_prices(self) -> PriceList:
        return self.prices if self.prices.are_listed else PriceList({"preset": "auto"})

    @property
    def pruning_threads(self) -> int:
        remote = (self.endpoints[role] for role in ("pruner", "summariser") if role in self.endpoints)
        return max((endpoint.threads for endpoint in remote), default=1)

    @property
    def may_prune_remotely(self) -> bool:
        """Any strategy may call these models, whether or not its `uses` names them."""
        return any(model.remote for model in (self.models.embedder, self.models.pruner, self.models.summariser))

    def models_of(self, strategies: Iterable[Strategy]) -> list[Model]:
        return list({model.name: model for strategy in strategies for model in strategy.uses(self.models)}.values())

    @cached_property
    def writer(self) -> Endpoint | None:
        """The model that drafts questions: the judge's, or else the answerer's."""
        for role in (self.options.judging, self.options.answerer):
            if role and role["name"] in ("deepeval", "ragas", "endpoint", "actions"):
                return self._endpoint("writer", {key: role[key] for key in role.keys() - {"name", "embedder"}})
        return None

    def runs_locally(self, strategy: Strategy) -> bool:
        return not any(model.remote for model in strategy.uses(self.models))

    def runs_only_our_own(self, strategies: Iterable[Strategy]) -> bool:
        """No endpoint and no one else's code, since either may change without our knowing."""
        is_free = not (self.asks_a_model or self.endpoints or self.options.metrics)
        return is_free and all(strategy.is_ours for strategy in strategies)

    def _role(self, role: str, *choices: str) -> tuple[str, Group]:
        settings = dict(getattr(self.options, role))
        if (name := settings.pop("name", None)) not in choices:
            raise unknown(role, name, choices)
        return name, settings

    def _embedder(self) -> Embedder:
        name, settings = self._role("embedder", "local", "endpoint")
        if name == "endpoint":
            return self.embedder_kind(self._endpoint("embedder", settings))
        model = OneModel.of(settings, "embedder").model
        return self._local(LocalEmbedder, DEFAULT_EMBEDDER if model == "auto" else model)

    def _language_model(self, role: str) -> LanguageModel:
        name, settings = self._role(role, "local", "endpoint")
        if name == "endpoint":
            return self._endpoint(role, settings)
        return self._local(Seq2Seq, OneModel.of(settings, role).model)

    def _local(self, kind: type, name: str) -> Any:
        if (kind, name) not in self._loaded:
            self._loaded[kind, name] = kind(self.cache, name, self.options.device)
        return self._loaded[kind, name]

    def _endpoint(self, role: str, overrides: Group) -> Endpoint:
        checked = _endpoint_settings({**self.options.endpoint, **overrides}, role)
        shared = {"cache": self.cache, "ledger": self.ledger, "tokenizer": self.tokenizer}
        self.endpoints[role] = self.endpoint_kind(**shared, role=role, stop_when_down=True, **checked.model_dump())  # type: ignore[arg-type]
        self.endpoints[role].may_ask_its_name = not getattr(self.options, "dry_run", False)
        return self.endpoints[role]


def _endpoint_settings(given: Group, role: str) -> EndpointSettings:
    """A provider's models cost what the bill's price list says, or else what its preset's `priced_as` does."""
    settings = dict(given)
    if stand_in := settings.pop("priced_as", None):
        price = listed(str(settings.get("model"))) or listed(stand_in) or {"input": 0, "output": 0}
        tiers = {f"long_context_{name}": value for name, value in price.get("long_context", {}).items()}
        cache = {name: price[name] for name in ("cache_read", "cache_write") if price.get("caching")}
        settings = {"input_price": price["input"], "output_price": price["output"], **tiers, **cache, **settings}
    return EndpointSettings.of(settings, role)
