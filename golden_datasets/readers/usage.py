"""Recorded usage, in the spellings of the providers, the agents and the tracing conventions."""

import math
from typing import Any

from prunebench.history.conversations import Recorded

_PROMPT = ("prompt_tokens", "input_tokens", "input", "inputTokens", "promptTokenCount", "prompt_token_count", "prompt")
_OUTPUT = (
    "completion_tokens",
    "output_tokens",
    "output",
    "outputTokens",
    "candidatesTokenCount",
    "candidates_token_count",
    "completion",
)
# Some count the cached tokens beside the input, and some within it.
_READ_BESIDE = (
    "cache_read_input_tokens",
    "cacheRead",
    "cacheReadInputTokens",
    "input_cache_read",
    "input_cached_tokens",
)
_READ_WITHIN = (
    *(
        "prompt_tokens_details.cached_tokens",
        "input_tokens_details.cached_tokens",
        "cached_input_tokens",
        "cached_tokens",
    ),
    *("cachedContentTokenCount", "cache_read.input_tokens", "prompt_details.cache_read", "prompt_cache_hit_tokens"),
)
_WRITTEN = (
    *(
        "cache_creation_input_tokens",
        "cacheWrite",
        "cacheWriteInputTokens",
        "input_cache_creation",
        "cache_creation.input_tokens",
    ),
    *(
        "prompt_details.cache_write",
        "prompt_tokens_details.cache_write_tokens",
        "input_tokens_details.cache_write_tokens",
    ),
)


def recorded(usage: Any, dollars: Any = None) -> Recorded | None:
    if not isinstance(usage, dict):
        return None
    flat = dict(usage)
    for key, value in usage.items():
        if type(value) is dict:
            flat.update({f"{key}.{name}": number for name, number in value.items()})
    prompt, written, beside = _count(flat, _PROMPT), _count(flat, _WRITTEN), _count(flat, _READ_BESIDE)
    read = beside or _count(flat, _READ_WITHIN)
    counted_beside = "prompt_tokens" not in flat and not flat.keys().isdisjoint(
        (*_READ_BESIDE, "cache_creation_input_tokens")
    )
    plain = prompt if counted_beside or prompt < read + written else prompt - read - written
    output = _count(flat, _OUTPUT) + _count(flat, ("thoughtsTokenCount", "thoughts_token_count", "output_reasoning"))
    dollars = dollars or flat.get("cost.total") or flat.get("cost_usd") or flat.get("cost")
    hour = min(written, _count(flat, ("cache_creation.ephemeral_1h_input_tokens",)))
    found = Recorded(plain, read, written, output, hour, float(dollars) if _is_amount(dollars) else None)
    return found if found.prompt else None


def _count(flat: dict[str, Any], names: tuple[str, ...]) -> int:
    for name in names:
        if value := flat.get(name):
            return int(value) if _is_amount(value) or str(value).isdecimal() else 0
    return 0


def _is_amount(value: Any) -> bool:
    """A DataFrame writes NaN for a number that is missing."""
    return isinstance(value, int | float) and 0 <= value < math.inf
