"""The prices of a run: those of the log's own models, or a preset, and the user's overrides on top."""

import datetime
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from prunebench.billing.catalogue import entry_of, price_of
from prunebench.billing.prices import Prices
from prunebench.billing.tariffs import Tariff
from prunebench.errors import ConfigError, unknown

Values = dict[str, Any]

# platform.claude.com/docs/en/build-with-claude/prompt-caching
_ANTHROPIC: Values = {
    **{"model": "Claude Sonnet 5", "as_of": "2026-12-25", "input": 2.0, "output": 10.0},
    **{"cache_read": 0.1, "cache_write": 1.25, "cache_seconds": 300, "cache_breakpoints": True},
    "pruner": {"input": 1.0, "output": 5.0},  # Claude Haiku 4.5
}
HOUR_WRITE = 2.0  # times the input price
_HOUR: Values = {"cache_write": HOUR_WRITE, "cache_seconds": 3600}
# developers.openai.com/api/docs/guides/prompt-caching
_OPENAI: Values = {
    **{"model": "GPT-4.1", "as_of": "2026-12-25", "input": 2.0, "output": 8.0},
    **{"cache_read": 0.25, "cache_write": 1.0, "cache_seconds": 300, "cache_step": 128},
    "pruner": {"input": 0.4, "output": 1.6},  # GPT-4.1 mini
}
PRESETS = {
    "auto": _ANTHROPIC,  # for a log that names no model
    "anthropic": _ANTHROPIC,
    "anthropic_hour": _ANTHROPIC | _HOUR,
    "openai": _OPENAI,
    "no_cache": _ANTHROPIC | {"caching": False},
}
_KEPT_WITH_ANOTHER_MODEL = {"anthropic_hour": ("cache_write", "cache_seconds"), "no_cache": ("caching",)}

# The least that is cached, where it is not 1,024 tokens. Gemini's are from ai.google.dev/gemini-api/docs/caching
_MINIMUMS = {
    r"opus-[5-9]|fable|mythos-\d|(sonnet|haiku)-(5-[5-9]|[6-9])(?!\d)": 512,
    r"opus-4-[56]|haiku-4-5|gemini-[3-9]": 4096,
    r"opus-4-7|mythos|haiku|gemini-2": 2048,
}
# DeepSeek says "a few hours to a few days": api-docs.deepseek.com/guides/kv_cache
_LIFETIMES = {r"^gpt-5\.5": 86_400, r"deepseek": 7200}
_HIGHEST_MULTIPLES = {"cache_read": 0.5, "cache_write": 2.0}  # of the input price, at any provider
_CACHE_FIELDS = {"caching", "cache_seconds"}


class PriceList:
    def __init__(self, settings: Mapping[str, Any], known: Mapping[Tariff, Values] | None = None) -> None:
        """`known` holds the prices that a finished run found, so that its figures never move."""
        self._own = dict(settings)
        self._preset = self._own.pop("preset", None)
        if self._preset not in (None, *PRESETS):
            raise unknown("prices", self._preset, PRESETS)
        self.used = {tariff: Prices.of(values, "prices") for tariff, values in (known or {}).items()}
        self._default = self._resolve(Tariff())

    @property
    def follows_log(self) -> bool:
        return self._preset == "auto" and "model" not in self._own

    @property
    def are_listed(self) -> bool:
        return self._preset == "auto" and not self._own

    def of(self, tariff: Tariff) -> Prices:
        if tariff not in self.used:
            self.used[tariff] = self._resolve(tariff) if self.follows_log else self._default
        return self.used[tariff]

    def with_a_cache(self, tariff: Tariff) -> Prices:
        """The same, had the conversation used its provider's cache."""
        return (
            self._resolve(tariff._replace(uncached=False)) if tariff.uncached and self.follows_log else self.of(tariff)
        )

    @property
    def label(self) -> str:
        return self.label_of(self.used)

    def label_of(self, tariffs: Iterable[Tariff]) -> str:
        """Each model once, with all the terms of its cache."""
        by_model: dict[str, dict[str, None]] = {}
        for prices in [self.of(tariff) for tariff in list(tariffs)] or [self._default]:
            by_model.setdefault(prices.source, {})[prices.cache_in_words] = None
        labels = (f"{source}, {' or '.join(terms)}" for source, terms in by_model.items())
        return "; ".join(labels).replace(" or with prompt caching for ", " or ")

    @property
    def warnings(self) -> list[str]:
        stand_ins = [
            f"the price of {model} is not known, so that of {self._default.model} stands in; "
            "set prices.model, or prices.input and prices.output"
            for model in self._unlisted_models()
        ]
        mistaken = [
            f"prices.{name}={self._own[name]} is a multiple of the input price, but it looks like dollars"
            for name in _HIGHEST_MULTIPLES
            if self._looks_like_dollars(name)
        ]
        return stand_ins + mistaken

    def _unlisted_models(self) -> list[str]:
        if not self.follows_log or "input" in self._own:
            return []
        models = dict.fromkeys(tariff.model for tariff in self.used)
        return [model for model in models if model and not listed(model)]

    def _looks_like_dollars(self, name: str) -> bool:
        value, usual = self._own.get(name), PRESETS[self._preset or "auto"][name]
        if not value or value == usual:
            return False
        usual_dollars = [usual * prices.input for prices in (self._default, *self.used.values())]
        return value > _HIGHEST_MULTIPLES[name] or any(abs(value - dollars) < 1e-9 for dollars in usual_dollars)

    def _resolve(self, tariff: Tariff) -> Prices:
        own = dict(self._own)
        if not self._preset and {"model", "as_of", "input", "output", "pruner"} <= own.keys():
            return Prices.of(own, "prices")  # a whole price list of the user's
        found = self._listed_for(tariff)
        if found:
            own.pop("model", None)
        values = _under(tariff, self._with_the_preset(found))
        if isinstance(own.get("pruner"), dict):
            own["pruner"] = values["pruner"] | own["pruner"]
        changed = [name for name in own if name not in ("model", "as_of") and own[name] != values.get(name, ...)]
        is_the_logs = self.follows_log and _CACHE_FIELDS.isdisjoint(changed)
        return Prices.of(values | own | {"overridden": changed, "cache_is_the_logs": is_the_logs}, "prices")

    def _listed_for(self, tariff: Tariff) -> Values | None:
        """The list price of the model that the user names or, failing that, of the log's."""
        named = self._own.get("model")
        if not named:
            return listed(tariff.model, tariff.rate) if tariff.model else None
        found = listed(str(named))
        if not found and self._own.keys().isdisjoint(("input", "output")):
            raise ConfigError(
                f"the price of {named} is not known; check its name, or set prices.input and prices.output"
            )
        return found

    def _with_the_preset(self, found: Values | None) -> Values:
        preset = PRESETS[self._preset or "auto"]
        kept = {name: preset[name] for name in _KEPT_WITH_ANOTHER_MODEL.get(self._preset, ())}
        return (found or preset) | kept


def _under(tariff: Tariff, listed_values: Values) -> Values:
    values = listed_values | _HOUR if tariff.hour else dict(listed_values)
    values["cache_seconds"] = max(values["cache_seconds"], tariff.outlasts)
    if tariff.uncached:
        values["caching"] = False
    if tariff.fast:  # platform.claude.com/docs/en/build-with-claude/fast-mode
        multiple = 6 if re.search(r"opus-4[-.][67]", tariff.model) else 2
        values |= {name: values[name] * multiple for name in ("input", "output")}
        values["model"] += " in fast mode"
    return values


@cache
def listed(model: str, rate: int | None = None) -> Values | None:
    entry = entry_of(model)
    return _values(entry.id, entry.name or entry.id, *price_of(entry, rate)) if entry else None


def _values(id: str, name: str, price: Any, day: datetime.date) -> Values | None:
    input = _base(price.input_mtok)
    if not input:
        return None
    read, write = _base(price.cache_read_mtok), _base(price.cache_write_mtok)
    values = (_ANTHROPIC if "claude" in id else _OPENAI) | {
        "model": name,
        "as_of": day.isoformat(),
        "input": input,
        "output": _base(price.output_mtok),
        "caching": bool(read),
        "cache_read": round(read / input, 6),
        "cache_write": round(write / input, 6) or 1.0,
    }
    if tiers := getattr(price.input_mtok, "tiers", None):
        multiples = {"input": _highest_multiple(price.input_mtok), "output": _highest_multiple(price.output_mtok)}
        values["long_context"] = {"above": tiers[-1].start, **multiples}
    return values | _cache_terms(id, charges_for_writes=bool(write))


def _base(price: Any) -> float:
    """A price is a number, or has tiers for long prompts above its base."""
    return float(getattr(price, "base", price) or 0)


def _highest_multiple(price: Any) -> float:
    tiers = getattr(price, "tiers", None)
    return float(tiers[-1].price) / _base(price) if tiers else 1.0


def _cache_terms(id: str, charges_for_writes: bool) -> Values:
    """Where they differ from its provider's usual ones."""
    if id.startswith("gpt") and charges_for_writes:  # from GPT-5.6 on, writes end with the request
        return {"cache_breakpoints": True, "cache_markers": False, "cache_step": 1, "cache_seconds": 1800}
    terms = {}
    for field, table in (("cache_minimum", _MINIMUMS), ("cache_seconds", _LIFETIMES)):
        if matching := [value for pattern, value in table.items() if re.search(pattern, id)]:
            terms[field] = matching[0]
    return terms
