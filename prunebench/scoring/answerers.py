"""Who answers a probe from a pruned history."""

import copy
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from prunebench.errors import Raised, Unscored, calling
from prunebench.formats.requests import chat_messages, chat_tools
from prunebench.history.conversations import Probe
from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned
from prunebench.history.text import passages
from prunebench.models.cache import Cache, Stored, key_of
from prunebench.models.cross_encoder import CrossEncoder
from prunebench.models.endpoint import Endpoint
from prunebench.models.seq2seq import Seq2Seq
from prunebench.models.toolkit import Model
from prunebench.models.word_vectors import WordVectors
from prunebench.parallel import attempt_each

READER_PROMPT = (
    '{text}\n\nAnswer the question from the text above. If the text does not say, answer "unanswerable".\n'
    "Question: {question}"
)
PASSAGES_READ, PASSAGE_CHARACTERS, QUESTION_CHARACTERS = 3, 400, 400  # together they fit the reader's window
ANSWER_TOKENS = 32
IRRELEVANT_BELOW = -9.5  # the reranker's log-odds. Such a passage only distracts the reader
INFERRED_TOOLS = "inferred tools"  # their key in a conversation's memory


@dataclass(frozen=True)
class Asked:
    pruned: Pruned
    sample: int = 0  # above 0, the same request is sent afresh
    lane: str | None = None  # shared by the recorded steps of one cell, each of which extends the last


class Answerer(ABC):
    identity: str
    deterministic = False
    acts = False  # whether it can call the log's tools
    models: Sequence[Model] = ()

    def handles(self, probe: Probe) -> bool:
        return True

    @abstractmethod
    def answer(self, requests: Sequence[Asked]) -> Sequence[str | Unscored]: ...


class LocalAnswerer(Answerer):
    """Rerank, then read. It shows whether what an answer needs survived, not how a large model takes a long prompt."""

    deterministic = True

    def __init__(self, reranker: CrossEncoder, reader: Seq2Seq, shortlist: int | None = None) -> None:
        """The reranker sees only the `shortlist` passages whose words are nearest to the question's, or all.

        The words are the reranker's own, so that the answerer shares no model with a pruner.
        """
        self._reranker, self._reader, self._shortlist = reranker, reader, shortlist
        self._words = WordVectors(reranker.name)
        self._least_score = IRRELEVANT_BELOW if shortlist else -np.inf
        self.models = (self._words, reranker, reader) if shortlist else (reranker, reader)
        first = f"{shortlist} passages by near words, " if shortlist else ""
        self.identity = f"local: {first}{reranker.identity}, then {reader.identity}"

    def handles(self, probe: Probe) -> bool:
        """It extracts a phrase, so it can neither call a tool nor follow an instruction."""
        return probe.kind != "tool_step" and probe.instruction is None

    def answer(self, requests: Sequence[Asked]) -> list[str]:
        questions = [request.pruned.history.query[-QUESTION_CHARACTERS:] for request in requests]
        split = cache(_passages)  # cells keep many of the same messages
        offered = [_readable(request.pruned, split) for request in requests]
        offered = list(map(self._shortlisted, questions, offered))
        scores = self._reranked(questions, offered)
        read = [self._best(question, found, scores) for question, found in zip(questions, offered, strict=True)]
        prompts = list(map(_reader_prompt, questions, read))
        distinct = list(dict.fromkeys(filter(None, prompts)))
        answers = dict(zip(distinct, self._reader.complete(distinct, ANSWER_TOKENS), strict=True))
        return [answers.get(prompt) or "unanswerable" for prompt in prompts]

    def _reranked(self, questions: list[str], offered: list[list["Passage"]]) -> dict[tuple[str, str], float]:
        """The score of each pair of a question and a passage, where there are too many passages to read all."""
        pairs: dict[tuple[str, str], None] = {}
        for question, found in zip(questions, offered, strict=True):
            if len(found) > PASSAGES_READ:
                pairs |= {(question, passage.ranked): None for passage in found}
        return dict(zip(pairs, self._reranker.scores(list(pairs)).tolist(), strict=True))

    def _best(self, question: str, found: list["Passage"], scores: dict[tuple[str, str], float]) -> list["Passage"]:
        """In the order of the history."""
        if len(found) <= PASSAGES_READ:
            return found
        own = [scores[question, passage.ranked] for passage in found]
        best = sorted(np.argsort(own, kind="stable")[-PASSAGES_READ:])
        return [found[index] for index in best if own[index] >= self._least_score]

    def _shortlisted(self, question: str, found: list["Passage"]) -> list["Passage"]:
        """A word counts for a passage by how far it stands out from the other passages."""
        if not self._shortlist or len(found) <= self._shortlist:
            return found
        cosines = self._words.closest(question, [passage.ranked for passage in found])
        standing_out = (cosines - cosines.mean(axis=0)) / (cosines.std(axis=0) + 0.02)
        scores = standing_out.clip(0).sum(axis=1)
        scores[-1] = np.inf  # a follow-up refers to what was just said, in words of its own
        return [found[index] for index in sorted(np.argsort(scores, kind="stable")[-self._shortlist :])]


class Passage(NamedTuple):
    ranked: str  # as the reranker sees it
    read: str  # as the reader does


def _reader_prompt(question: str, found: list[Passage]) -> str:
    """Empty where there is nothing to read."""
    text = "\n".join(passage.read for passage in found)
    return READER_PROMPT.format(text=text, question=question) if text else ""


def _readable(pruned: Pruned, split: Callable[[Message], list[Passage]]) -> list[Passage]:
    """The system prompt and all that is left, except the question itself."""
    found = [Passage(part, part) for part in passages(pruned.history.envelope.system, PASSAGE_CHARACTERS)]
    for message, source in zip(pruned.messages, pruned.sources, strict=True):
        if source != pruned.history.query_index:
            found += split(message)
    return found


def _passages(message: Message) -> list[Passage]:
    speaker = f"{message.name}: " if message.name and message.role != "tool" else ""
    date = f"[{message.date}] " if message.date else ""
    return [Passage(speaker + part, date + speaker + part) for part in passages(message.content, PASSAGE_CHARACTERS)]


class EndpointAnswerer(Answerer):
    acts = True

    def __init__(self, endpoint: Endpoint, only_acts: bool = False) -> None:
        self._endpoint, self._only_acts = endpoint, only_acts
        self.identity = f"endpoint: {endpoint.name}"
        if only_acts:
            self.identity += ", for same_action alone"

    def handles(self, probe: Probe) -> bool:
        return not self._only_acts

    def answer(self, requests: Sequence[Asked]) -> list[str | Unscored]:
        """The requests of one lane go in turn, so that each finds the one before it in the provider's cache."""

        def ask(request: Asked) -> str:
            history = request.pruned.history
            messages = chat_messages(request.pruned.messages, history.envelope)
            tools = chat_tools(history.envelope) or history.lasting.get(INFERRED_TOOLS, [])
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
        if stored := self._cache.get([key]).get(key):
            return stored.value.decode()
        with calling(self._name):
            answer = self._function(copy.deepcopy(log))
        if not isinstance(answer, str) or not answer.strip():
            raise Raised(f"{self._name} returned {type(answer).__name__} with no text; return the answer as a string")
        stored = Stored(answer.encode(errors="replace"), 0.0)
        self._cache.put({key: stored})
        return stored.value.decode()
