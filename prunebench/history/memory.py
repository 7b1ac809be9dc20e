"""State that outlives one request. Each piece is an object of a class of its own, by which it is found again."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

T = TypeVar("T")


@dataclass
class Memory:
    _objects: dict[Hashable, Any] = field(default_factory=dict)

    def of(self, kind: Callable[[], T], *variant: Hashable) -> T:
        """The one object of this kind, made at first use. `variant` tells several apart, such as one for each model."""
        key = kind, variant
        return cast(T, self._objects[key] if key in self._objects else self._objects.setdefault(key, kind()))


@dataclass
class Lasting(Memory):
    """What all histories of one conversation share."""

    line: Memory = field(default_factory=Memory)  # holds only for as long as messages are just added
    protected_entries: tuple[int, ...] = ()  # those that the caller has asked to keep

    def after_an_edit(self) -> "Lasting":
        return replace(self, _objects=dict(self._objects), line=Memory())
