"""The log that a hook writes: a line for each request, with no conversation text. `compare` reads it."""

from typing import Any, Literal

from pydantic import BaseModel

MARK, FORMAT_VERSION = "prunebench_log", 1
Side = Literal["treated", "control", "shadow"]


class LogLine(BaseModel):
    prunebench_log: int = FORMAT_VERSION
    time: float
    conversation: str  # a digest
    side: Side
    holdout: float
    setting: str
    model: str | None = None
    # Our own counts. They are None where the history could not be read.
    tokens: int | None = None  # of the whole history
    tokens_pruned: int | None = None  # what the setting leaves of it, whether or not that was sent
    tokens_sent: int | None = None
    user_turns: int = 0  # so far
    rereads: int = 0  # this and the next are of the step before this request
    failed_calls: int = 0
    caches_for_an_hour: bool = False  # which costs more, and which not every framework's usage tells
    fell_back: bool = False  # pruning failed, and the whole history was sent
    usage: dict[str, Any] | None = None  # as the provider recorded it; None where the request failed
