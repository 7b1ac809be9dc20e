"""Spread a run over Dask workers, a conversation at a time. Data and results travel over the wire."""

import logging
import pickle
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import lru_cache
from typing import Any, Literal

from pydantic import Field

from prunebench.errors import PrunebenchError, require
from prunebench.history.conversations import Conversation
from prunebench.models import hub
from prunebench.store import Result
from prunebench.validation import Validated
from runners.engine.job import Job
from runners.engine.options import RunOptions
from runners.engine.replay import replay
from runners.engine.resources import Resources

QUEUED_PER_WORKER = 3


class Cluster(Validated):
    name: Literal["none", "local"]
    address: str | None = None
    workers: int = Field(2, ge=1)

    @property
    def used(self) -> bool:
        return self.name == "local" or self.address is not None

    def replay(
        self, options: RunOptions, job: Job, run_id: str, conversations: Iterable[Conversation]
    ) -> Iterator[Result]:
        """Results come in the order of the data, so the run folder is that of a local run."""
        distributed = require("distributed", "dask")
        work = require("cloudpickle", "dask").dumps((options, job, run_id))
        with ExitStack() as stack:
            client = stack.enter_context(self._connect(distributed, stack))
            queued: deque[Any] = deque()
            try:
                for conversation in conversations:
                    queued.append(client.submit(_replay, work, pickle.dumps(conversation), pure=False))
                    while len(queued) > QUEUED_PER_WORKER * max(1, len(client.nthreads())):
                        yield queued.popleft().result()
                while queued:
                    yield queued.popleft().result()
            except distributed.KilledWorker:
                raise PrunebenchError("Dask workers keep dying on one conversation; give them more memory") from None

    def _connect(self, distributed: Any, stack: ExitStack) -> Any:
        if self.address:
            try:
                return distributed.Client(self.address, timeout=15)
            except (OSError, ValueError):
                raise PrunebenchError(f"no Dask scheduler answers at {self.address}; check cluster.address") from None
        threads = {"OMP_NUM_THREADS": max(1, hub.cores() // self.workers)}
        stack.enter_context(require("dask", "dask").config.set({"distributed.nanny.pre-spawn-environ": threads}))
        local = distributed.LocalCluster(
            n_workers=self.workers,
            threads_per_worker=1,
            dashboard_address=None,
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        )
        return distributed.Client(stack.enter_context(local))


@lru_cache(maxsize=1)
def _set_up(work: bytes) -> tuple[Job, Resources]:
    options, job, run_id = pickle.loads(work)
    return job, Resources(options, run_id)


def _replay(work: bytes, conversation: bytes) -> Result:
    return replay(pickle.loads(conversation), *_set_up(work))
