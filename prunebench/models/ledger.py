"""What a run spends at endpoints, and its cap."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from prunebench.errors import SpendCapReached


@dataclass
class Spend:
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    dollars: float = 0.0

    def add(self, other: "Spend") -> None:
        self.calls += other.calls
        self.prompt_tokens += other.prompt_tokens
        self.completion_tokens += other.completion_tokens
        self.dollars += other.dollars

    def __str__(self) -> str:
        tokens = f"{self.prompt_tokens:,} tokens in, {self.completion_tokens:,} out"
        return f"{self.calls:,} calls, {tokens}, ${self.dollars:,.4f}"


class Ledger:
    def __init__(self, cap: float | None = None) -> None:
        self.cap = cap
        self.cap_reached = False
        self.by_role: dict[str, Spend] = {}
        self._reserved: list[float] = []
        self._changed = threading.Condition()

    @property
    def total(self) -> Spend:
        total = Spend()
        for spend in list(self.by_role.values()):
            total.add(spend)
        return total

    def book(self, role: str, spend: Spend) -> None:
        with self._changed:
            self.by_role.setdefault(role, Spend()).add(spend)

    @contextmanager
    def reserve(self, most: float) -> Iterator[None]:
        """Hold a call's greatest price while it runs, so that calls in flight cannot pass the cap together."""
        with self._changed:
            while self.cap is not None and self.total.dollars + sum(self._reserved) + most > self.cap:
                if self.cap_reached or not self._reserved:
                    self.cap_reached = True
                    raise SpendCapReached(f"stopped at max_spend=${self.cap:g}")
                self._changed.wait()
            if self.cap_reached:
                raise SpendCapReached(f"stopped at max_spend=${self.cap:g}")
            self._reserved.append(most)
        try:
            yield
        finally:
            with self._changed:
                self._reserved.remove(most)
                self._changed.notify_all()
