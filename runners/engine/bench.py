"""The models of a run, built from its settings."""

from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field

from prunebench.errors import ConfigError, unknown
from prunebench.history.tokens import Tokenizer
from prunebench.models.cache import DiskCache
from prunebench.models.connection import EndpointSettings
from prunebench.models.cross_encoder import CrossEncoder
from prunebench.models.embedder import LocalEmbedder
from prunebench.models.endpoint import Endpoint, EndpointEmbedder
from prunebench.models.ledger import Ledger
from prunebench.models.seq2seq import Seq2Seq
from prunebench.models.toolkit import LanguageModel, Models
from prunebench.scoring.answerers import Answerer, CustomAnswerer, EndpointAnswerer, LocalAnswerer
from prunebench.scoring.judges import Judge
from prunebench.scoring.judges.deepeval_judge import DeepEvalJudge
from prunebench.scoring.judges.local import LocalJudge
from prunebench.scoring.judges.ragas_judge import RagasJudge
from prunebench.settings import Settings
from runners.engine.options import Group, ModelOptions
from strategies import Strategy


class OneModel(Settings):
    model: str


class LocalAnswererSettings(Settings):
    reranker: str
    reader: str


class CustomAnswererSettings(Settings):
    function: str
    version: str | float | None
    concurrency: int = Field(ge=1, le=256)


class LocalJudgeSettings(Settings):
    entailment: str
    reader: str
    reranker: str


class Bench:
    """`run_id` scopes the cached answers of a user's function, which may change without our knowing."""

    def __init__(self, options: ModelOptions, planning: bool = False, run_id: str = "") -> None:
        EndpointSettings.of(options.endpoint, "endpoint")
        self._options, self.run_id = options, run_id
        self.ledger = Ledger(options.max_spend, planning)
        self.cache = DiskCache(Path(options.cache).expanduser())
        self.tokenizer = Tokenizer(options.tokenizer)
        self.endpoints: dict[str, Endpoint] = {}
        self._loaded: dict[tuple[type, str], Any] = {}
        name, settings = self._role("embedder", "local", "endpoint")
        self.models = Models(
            tokenizer=self.tokenizer,
            embedder=EndpointEmbedder(self._endpoint("embedder", settings))
            if name == "endpoint"
            else self._local(LocalEmbedder, OneModel.of(settings, "embedder").model),
            reranker=self._local(CrossEncoder, Models().reranker.name),
            pruner=self._language_model("pruner"),
            summariser=self._language_model("summariser"),
        )

    @cached_property
    def answerer(self) -> Answerer | None:
        name, settings = self._role("answerer", "local", "endpoint", "custom", "none")
        if name == "local":
            local = LocalAnswererSettings.of(settings, "answerer")
            return LocalAnswerer(self._local(CrossEncoder, local.reranker), self._local(Seq2Seq, local.reader))
        if name == "custom":
            own = CustomAnswererSettings.of(settings, "answerer")
            scope = self.run_id if own.version is None else f"version {own.version}"
            return CustomAnswerer(own.function, self.cache, scope, own.concurrency, self.ledger.planning)
        return EndpointAnswerer(self._endpoint("answerer", settings)) if name == "endpoint" else None

    @cached_property
    def judge(self) -> Judge:
        name, settings = self._role("judge", "local", "deepeval", "ragas")
        if name == "local":
            local = LocalJudgeSettings.of(settings, "judge")
            return LocalJudge(
                self._local(CrossEncoder, local.entailment),
                self._local(CrossEncoder, local.reranker),
                self._local(Seq2Seq, local.reader),
            )
        endpoint = self._endpoint("judge", settings)
        return DeepEvalJudge(endpoint) if name == "deepeval" else RagasJudge(endpoint, self.models.embedder)

    @property
    def writer(self) -> LanguageModel:
        """The answerer's language model, for drafting questions."""
        if isinstance(self.answerer, LocalAnswerer):
            return self._local(Seq2Seq, self._options.answerer["reader"])
        if "answerer" not in self.endpoints:
            raise ConfigError("answerer=custom cannot write questions; choose from: none, local, endpoint")
        return self.endpoints["answerer"]

    def runs_locally(self, strategy: Strategy) -> bool:
        return not any(model.remote for model in strategy.uses(self.models))

    def _role(self, role: str, *choices: str) -> tuple[str, Group]:
        settings = dict(getattr(self._options, role))
        if (name := settings.pop("name", None)) not in choices:
            raise unknown(role, name, choices)
        return name, settings

    def _language_model(self, role: str) -> LanguageModel:
        name, settings = self._role(role, "local", "endpoint")
        return (
            self._endpoint(role, settings)
            if name == "endpoint"
            else self._local(Seq2Seq, OneModel.of(settings, role).model)
        )

    def _local(self, kind: type, name: str) -> Any:
        if (kind, name) not in self._loaded:
            self._loaded[kind, name] = kind(self.cache, name, self._options.device)
        return self._loaded[kind, name]

    def _endpoint(self, role: str, overrides: Group) -> Endpoint:
        checked = EndpointSettings.of({**self._options.endpoint, **overrides}, role)
        shared = {"cache": self.cache, "ledger": self.ledger, "tokenizer": self.tokenizer}
        self.endpoints[role] = Endpoint(**shared, role=role, stop_when_down=True, **checked.model_dump())  # type: ignore[arg-type]
        return self.endpoints[role]
