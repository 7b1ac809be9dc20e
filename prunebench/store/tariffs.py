"""A tariff as a run folder spells it: the model, and then any further terms, as in "claude-opus-5 | hour"."""

from typing import Annotated

from pydantic import PlainSerializer, PlainValidator

from prunebench.billing.tariffs import Tariff

_FLAGS = ("hour", "fast", "uncached")


def _spelled(tariff: Tariff) -> str:
    terms = [flag for flag in _FLAGS if getattr(tariff, flag)]
    if tariff.outlasts:
        terms.append(str(tariff.outlasts))
    if tariff.rate is not None:
        terms.append(f"rate {tariff.rate}")
    return " | ".join([tariff.model, *terms])


def _read(stored: Tariff | str | None) -> Tariff:
    if isinstance(stored, Tariff):
        return stored
    model, *terms = (stored or "").split(" | ")
    outlasts = next((int(term) for term in terms if term.isdecimal()), 0)
    rate = next((int(term.removeprefix("rate ")) for term in terms if term.startswith("rate ")), None)
    hour, fast, uncached = (flag in terms for flag in _FLAGS)
    return Tariff(model, hour, fast, uncached, outlasts, rate)


StoredTariff = Annotated[Tariff, PlainValidator(_read), PlainSerializer(_spelled)]
