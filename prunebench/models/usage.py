"""What a pruner's own model calls take, counted the same whether or not they were cached."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from prunebench.turns import aside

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
    computes: bool
    nested: float = 0.0
    seconds: float = 0.0  # once it has ended


class _SharedClock:
    """It runs at 1/n of real time while n threads compute, so that each is charged for its share of the processor."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._time, self._read_at, self._computing = 0.0, time.perf_counter(), 0

    def read(self, more_computing: int) -> float:
        with self._lock:
            now = time.perf_counter()
            self._time += (now - self._read_at) / max(1, self._computing)
            self._read_at, self._computing = now, self._computing + more_computing
            return self._time


_clock = _SharedClock()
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
    """Time a model call or a model's loading, apart from any such wait inside it. Other conversations run meanwhile."""
    outer, timer, began = _timer.get(), Timer(computes=activity == "model"), time.perf_counter()
    joining, token = timer.computes - bool(outer and outer.computes), _timer.set(timer)
    try:
        with aside():
            start = _clock.read(joining)
            try:
                yield timer
            finally:
                share = _clock.read(-joining) - start
                timer.seconds = share - timer.nested
                seconds_by_activity[activity] += timer.seconds
                if outer:
                    outer.nested += share
    finally:
        _timer.reset(token)
        if not outer and (meter := _meter.get()):
            meter.waited += time.perf_counter() - began
