"""A model's entry in genai-prices' own data, which needs no network. An entry may have several dated rates."""

import datetime
import re
from functools import cache
from typing import Any

from prunebench.errors import require

UNDATED_BEFORE = 978_307_200  # a time with no date falls in the year 2000


@cache
def entry_of(model: str) -> Any:
    snapshot = require("genai_prices.data_snapshot", "logs").get_snapshot()
    plain = re.sub(r"^(?:.*/)?(?:\w+\.)?anthropic\.|^.*/|-v\d(?::\d)?$|@.*$|\[.*\]$", "", model.strip().lower())
    for name in (model, plain, plain.replace(" ", "-"), re.sub(r"[ .]", "-", plain)):
        try:
            return snapshot.find_provider_model(name, None, None, None)[1]
        except LookupError:
            continue
    return None


def rate_at(model: str | None, time: float | None) -> int | None:
    """Which of the model's rates held at that time. None where it has only one, or the time has no date."""
    entry = entry_of(model) if model and time and time > UNDATED_BEFORE else None
    if not entry or not isinstance(entry.prices, list):
        return None
    held = entry.get_prices(datetime.datetime.fromtimestamp(time or 0, datetime.UTC))
    return next(number for number, rate in enumerate(entry.prices) if rate.prices is held)


def price_of(entry: Any, rate: int | None) -> tuple[Any, datetime.date]:
    """With a day on which it held. Where no rate is named, it is that of today's noon."""
    noon = datetime.datetime.now(datetime.UTC).replace(hour=12, minute=0)
    if rate is None or not isinstance(entry.prices, list) or rate >= len(entry.prices):
        return entry.get_prices(noon), noon.date()
    starts = (getattr(later.constraint, "start_date", None) for later in entry.prices[rate + 1 :])
    last_days = [start - datetime.timedelta(days=1) for start in starts if start]
    return entry.prices[rate].prices, min([noon.date(), *last_days])
