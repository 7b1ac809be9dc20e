"""Values that are worked out once."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

T = TypeVar("T")


class Memory(dict[Hashable, Any]):
    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Two threads may both compute it, and then get the same one."""
        return cast(T, self[key] if key in self else self.setdefault(key, compute()))
