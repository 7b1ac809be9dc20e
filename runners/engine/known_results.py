"""Results of earlier runs, so that a second run does not prune and score again.

Only for our own code on local models, since nothing else is sure to do the same again.
"""

import hashlib
import json
import zlib
from pathlib import Path

from prunebench.history import History
from prunebench.history.conversations import Conversation
from prunebench.models.cache import Stored, key_of
from prunebench.store import Case, Result, Stretch
from runners.engine import code
from runners.engine.job import Job
from runners.engine.resources import Resources
from runners.engine.stored import messages_of

_ROOT = Path(__file__).parents[2]
_FILES = [
    file for package in ("prunebench", "strategies", "runners") for file in (_ROOT / package).rglob("*.[pt][yx]*")
]
# At import, so that it is of the code that runs, whatever is edited later.
_SOURCE = hashlib.sha256(b"".join(f.read_bytes() for f in sorted(_FILES) if f.suffix in (".py", ".txt"))).hexdigest()


def recalled(conversation: Conversation, job: Job, resources: Resources) -> Result | None:
    if not _repeats_itself(job, resources):
        return None
    key = _key(conversation, job, resources)
    if not (stored := resources.cache.get([key]).get(key)):
        return None
    stretch, cases, audits = json.loads(zlib.decompress(stored.value))
    stretch["messages"] = messages_of(conversation.history)
    return Result(Stretch.model_validate(stretch), [Case(**case) for case in cases], audits)


def remember(result: Result, conversation: Conversation, job: Job, resources: Resources) -> None:
    if _repeats_itself(job, resources):
        record = [result.stretch.model_dump(exclude={"messages"}), [*map(vars, result.cases)], result.audits]
        packed = zlib.compress(json.dumps(record).encode(), 1)
        resources.cache.put({_key(conversation, job, resources): Stored(packed, 0.0)})


def _repeats_itself(job: Job, resources: Resources) -> bool:
    reads_a_file = any(getattr(part, "prompt", None) for strategy in job.strategies for part in strategy.parts)
    return not reads_a_file and resources.runs_only_our_own(job.strategies)


def _key(conversation: Conversation, job: Job, resources: Resources) -> bytes:
    history = conversation.history
    said = history.derived(_digest)
    logged = repr((conversation.id, conversation.part_of, conversation.steps, conversation.probes))
    models = [resources.tokenizer, resources.answerer, resources.judge, *resources.models_of(job.strategies)]
    identities = [model.identity for model in models if model]
    return key_of("result", _SOURCE, code.installed(), said, logged, repr(job), identities)


def _digest(history: History) -> str:
    return key_of(repr((history.messages, history.envelope, history.format.name))).hex()
