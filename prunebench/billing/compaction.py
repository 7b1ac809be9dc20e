"""A conversation's requests, had the agent compacted its history whenever the prompt passed a limit.

The figures are means over 61 real compactions in three teams' Claude Code transcripts, less those at points with none.
"""

import numpy as np

from prunebench.billing import traffic

SUMMARY_TOKENS = 3700
AFTER_A_COMPACTION = 11_000  # tokens over the system prompt and the tools
FETCHED_AGAIN = 15_200  # tokens by which the prompt then grows more than it would have
EXTRA_REQUESTS = 2.8
_SHARED_STARTS = ("recent", "prefix", "recent_entry", "entry")


def compacted(table: np.ndarray, system_tokens: float, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """The requests with their shorter prompts, and those that are added: the summaries, and the reads after them."""
    tokens, shorter = table["tokens"].astype(float), table.copy()
    restart = system_tokens + AFTER_A_COMPACTION + FETCHED_AGAIN
    removed, extra, start = np.zeros(len(table)), [], 1
    compactions = []
    while len(over := np.flatnonzero(tokens[start:] - removed[start:] > max(limit, restart))):
        at = start + int(over[0])
        size, step = tokens[at] - removed[at], table["step"][at]
        held = max(table["recent"][at] - removed[at], 0)
        extra.append(_request(step, size, cached=held, output=SUMMARY_TOKENS))
        extra.append(_request(step, restart, restart, traffic.REREAD_CALL_TOKENS)._replace(weight=EXTRA_REQUESTS))
        removed[at:] = tokens[at] - restart
        compactions.append(at)
        start = at + 1
    floor = np.minimum(tokens, system_tokens)
    shorter["tokens"] = shorter["marked"] = np.maximum(tokens - removed, floor)
    for name in _SHARED_STARTS:
        shorter[name] = np.maximum(table[name] - removed, np.minimum(table[name], floor))
        shorter[name][compactions] = np.minimum(table[name], floor)[compactions]
    return shorter, np.array(extra, traffic.ROW)


def _request(step: float, tokens: float, cached: float, output: float) -> traffic.Row:
    """Nothing reads it later, so it writes nothing new to the cache."""
    return traffic.Row(step=step, output=output, tokens=tokens, recent=cached, recent_entry=cached, marked=cached)
