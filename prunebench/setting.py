"""A setting: all that decides what is sent. A replay, `prune`, the hooks and the line to paste take this one record."""

import json
import shlex
from typing import Any, Literal

from pydantic import field_validator

from prunebench.billing.prices import CacheTerms
from prunebench.errors import unknown
from prunebench.imports import name_of
from prunebench.keys import without_keys
from prunebench.validation import Validated

RULES = ("bound_thinking", "alternate")
Role = Literal["tokenizer", "embedder", "pruner", "summariser"]


class Setting(Validated):
    """A strategy with all else that decides what is sent. recommendation.json holds one under `setting`.

    Args:
        strategy: The strategy's name.
        params: Its parameters. The other fields are the arguments of `prune` with the same names.

    Example:
        messages = prune(messages, Setting(strategy="rir", params={"threshold": 0.3}))
    """

    strategy: str = "full"
    params: dict[str, Any] = {}  # noqa: RUF012
    rules: tuple[str, ...] = ()  # further rules of the provider
    clip: bool = False  # whether a result in the running step may be clipped to fit
    breakpoints: bool = False  # whether to mark where the provider should cache
    times: bool = True  # whether the pruner may read the times that messages carry
    prompt_cache: CacheTerms = CacheTerms()
    # Those that are not the default: a local model's name, or an endpoint's settings.
    models: dict[Role, str | dict[str, Any]] = {}  # noqa: RUF012

    @field_validator("rules", mode="before")
    @classmethod
    def _known(cls, given: Any) -> tuple[str, ...]:
        rules = {given} if isinstance(given, str) else set(given or ())
        if others := rules - set(RULES):
            raise unknown("rule", min(others, key=str), RULES)
        return tuple(sorted(rules))

    @property
    def arguments(self) -> dict[str, Any]:
        """Those of `prune` beside the strategy's own, where they are not the default."""
        return self.model_dump(mode="json", exclude={"strategy", "params"}, exclude_defaults=True)

    @property
    def label(self) -> str:
        """As a run's cell with the same strategy and parameters has it."""
        params = without_keys(json.loads(json.dumps(self.params, default=name_of)))
        return " ".join([self.strategy, *(f"{name}={override(value)}" for name, value in params.items())])

    def python(self, is_function: bool = False, passes_query: bool = False) -> str:
        """The line to paste. A user's function stands by its own name."""
        if not is_function:
            query = ", query=question" if passes_query else ""
            return f'messages = prune(messages, "{self.strategy}"{query}{_keywords(self.params | self.arguments)})'
        if not self.arguments:
            return f"messages = {self.strategy}(messages{_keywords(self.params)})"
        own = {"kwargs": self.params} if self.params else {}
        return f"messages = prune(messages, {self.strategy}{_keywords(own | self.arguments)})"

    def overrides(self, prices: dict[str, Any]) -> str:
        """The same on the command line, where the prices decide the breakpoints and the cache's terms."""
        found: dict[str, Any] = {"strategy": self.strategy}
        found |= {f"strategy.{name}": value for name, value in self.params.items()}
        found |= {name: value for name, value in self.arguments.items() if name in ("rules", "clip")}
        for role, model in self.models.items():
            found |= _model_overrides(role, model)
        if prices.get("preset", "auto") != "auto":
            found["prices"] = prices["preset"]
        found |= {f"prices.{name}": value for name, value in prices.items() if name != "preset"}
        return shlex.join(f"{name}={override(value)}" for name, value in found.items())


def _model_overrides(role: Role, model: str | dict[str, Any]) -> dict[str, Any]:
    if isinstance(model, dict):
        return {role: "endpoint"} | {f"{role}.{name}": value for name, value in model.items()}
    return {role if role == "tokenizer" else f"{role}.model": model}


def _keywords(arguments: dict[str, Any]) -> str:
    return "".join(f", {name}={value!r}" for name, value in arguments.items())


def override(value: Any) -> str:
    """A value as the command line spells it."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{override(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(override, value)) + "]"
    plain = isinstance(value, str) and value.replace(".", "_").isidentifier() and value.isascii()
    return value if plain and value not in ("null", "true", "false") else json.dumps(value, ensure_ascii=False)
