"""The prices of a run: those of the log's own models, or a preset, and the user's overrides on top."""

import datetime
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from prunebench.billing.prices import Prices
from prunebench.billing.tariffs import Tariff
from prunebench.errors import ConfigError, require, unknown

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
_CACHE_FIELDS = {"caching", "cache_seconds"}


class PriceList:
    def __init__(self, settings: Mapping[str, Any], known: Mapping[str, Values] | None = None) -> None:
        """`known` holds the prices that a finished run found, so that its figures never move."""
        self._own = dict(settings)
        self._preset = self._own.pop("preset", None)
        if self._preset not in (None, *PRESETS):
            raise unknown("prices", self._preset, PRESETS)
        self.used = {model: Prices.of(values, "prices") for model, values in (known or {}).items()}
        self._default = self._resolve(Tariff())

    @property
    def follows_log(self) -> bool:
        return self._preset == "auto" and "model" not in self._own

    @property
    def are_listed(self) -> bool:
        return self._preset == "auto" and not self._own

    def of(self, tariff: str | None) -> Prices:
        """By the name of a `Tariff`, which may be just a model's."""
        if (name := tariff or "") not in self.used:
            self.used[name] = self._resolve(Tariff.named(name)) if self.follows_log else self._default
        return self.used[name]

    def with_a_cache(self, tariff: str) -> Prices:
        """The same, had the conversation used its provider's cache."""
        terms = Tariff.named(tariff)
        return self._resolve(terms._replace(uncached=False)) if terms.uncached and self.follows_log else self.of(tariff)

    @property
    def label(self) -> str:
        return self.label_of(self.used)

    def label_of(self, tariffs: Iterable[str]) -> str:
        """Each model once, with all the terms of its cache."""
        by_model: dict[str, dict[str, None]] = {}
        for prices in [self.of(tariff) for tariff in list(tariffs)] or [self._default]:
            by_model.setdefault(prices.source, {})[prices.cache_in_words] = None
        labels = (f"{source}, {' or '.join(terms)}" for source, terms in by_model.items())
        return "; ".join(labels).replace(" or with prompt caching for ", " or ")

    @property
    def warnings(self) -> list[str]:
        found = [
            f"the price of {model} is not known, so that of {self._default.model} stands in; "
            "set prices.model, or prices.input and prices.output"
            for model in dict.fromkeys(Tariff.named(name).model for name in self.used)
            if model and self.follows_log and "input" not in self._own and not listed(model)
        ]
        for name, most in (("cache_read", 0.5), ("cache_write", 2.0)):
            value, usual = self._own.get(name), PRESETS[self._preset or "auto"][name]
            in_dollars = value and any(
                abs(value - usual * p.input) < 1e-9 for p in [self._default, *self.used.values()]
            )
            if value and value != usual and (value > most or in_dollars):
                found.append(f"prices.{name}={value} is a multiple of the input price, but it looks like dollars")
        return found

    def _resolve(self, tariff: Tariff) -> Prices:
        own, preset = dict(self._own), PRESETS[self._preset or "auto"]
        if not self._preset and {"model", "as_of", "input", "output", "pruner"} <= own.keys():
            return Prices.of(own, "prices")  # a whole price list of the user's
        model = own.get("model") or tariff.model
        found = listed(str(model)) if model else None
        if own.get("model") and not found and not {"input", "output"} & own.keys():
            raise ConfigError(
                f"the price of {model} is not known; check its name, or set prices.input and prices.output"
            )
        if found:
            own.pop("model", None)
        values = (found or preset) | {name: preset[name] for name in _KEPT_WITH_ANOTHER_MODEL.get(self._preset, ())}
        values = _under(tariff, values)
        if isinstance(own.get("pruner"), dict):
            own["pruner"] = values["pruner"] | own["pruner"]
        changed = [name for name in own if name not in ("model", "as_of") and own[name] != values.get(name, ...)]
        is_the_logs = self.follows_log and _CACHE_FIELDS.isdisjoint(changed)
        return Prices.of(values | own | {"overridden": changed, "cache_is_the_logs": is_the_logs}, "prices")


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
def listed(model: str) -> Values | None:
    """Today's price in genai-prices' own data, which needs no network."""
    snapshot = require("genai_prices.data_snapshot", "logs").get_snapshot()
    plain = re.sub(r"^(?:.*/)?(?:\w+\.)?anthropic\.|^.*/|-v\d(?::\d)?$|@.*$|\[.*\]$", "", model.strip().lower())
    for name in (model, plain, plain.replace(" ", "-"), re.sub(r"[ .]", "-", plain)):
        try:
            _, entry = snapshot.find_provider_model(name, None, None, None)
        except LookupError:
            continue
        now = datetime.datetime.now(datetime.UTC)
        return _values(entry.id, entry.name or entry.id, entry.get_prices(now), now.date())
    return None


def _values(id: str, name: str, price: Any, day: datetime.date) -> Values | None:
    def base(field: str) -> float:
        value = getattr(price, field, None)
        return float(getattr(value, "base", value) or 0)

    def dearest(field: str) -> float:
        tiers = getattr(getattr(price, field), "tiers", None)
        return float(tiers[-1].price) / base(field) if tiers else 1.0

    if not (input := base("input_mtok")):
        return None
    read, write = base("cache_read_mtok"), base("cache_write_mtok")
    values = (_ANTHROPIC if "claude" in id else _OPENAI) | {
        **{"model": name, "as_of": day.isoformat(), "input": input, "output": base("output_mtok")},
        **{"caching": bool(read), "cache_read": round(read / input, 6), "cache_write": round(write / input, 6) or 1.0},
    }
    if tiers := getattr(price.input_mtok, "tiers", None):
        multiples = {"input": dearest("input_mtok"), "output": dearest("output_mtok")}
        values["long_context"] = {"above": tiers[-1].start, **multiples}
    if id.startswith("gpt") and write:  # from GPT-5.6 on, writes cost extra, end with the request and last half an hour
        return values | {"cache_breakpoints": True, "cache_markers": False, "cache_step": 1, "cache_seconds": 1800}
    for field, table in (("cache_minimum", _MINIMUMS), ("cache_seconds", _LIFETIMES)):
        if matching := [value for pattern, value in table.items() if re.search(pattern, id)]:
            values[field] = matching[0]
    return values
