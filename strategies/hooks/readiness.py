"""A hook's models, got ready where no request waits for them."""

import logging
import threading
import time
from contextlib import suppress
from functools import lru_cache

from prunebench import downloads
from prunebench.errors import PrunebenchError
from prunebench.history.tokens import Tokenizer
from prunebench.models.toolkit import Model

RETRY_SECONDS = 600
log = logging.getLogger("prunebench")


class Readiness:
    """Models that are on disk are loaded at once. Others are downloaded in the background."""

    def __init__(self, tokenizer: Tokenizer, *models: Model) -> None:
        self._tokenizer, self._models, self._is_ready = tokenizer, models, False
        self._attempt: threading.Thread | None = None
        self._next_attempt = 0.0
        self._lock = threading.Lock()
        with suppress(PrunebenchError), downloads.only_from_disk():
            self._load()
            self._is_ready = True
        self.is_ready()

    def is_ready(self) -> bool:
        """It never waits. After a fork, or some time after a failure, it starts another attempt."""
        with self._lock:
            is_trying = self._attempt and self._attempt.is_alive()
            if not self._is_ready and not is_trying and time.monotonic() >= self._next_attempt:
                self._attempt = threading.Thread(target=self._try, daemon=True)
                self._attempt.start()
        return self._is_ready

    def _load(self) -> None:
        self._tokenizer.count("")
        for model in self._models:
            model.load()

    def _try(self) -> None:
        try:
            self._load()
            self._is_ready = True
        except Exception as error:
            self._next_attempt = time.monotonic() + RETRY_SECONDS
            log.warning("prunebench cannot get its models, and tries again in %d s: %s", RETRY_SECONDS, error)


@lru_cache(maxsize=32)
def readiness_of(tokenizer: Tokenizer, *models: Model) -> Readiness:
    """Hooks with the same models share one download, and one pause after a failure."""
    return Readiness(tokenizer, *models)
