"""What a pruner's own model calls take, counted the same whether or not they were cached."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Usage:
    key: bytes  # equal for equal calls, which production would make once
    seconds: float
    prompt_tokens: int = 0
    completion_tokens: int = 0


@dataclass
class Meter:
    calls: list[Usage] = field(default_factory=list)
    waited: float = 0.0  # spent in models just now, which depends on what the cache held


@dataclass
class Timer:
    nested: float = 0.0
    seconds: float = 0.0  # once it has ended


_meter: ContextVar[Meter | None] = ContextVar("meter", default=None)
_timer: ContextVar[Timer | None] = ContextVar("timer", default=None)
seconds_by_activity: defaultdict[str, float] = defaultdict(float)


@contextmanager
def metered() -> Iterator[Meter]:
    meter = Meter()
    token = _meter.set(meter)
    try:
        yield meter
    finally:
        _meter.reset(token)


def record(usage: Usage) -> None:
    if meter := _meter.get():
        meter.calls.append(usage)


@dataclass(frozen=True)
class Shared(Generic[T]):
    """Work that one cell did and others reuse. Each is charged for it, as it would be alone in production."""

    value: T
    calls: list[Usage]

    @classmethod
    def compute(cls, key: bytes, work: Callable[[], T]) -> "Shared[T]":
        with metered() as meter:
            began = time.perf_counter()
            value = work()
            seconds = time.perf_counter() - began
        if outer := _meter.get():
            outer.waited += seconds
        return cls(value, [*meter.calls, Usage(key, seconds - meter.waited)])

    def charged(self) -> T:
        for usage in self.calls:
            record(usage)
        return self.value


@contextmanager
def waiting_for(activity: str) -> Iterator[Timer]:
    """Time a model call or a model's loading, apart from any such wait inside it."""
    outer, timer = _timer.get(), Timer()
    token = _timer.set(timer)
    began = time.perf_counter()
    try:
        yield timer
    finally:
        elapsed = time.perf_counter() - began
        _timer.reset(token)
        timer.seconds = elapsed - timer.nested
        seconds_by_activity[activity] += timer.seconds
        if outer:
            outer.nested += elapsed
        elif meter := _meter.get():
            meter.waited += elapsed
