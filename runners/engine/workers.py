"""Replay conversations on several cores. A core with a conversation of its own does far more than one that shares."""

import gc
import math
import os
import pickle
import threading
import time
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path

from joblib import Parallel, delayed
from joblib.externals.loky import process_executor

from prunebench import status
from prunebench.errors import PrunebenchError
from prunebench.history.conversations import Conversation
from prunebench.models import hub
from prunebench.store import Result
from runners.engine.job import Job
from runners.engine.known_results import recalled
from runners.engine.options import ModelOptions
from runners.engine.progress import Advance
from runners.engine.replay import replay
from runners.engine.resources import Resources
from runners.shell import GC_THRESHOLD

MOST_WORKERS = 4  # unless `workers` is set; each holds its own copy of the models
WORTH_WORKERS = 10_000  # cases; a smaller run is done before they have loaded their models


def workers_for(job: Job, resources: Resources, probes: int, asked: int | None) -> int:
    """A user's code may not survive the move to another process, and an endpoint's limits hold within one."""
    is_small = probes * len(job.cells) < WORTH_WORKERS
    if (
        is_small
        or not resources.runs_only_our_own(job.strategies)
        or hub.resolve_device(resources.options.device) != "cpu"
    ):
        return 1
    return asked or min(hub.cores(), MOST_WORKERS)


def replay_each(
    conversations: Iterable[Conversation], job: Job, resources: Resources, advance: Advance
) -> Iterator[Result]:
    """In the order given. `advance` takes the share of a conversation that was done."""
    waiting = iter(conversations)
    for conversation in waiting:
        if job.workers == 1 or resources.asks_a_model:
            yield replay(conversation, job, resources, advance)
        elif known := recalled(conversation, job, resources):
            advance(1)
            yield known
        else:
            yield from _by_workers(chain([conversation], waiting), job, resources, advance)


def _by_workers(
    conversations: Iterable[Conversation], job: Job, resources: Resources, advance: Advance
) -> Iterator[Result]:
    status.announce(f"on {job.workers} cores")
    settings = {name: getattr(resources.options, name) for name in ModelOptions.model_fields}
    options = pickle.dumps(settings | {"cache": str(Path(resources.options.cache).expanduser().resolve())})
    pool = Parallel(
        job.workers, return_as="generator", batch_size=1, max_nbytes=None, initializer=_start, initargs=(os.getpid(),)
    )
    try:
        for result in pool(delayed(_replay)(each, job, options, resources.run_id) for each in conversations):
            advance(1)
            yield result
    except process_executor.TerminatedWorkerError:
        raise PrunebenchError(
            f"one of the {job.workers} workers was killed, most likely for lack of memory. "
            "Give the same command with workers=1, and it goes on from here"
        ) from None


def _start(parent: int) -> None:
    gc.set_threshold(GC_THRESHOLD)
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf  # it takes a loaded model for a leak, and restarts the worker
    if os.name == "posix":  # on Windows a launcher stands between the two, and the parent's id never changes
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, so they watch for that themselves."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


@lru_cache(maxsize=1)
def _resources(options: bytes, run_id: str) -> Resources:
    """Anew for each run, since a worker outlives it and a model's folder may change."""
    return Resources(ModelOptions(**pickle.loads(options)), run_id)


def _replay(conversation: Conversation, job: Job, options: bytes, run_id: str) -> Result:
    with status.shown_by(lambda _: None):
        return replay(conversation, job, _resources(options, run_id))
