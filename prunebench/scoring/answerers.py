"""Who answers a probe from a pruned history."""

import copy
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from prunebench.errors import Raised, Unscored, calling
from prunebench.formats.requests import chat_messages, chat_tools
from prunebench.history import History
from prunebench.history.conversations import Fact, Probe
from prunebench.history.pruned import Pruned
from prunebench.models.cache import Cache, Stored, key_of
from prunebench.models.endpoint import Endpoint
from prunebench.parallel import attempt_each


@dataclass
class InferredTools:
    """Definitions for a log that has none, from all the calls of its conversation."""

    definitions: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Asked:
    pruned: Pruned
    sample: int = 0  # above 0, the same request is sent afresh
    lane: str | None = None  # shared by the recorded steps of one cell, each of which extends the last
    facts: tuple[Fact, ...] = ()  # where the evidence stood, which guides the local reader


class Answerer(ABC):
    identity: str
    stands_in = False  # for a model, as the local reader does
    acts = False  # whether it can call the log's tools

    def handles(self, probe: Probe, conversation: History) -> bool:
        return True

    @abstractmethod
    def answer(self, requests: Sequence[Asked]) -> Sequence[str | Unscored]: ...


class EndpointAnswerer(Answerer):
    acts = True

    def __init__(self, endpoint: Endpoint, only_acts: bool = False) -> None:
        self._endpoint, self._only_acts = endpoint, only_acts
        self.identity = f"endpoint: {endpoint.name}"
        if only_acts:
            self.identity += ", for same_action alone"

    def handles(self, probe: Probe, conversation: History) -> bool:
        return not self._only_acts

    def answer(self, requests: Sequence[Asked]) -> list[str | Unscored]:
        """The requests of one lane go in turn, so that each finds the one before it in the provider's cache."""

        def ask(request: Asked) -> str:
            history = request.pruned.history
            messages = chat_messages(request.pruned.messages, history.envelope)
            tools = chat_tools(history.envelope) or history.lasting.of(InferredTools).definitions
            return self._endpoint.chat(messages, tools, request.sample)

        lanes: dict[Hashable, list[int]] = {}
        for number, request in enumerate(requests):
            lanes.setdefault(number if request.lane is None else request.lane, []).append(number)
        answer_to: dict[int, str | Unscored] = {}

        def ask_in_order(lane: list[int]) -> None:
            answer_to.update(zip(lane, attempt_each(ask, [requests[number] for number in lane]), strict=True))

        attempt_each(ask_in_order, [*lanes.values()], self._endpoint.threads)
        return [answer_to[number] for number in range(len(requests))]


class CustomAnswerer(Answerer):
    """A user's function from a pruned log to an answer. `scope` says how long its cached answers hold."""

    def __init__(self, function: Callable[..., Any], name: str, cache: Cache, scope: str, threads: int = 1) -> None:
        self._function, self._name, self._cache, self._scope, self._threads = function, name, cache, scope, threads
        self.identity = f"custom: {name}"
        self.call: Callable[[bytes, object], str] = self._call_and_store  # a plan puts a stand-in here

    def answer(self, requests: Sequence[Asked]) -> list[str | Unscored]:
        keys, logs = [], {}
        for request in requests:
            log = request.pruned.to_log()
            keys.append(key_of(self._name, self._scope, json.dumps(log, default=str), request.sample))
            logs[keys[-1]] = log
        answers = attempt_each(lambda key: self._ask(key, logs[key]), list(logs), self._threads)
        answer_to = dict(zip(logs, answers, strict=True))
        return [answer_to[key] for key in keys]

    def _ask(self, key: bytes, log: object) -> str:
        stored = self._cache.get([key]).get(key)
        return stored.value.decode() if stored else self.call(key, log)

    def _call_and_store(self, key: bytes, log: object) -> str:
        with calling(self._name):
            answer = self._function(copy.deepcopy(log))
        if not isinstance(answer, str) or not answer.strip():
            raise Raised(f"{self._name} returned {type(answer).__name__} with no text; return the answer as a string")
        stored = Stored(answer.encode(errors="replace"), 0.0)
        self._cache.put({key: stored})
        return stored.value.decode()
