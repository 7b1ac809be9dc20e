"""Recorded usage, in the spellings of the providers, the agents and the tracing conventions."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

from prunebench.history.conversations import Recorded

# For each meaning, its spellings. Some writers count cached tokens beside the input, and reasoning beside the output.
_SPELLINGS = {
    "prompt": """prompt_tokens input_tokens input inputTokens promptTokenCount prompt_token_count prompt promptTokens
        prompt_eval_count""",
    "output": """completion_tokens output_tokens output outputTokens candidatesTokenCount candidates_token_count
        completion completionTokens eval_count""",
    "total": "total_tokens total totalTokens totalTokenCount total_token_count",
    "read beside": "cache_read_input_tokens cacheRead cacheReadInputTokens input_cache_read input_cached_tokens",
    "read": """prompt_tokens_details.cached_tokens input_tokens_details.cached_tokens cached_input_tokens cached_tokens
        cachedContentTokenCount cached_content_token_count cache_read.input_tokens prompt_details.cache_read
        prompt_cache_hit_tokens input_token_details.cache_read details.cache_read_tokens details.cache_read_input_tokens
        cache_read_tokens cachedInputTokens input_tokens.cached extra.cache_read_input_tokens""",
    "written beside": """cache_creation_input_tokens cacheWrite cacheWriteInputTokens input_cache_creation
        input_cache_write_tokens""",
    "written": """cache_creation.input_tokens cache_write.input_tokens cache_write_input_tokens cache_write_tokens
        prompt_details.cache_write prompt_tokens_details.cache_write_tokens prompt_tokens_details.cache_creation_tokens
        input_tokens_details.cache_write_tokens input_token_details.cache_creation details.cache_write_tokens
        details.cache_creation_input_tokens input_tokens.cache_write extra.cache_creation_input_tokens
        extra.cache_write_input_tokens""",
    "written for minutes": """cache_creation.ephemeral_5m_input_tokens input_ephemeral_5m_input_tokens
        input_token_details.ephemeral_5m_input_tokens extra.cache_creation.ephemeral_5m_input_tokens
        prompt_tokens_details.cache_creation_token_details.ephemeral_5m_input_tokens""",
    "written for an hour": """cache_creation.ephemeral_1h_input_tokens input_ephemeral_1h_input_tokens cacheWrite1h
        input_token_details.ephemeral_1h_input_tokens extra.cache_creation.ephemeral_1h_input_tokens
        prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens""",
    "reasoning beside": "thoughtsTokenCount thoughts_token_count output_reasoning output_reasoning_tokens",
    "reasoning": """completion_tokens_details.reasoning_tokens output_tokens_details.reasoning_tokens reasoning_tokens
        reasoning_output_tokens reasoning.output_tokens completion_details.reasoning output_token_details.reasoning
        output_tokens_details.thinking_tokens details.reasoning_tokens reasoningTokens extra.reasoning_output_tokens""",
    "counted elsewhere": """prompt_cache_miss_tokens prompt_tokens_details.text_tokens extra.total_tokens
        completion_tokens_details.text_tokens details.input_tokens details.output_tokens
        input_token_details.text output_token_details.text""",
}
_MEANING_OF = {name: meaning for meaning, names in _SPELLINGS.items() for name in names.split()}
_OF_TOKENS = re.compile(r"token|^(?:input|output|prompt|completion|cache)", re.I)
_NOT_A_COUNT = re.compile(r"cost|price|time|duration|max|limit|per_|/s$|_id$", re.I)


def recorded(usage: Any, dollars: Any = None, cache_is_within: bool = False) -> Recorded | None:
    """`cache_is_within` is for a convention whose input always includes the cached tokens."""
    if not isinstance(usage, dict):
        return None
    found = _of_passes(usage.get("iterations")) or _of_one_pass(usage, cache_is_within)
    if not found.prompt:
        return None
    cost = usage.get("cost")
    dollars = dollars or usage.get("cost_usd") or (cost.get("total") if isinstance(cost, dict) else cost)
    if _is_amount(dollars):
        found = found._replace(dollars=float(dollars))
    return found._replace(fast=True) if usage.get("speed") == "fast" else found


def _of_passes(iterations: Any) -> Recorded | None:
    """Claude's totals add up its own passes over the prompt, and leave out an advisor's or a compaction's."""
    if not isinstance(iterations, list):
        return None
    passes = [each for each in iterations if isinstance(each, dict)]
    first = next((each for each in passes if each.get("type") == "message"), None)
    if first is None or len(passes) == 1:
        return None
    others = tuple((each.get("model"), _of_one_pass(each)) for each in passes if each is not first)
    return _of_one_pass(first)._replace(other_passes=others)


def _of_one_pass(usage: dict[str, Any], cache_is_within: bool = False) -> Recorded:
    counts, unknown = _by_meaning(usage)
    hour = counts["written for an hour"]
    read = counts["read beside"] or counts["read"]
    written = counts["written beside"] or counts["written"] or counts["written for minutes"] + hour
    cached = read + written
    is_within = cache_is_within or "prompt_tokens" in usage or _cache_is_within(counts)
    plain = counts["prompt"] - cached if is_within and counts["prompt"] >= cached else counts["prompt"]
    output = _with_reasoning(counts, prompt=plain + cached)
    return Recorded(plain, read, written, output, min(written, hour), unknown_fields=tuple(unknown))


def _by_meaning(usage: dict[str, Any]) -> tuple[Counter[str], list[str]]:
    """The counts, and the names of the token fields whose meaning is not known."""
    counts: Counter[str] = Counter()
    unknown = []
    for name, count in _counts(usage):
        if meaning := _MEANING_OF.get(name):
            counts[meaning] = counts[meaning] or count
        elif _is_of_tokens(name):
            unknown.append(name)
    return counts, unknown


def _cache_is_within(counts: Counter[str]) -> bool:
    """By the names, unless the total shows that the input already has the cached tokens."""
    if counts["total"] and counts["total"] == counts["prompt"] + counts["output"]:
        return True
    if counts["read beside"] or counts["written beside"]:
        return False
    return bool(counts["read"] or counts["written"])


def _with_reasoning(counts: Counter[str], prompt: int) -> int:
    """Likewise for the output and its reasoning."""
    output, reasoning = counts["output"], counts["reasoning beside"] or counts["reasoning"]
    if counts["total"] == prompt + output:
        return output
    is_beside = counts["reasoning beside"] or reasoning > output or counts["total"] == prompt + output + reasoning
    return output + reasoning if is_beside else output


def _counts(usage: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, int]]:
    """Those above 0, each with its dotted name."""
    for name, value in usage.items():
        if not value:
            continue
        if type(value) is dict:
            yield from _counts(value, f"{prefix}{name}.")
        elif value.isdecimal() if type(value) is str else _is_amount(value):
            yield f"{prefix}{name}", int(value)


@cache
def _is_of_tokens(name: str) -> bool:
    return bool(_OF_TOKENS.search(name)) and not _NOT_A_COUNT.search(name)


def _is_amount(value: Any) -> bool:
    """A DataFrame writes NaN for a number that is missing."""
    return isinstance(value, int | float) and 0 <= value < math.inf
