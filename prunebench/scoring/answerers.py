"""Who answers a probe from a pruned history."""

import copy
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prunebench.errors import Unscored
from prunebench.formats.requests import chat_messages, chat_tools
from prunebench.history.conversations import Probe
from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned
from prunebench.history.text import passages
from prunebench.models import stand_ins
from prunebench.models.cache import Cache, Stored, key_of
from prunebench.models.cross_encoder import CrossEncoder
from prunebench.models.endpoint import Endpoint
from prunebench.models.seq2seq import Seq2Seq
from prunebench.models.toolkit import Model
from prunebench.parallel import attempt_each
from prunebench.settings import import_function

READER_PROMPT = (
    '{text}\n\nAnswer the question from the text above. If the text does not say, answer "unanswerable".\n'
    "Question: {question}"
)
PASSAGES_READ, PASSAGE_CHARACTERS, QUESTION_CHARACTERS = 3, 400, 400  # together they fit the reader's window
ANSWER_TOKENS = 32


@dataclass(frozen=True)
class Asked:
    pruned: Pruned
    sample: int = 0  # above 0, the same request is sent afresh


class Answerer(ABC):
    identity: str
    deterministic = False
    models: Sequence[Model] = ()

    def handles(self, probe: Probe) -> bool:
        return True

    @abstractmethod
    def answer(self, requests: Sequence[Asked]) -> Sequence[str | Unscored]: ...


class LocalAnswerer(Answerer):
    """Rerank, then read. It shows whether what an answer needs survived, not how a large model takes a long prompt."""

    deterministic = True

    def __init__(self, reranker: CrossEncoder, reader: Seq2Seq) -> None:
        self._reranker, self._reader = self.models = reranker, reader
        self.identity = f"local: {reranker.identity}, then {reader.identity}"

    def handles(self, probe: Probe) -> bool:
        """It extracts a phrase, so it can neither call a tool nor follow an instruction."""
        return probe.kind != "tool_step" and probe.instruction is None

    def answer(self, requests: Sequence[Asked]) -> list[str]:
        pieces: dict[Message, list[tuple[str, str]]] = {}
        candidates = []
        for request in requests:
            history = request.pruned.history
            query = None if history.query_index is None else history.messages[history.query_index]
            said = [message for message in request.pruned.messages if message is not query]
            pieces.update({message: _passages(message) for message in said if message not in pieces})
            system = [(part, part) for part in passages(history.envelope.system, PASSAGE_CHARACTERS)]
            candidates.append((history.query[-QUESTION_CHARACTERS:], system + [p for m in said for p in pieces[m]]))
        pairs = list({(question, ranked): None for question, found in candidates for ranked, _ in found})
        score = dict(zip(pairs, self._reranker.scores(pairs).tolist(), strict=True))
        prompts = []
        for question, found in candidates:
            best = np.argsort([score[question, ranked] for ranked, _ in found], kind="stable")[-PASSAGES_READ:]
            text = "\n".join(found[index][1] for index in sorted(best))
            prompts.append(READER_PROMPT.format(text=text, question=question) if text else None)
        distinct = list(dict.fromkeys(filter(None, prompts)))
        answers = dict(zip(distinct, self._reader.complete(distinct, ANSWER_TOKENS), strict=True))
        return [answers.get(prompt or "") or "unanswerable" for prompt in prompts]


def _passages(message: Message) -> list[tuple[str, str]]:
    """Each passage as the reranker sees it, and as the reader does."""
    speaker = f"{message.name}: " if message.name and message.role != "tool" else ""
    date = f"[{message.date}] " if message.date else ""
    return [(speaker + part, date + speaker + part) for part in passages(message.content, PASSAGE_CHARACTERS)]


class EndpointAnswerer(Answerer):
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self.identity = f"endpoint: {endpoint.name}"

    def answer(self, requests: Sequence[Asked]) -> list[str | Unscored]:
        def ask(request: Asked) -> str:
            envelope = request.pruned.history.envelope
            messages = chat_messages(request.pruned.messages, envelope)
            return self._endpoint.chat(messages, chat_tools(envelope), request.sample)

        return attempt_each(ask, requests, self._endpoint.threads)


class CustomAnswerer(Answerer):
    """A user's function from a pruned log to an answer. `scope` says how long its cached answers hold."""

    def __init__(self, function: str, cache: Cache, scope: str, threads: int = 1, planning: bool = False) -> None:
        self._name, self._function = function, import_function(function)
        self._cache, self._scope, self._threads, self._planning = cache, scope, threads, planning
        self.identity = f"custom: {function}"

    def answer(self, requests: Sequence[Asked]) -> list[str | Unscored]:
        logs = [request.pruned.to_log() for request in requests]
        keys = [
            key_of(self._name, self._scope, json.dumps(log, default=str), request.sample)
            for log, request in zip(logs, requests, strict=True)
        ]
        log_of = dict(zip(keys, logs, strict=True))
        answers = attempt_each(lambda key: self._ask(key, log_of[key]), list(log_of), self._threads)
        return list(map(dict(zip(log_of, answers, strict=True)).__getitem__, keys))

    def _ask(self, key: bytes, log: object) -> str:
        if stored := self._cache.get([key]).get(key):
            return stored.value.decode()
        if self._planning:
            return stand_ins.reply(key, None)
        try:
            answer = self._function(copy.deepcopy(log))
        except (Exception, SystemExit) as error:
            raise Unscored(f"{self._name} raised {type(error).__name__}: {str(error)[:200]}") from None
        if not isinstance(answer, str) or not answer.strip():
            raise Unscored(f"{self._name} returned {type(answer).__name__} with no text; return the answer as a string")
        stored = Stored(answer.encode(errors="replace"), 0.0)
        self._cache.put({key: stored})
        return stored.value.decode()
