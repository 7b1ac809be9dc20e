"""What a strategy is, and how one is found by name."""

import importlib
import importlib.util
import pkgutil
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, TypeVar, TypeVarTuple, cast

import numpy as np

from prunebench.billing.prices import CacheTerms
from prunebench.errors import ConfigError, unknown
from prunebench.history import History
from prunebench.history.pruned import Pruned
from prunebench.imports import see_working_folder
from prunebench.models.cache import key_of
from prunebench.models.embedder import EMBEDDED_TOOL_CHARACTERS
from prunebench.models.toolkit import Model, Models
from prunebench.models.usage import Shared
from prunebench.setting import Setting
from prunebench.validation import Validated
from strategies.parts.selection import Ranking, select
from strategies.parts.traffic import Axes, Traffic

T = TypeVar("T")
Ts = TypeVarTuple("Ts")
_registry: dict[str, type["Strategy"]] = {}


@dataclass(frozen=True)
class Request:
    """All that a pruner sees. prunebench makes it, and passes it to `Strategy.rank`.

    Attributes:
        history: The messages so far, with their turns and units.
        query: The text to keep relevant messages for.
        models: The tokenizer, the embedder and the language models.

    Example:
        sizes = request.models.tokenizer.of_messages(request.history)
    """

    history: History
    query: str
    models: Models
    rules: frozenset[str] = frozenset()  # further rules of the user's provider
    clip: bool = False  # whether a result in the running step may be clipped to fit
    prompt_cache: CacheTerms = CacheTerms()  # noqa: RUF009

    @classmethod
    def under(cls, setting: Setting, history: History, models: Models, query: str | None = None) -> "Request":
        """The query is the last user message unless given."""
        return cls(
            history=history,
            query=history.query if query is None else query,
            models=models,
            rules=frozenset(setting.rules),
            clip=setting.clip,
            prompt_cache=setting.prompt_cache,
        )

    def earlier(self, position: int) -> "Request":
        """The request that sent the first `position` messages."""
        history = self.history.at(position)
        return replace(self, history=history, query=history.query)

    @property
    def terms(self) -> Hashable:
        """Equal for two requests of a conversation that a strategy treats alike, so far as the earlier one goes."""
        models = self.models.tokenizer.name, self.models.embedder.name
        return self.rules, self.clip, self.prompt_cache, self.history.protection, models

    @property
    def tokens(self) -> int:
        return self.models.tokenizer.of_history(self.history)

    def derived(self, compute: Callable[["Request", *Ts], T], *arguments: *Ts) -> T:
        """For what depends on the request alone, so that all cells share it. The result must not be changed."""
        work = self.history.derived(_SharedWork)
        variant = (*arguments, len(self.history), self.query, self.models.embedder.name, self.models.tokenizer.name)
        if (compute, variant) not in work.done:
            name = key_of(compute.__qualname__, *variant)
            work.done.setdefault((compute, variant), Shared.compute(name, lambda: compute(self, *arguments)))
        return cast(T, work.done[compute, variant].charged())

    def cosines(self, tool_characters: int = EMBEDDED_TOOL_CHARACTERS) -> np.ndarray:
        """Each message's cosine to the query."""
        return self.derived(_cosines, tool_characters)


class _SharedWork:
    def __init__(self, history: History) -> None:
        self.done: dict[Hashable, Shared[Any]] = {}


def _cosines(request: Request, tool_characters: int) -> np.ndarray:
    embedder = request.models.embedder
    vectors = embedder.of_messages(request.history, tool_characters)
    embedder.charge_for_newest(request.history, tool_characters)
    return embedder.cosines(vectors, request.query)


def prefetch_queries(requests: Sequence[Request]) -> None:
    if requests:
        requests[0].models.embedder.of_queries([request.query for request in requests])


class Strategy(Validated):
    """A pruner. Its fields are its parameters, and its `name` is how a run or `prune` asks for it.

    Most strategies define `rank` alone. One that adds messages defines `prune`.

    Example:
        class Newest(Strategy):
            name = "newest"
            max_tokens: int = 1000

            def rank(self, request: Request) -> Ranking:
                return Ranking(request.history.unit_starts[::-1], max_tokens=self.max_tokens)
    """

    name: ClassVar[str]
    does: ClassVar[str] = ""  # a phrase for the report, such as "keeps the last turns"
    control: ClassVar[bool] = False
    foreign: ClassVar[bool] = False  # someone else's pruner, whose output is scored as it is
    asks_model_every_request: ClassVar[bool] = False

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if "name" in vars(cls):
            _registry[cls.name] = cls

    @classmethod
    def default_grid(cls, traffic: Traffic) -> list[Axes]:
        """The sets of axes that a search tries. With none, the strategy runs only where it is named."""
        return []

    @classmethod
    def misfit(cls, traffic: Traffic) -> str | None:
        """Why a search of this traffic should leave it out."""
        return None

    @property
    def parts(self) -> Sequence["Strategy"]:
        """The strategies that do the work: this one, or a chain's steps."""
        return [self]

    @property
    def is_ours(self) -> bool:
        return all(not part.foreign and type(part).__module__ in _import_bundled() for part in self.parts)

    @property
    def edits_rarely(self) -> bool:
        """Whether it mostly appends to its last output, so that thinking made since an edit is worth keeping."""
        return False

    def rank(self, request: Request) -> Ranking:
        raise NotImplementedError(f"{type(self).__name__} must define rank or prune")

    def prune(self, request: Request) -> Pruned:
        return select(request.history, self.rank(request), request.models.tokenizer)

    def why_dropped(self, score: float | None) -> str:
        """For the report, as in "it was dropped because …". `score` is the message's own in the ranking."""
        return "the pruner did not return it" if self.foreign else "it ranked too low to be kept"

    def prefetch(self, requests: Sequence[Request]) -> None:
        """A sweep calls this before it prunes the requests, so that a local model can take their inputs in batches."""

    def uses(self, models: Models) -> list[Model]:
        """The models to check before a run starts. Raises ConfigError if the setting cannot work with them."""
        return []


@cache
def _import_bundled() -> set[str]:
    """Returns the modules' names."""
    folder = Path(__file__).parent.parent
    places = ((folder, "strategies."), (folder / "peers", "strategies.peers."))
    modules = (module for path, package in places for module in pkgutil.iter_modules([str(path)], package))
    return {importlib.import_module(module.name).__name__ for module in modules}


def names() -> list[str]:
    """Return the names of all strategies, in alphabetical order.

    Example:
        assert "rir" in names()
    """
    _import_bundled()
    return sorted(_registry)


def strategy_class(name: str) -> type[Strategy]:
    _import_bundled()
    if name not in _registry and str(name).isidentifier():
        see_working_folder()
        if importlib.util.find_spec(f"strategies.{name}"):
            importlib.import_module(f"strategies.{name}")
    if name not in _registry:
        raise unknown("strategy", name, _registry)
    return _registry[name]


def create(name: str, /, **params: Any) -> Strategy:
    """Make a strategy, and raise PrunebenchError if its name or a parameter is wrong.

    Args:
        name: One of `names()`.
        **params: Its parameters.

    Example:
        strategy = create("top_k", top_k=5)
    """
    return strategy_class(name).of(params, name)


def as_step(given: Any) -> dict[str, Any]:
    """A strategy's name and parameters, from a name, a function, a strategy or such a mapping."""
    if isinstance(given, type) and issubclass(given, Strategy):
        return {"name": given.name}
    if isinstance(given, Strategy):
        return {"name": given.name, **{key: getattr(given, key) for key in sorted(given.model_fields_set)}}
    if callable(given):
        return {"name": "custom", "function": given}
    if isinstance(given, str):
        return {"name": given}
    if isinstance(given, Mapping) and isinstance(given.get("name"), str):
        return dict(given)
    if isinstance(given, Mapping) and "name" in given:
        return with_params(as_step(given["name"]), {key: value for key, value in given.items() if key != "name"})
    raise ConfigError(f"{given!r} names no strategy; write it as {{name: fifo, max_tokens: 4000}}")


def with_params(step: dict[str, Any], params: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a user's function are its own arguments."""
    if not callable(step.get("function")) or not params:
        return {**step, **params}
    arguments = {key: value for key, value in params.items() if key != "kwargs"}
    return {**step, "kwargs": {**step.get("kwargs", {}), **params.get("kwargs", {}), **arguments}}
