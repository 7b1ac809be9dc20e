"""What the framework hooks share. A bad setting is an error at once. After that, no fault fails a request."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from prunebench.errors import ConfigError
from prunebench.history.activity import activity
from prunebench.rollout_log import LogLine
from strategies.hooks.readiness import readiness_of
from strategies.hooks.rollout import Log, Rollout, conversation_of
from strategies.parts.base import Request
from strategies.serving import markers
from strategies.serving.production import Pruner, Served

T = TypeVar("T")
log = logging.getLogger("prunebench")


@dataclass
class Call(Generic[T]):
    """One request on its way to the provider."""

    request: T  # the framework's own, as it is to be sent
    line: LogLine | None = None  # for the log, once the usage is known
    usage: Any = None


class Hook:
    """It takes the arguments of `prune`, after the messages, and those of a rollout.

    - `holdout`: the share of conversations that go unpruned.
    - `shadow`: send every history whole, and log what would have gone.
    - `log`: a file that gets a line for each request, for `prunebench compare data=FILE`.
    - `conversation`: a function from the framework's request to its conversation's id.
    """

    def __init__(
        self,
        strategy: Any = "working_set",
        /,
        *,
        holdout: float = 0,
        shadow: bool = False,
        log: Any = None,
        conversation: Callable[[Any], object] | None = None,
        query: str | None = None,
        **settings: Any,
    ) -> None:
        self.pruner = Pruner(strategy, **settings)
        self._rollout = Rollout.of({"holdout": holdout, "shadow": shadow, "log": log}, "Pruning")
        if conversation is not None and not callable(conversation):
            raise ConfigError("conversation= takes a function from a request to its id, not one id for all of them")
        self._log = Log(self._rollout.log) if self._rollout.log else None
        self._conversation, self._query = conversation, query
        models = self.pruner.models
        self._readiness = readiness_of(models.tokenizer, *self.pruner.strategy.uses(models))

    def serve(self, call: Call[Any], body: dict[str, Any], key: str, format: str | None, id: object = None) -> Served:
        """`body` is the call as a request body, and `id` its conversation's, where the framework has one."""
        request, entries = self.pruner.read(body, self._query, format, key)
        conversation = conversation_of(request.history, self._conversation(call.request) if self._conversation else id)
        side = self._rollout.side_of(conversation)
        is_ready, tokenizer = self._readiness.is_ready(), request.models.tokenizer
        line = call.line = self._line(request, entries, conversation) if self._log else None
        pruned = None if side == "control" else self._pruned_or_none(request, entries, is_ready)
        if side == "treated":
            sent = pruned or self.pruner.fall_back(request, entries)
        else:
            sent = self.pruner.serve(request, entries, whole=True)
        if line:
            line.fell_back = side != "control" and not pruned
        if line and is_ready:
            line.tokens, line.tokens_sent = request.tokens, sent.pruned.tokens(tokenizer)
            line.tokens_pruned = pruned.pruned.tokens(tokenizer) if pruned else None
        return sent

    def prepared(self, work: Callable[[Call[T]], T], request: T) -> Call[T]:
        call = Call(request)
        call.request = self.safely(lambda _: work(call), request)
        return call

    async def prepared_async(self, work: Callable[[Call[T]], T], request: T) -> Call[T]:
        """In a thread, so that pruning does not hold up the event loop."""
        return await asyncio.to_thread(self.prepared, work, request)

    def record(self, call: Call[Any]) -> None:
        line, call.line = call.line, None
        if self._log and line:
            self._log.write(line, call.usage)

    @contextmanager
    def recording(self, call: Call[Any]) -> Iterator[None]:
        """A request that fails is logged too, with no usage."""
        try:
            yield
        finally:
            self.record(call)

    def safely(self, work: Callable[[T], T], given: T) -> T:
        try:
            return work(given)
        except Exception as error:
            log.warning("prunebench sent the whole history, since pruning failed: %s: %s", type(error).__name__, error)
            return given

    def _pruned_or_none(self, request: Request, entries: list[Any], is_ready: bool) -> Served | None:
        if not is_ready:
            log.warning("prunebench sent the whole history, since its models are not ready")
            return None
        nothing: Served | None = None
        return self.safely(lambda _: self.pruner.serve(request, entries), nothing)

    def _line(self, request: Request, entries: list[Any], conversation: str) -> LogLine:
        history = request.history
        last_step = activity(history, max(history.reply_starts, default=len(history)))
        return LogLine(
            time=round(time.time(), 3),
            conversation=conversation,
            side=self._rollout.side_of(conversation),
            holdout=self._rollout.holdout,
            setting=self.pruner.setting.label,
            model=history.envelope.model,
            user_turns=int(history.has("asks").sum()),
            caches_for_an_hour="ttl" in markers.marker(request, entries),
            **last_step._asdict(),
        )
