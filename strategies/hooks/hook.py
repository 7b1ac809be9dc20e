"""What the framework hooks share. Whatever goes wrong, the application goes on with its whole history."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any, TypeVar

from strategies.serving.production import prune

T = TypeVar("T")
log = logging.getLogger("prunebench")


class Hook:
    """It takes the arguments of `prune`, after the messages."""

    def __init__(self, strategy: Any = "working_set", /, **settings: Any) -> None:
        self._strategy, self._settings = strategy, settings

    def prune(self, body: dict[str, Any], key: str = "messages", format: str | None = None) -> list[Any]:
        """What is kept is the very object that went in."""
        return list(prune(body, self._strategy, **{"format": format, "messages_key": key, **self._settings})[key])

    def safely(self, work: Callable[[T], T], given: T) -> T:
        try:
            return work(given)
        except Exception as error:
            log.warning("prunebench sent the whole history, since pruning failed: %s: %s", type(error).__name__, error)
            return given

    async def safely_async(self, work: Callable[[T], T], given: T) -> T:
        """In a thread, since a first call may load a model."""
        return await asyncio.to_thread(self.safely, work, given)
