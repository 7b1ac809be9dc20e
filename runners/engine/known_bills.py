"""Accounts from earlier runs. Most of a chat's requests are no probes, and are pruned for the bill alone."""

import hashlib
import json
from functools import cached_property
from pathlib import Path

import numpy as np

from prunebench.history.conversations import Conversation
from prunebench.models.cache import Stored, key_of
from prunebench.store import Json
from runners.engine.bench import Bench
from runners.engine.options import RunOptions
from strategies import Strategy

_ROOT = Path(__file__).parents[2]
_SOURCE = sorted(
    file for package in ("prunebench", "strategies", "runners") for file in (_ROOT / package).rglob("*.py")
)
# At import, so that it is of the code that runs, whatever is edited later.
CODE_DIGEST = hashlib.sha256(b"".join(file.read_bytes() for file in _SOURCE)).hexdigest()


class KnownBills:
    """Only for our own strategies on local models, since nothing else is sure to do the same again."""

    def __init__(self, conversation: Conversation, counts: np.ndarray, options: RunOptions, bench: Bench) -> None:
        self._conversation, self._bench = conversation, bench
        self._settings = (options.tokenizer, counts.tolist(), options.rules, options.clip, options.replay_requests)

    def get(self, strategy: Strategy) -> Json | None:
        key = self._key(strategy)
        stored = self._bench.cache.get([key]).get(key) if key else None
        return json.loads(stored.value) if stored else None

    def put(self, strategy: Strategy, account: Json) -> None:
        if key := self._key(strategy):
            self._bench.cache.put({key: Stored(json.dumps(account).encode(), 0.0)})

    def _key(self, strategy: Strategy) -> bytes | None:
        if not (self._saves_work and strategy.is_ours and self._bench.runs_locally(strategy)):
            return None
        models = [model.identity for model in strategy.uses(self._bench.models)]
        return key_of("bill", CODE_DIGEST, self._digest, repr(strategy), models)

    @cached_property
    def _saves_work(self) -> bool:
        probed = {probe.position for probe in self._conversation.probes if probe.question is None}
        return any(step.billed and step.position not in probed for step in self._conversation.steps)

    @cached_property
    def _digest(self) -> str:
        conversation, history = self._conversation, self._conversation.history
        said = (history.messages, history.envelope, history.format.name)
        everything = (conversation.id, said, conversation.steps, conversation.probes, self._settings)
        return key_of(repr(everything)).hex()
