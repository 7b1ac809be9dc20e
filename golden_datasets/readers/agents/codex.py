"""Codex's rollouts: an event a line, with the items of the Responses API and a token count after each reply.

github.com/openai/codex, `RolloutItem` and core/src/thread_rollout_truncation.rs
"""

from collections.abc import Iterable, Iterator

from golden_datasets.readers.records import Record
from golden_datasets.readers.transcript import COMPACTED, Entry, Node, Transcript, text_of
from golden_datasets.readers.usage import recorded
from prunebench.history import times

# The messages that Codex sends as the user's, which start no turn.
_CONTEXT = ("<environment_context>", "<user_instructions>", "# AGENTS.md", "<skill>", "<turn_aborted>", "<subagent_")
_BOOKKEEPING = ("turn_context", "token_usage_record", "world_state")


def matches(event: Entry) -> bool:
    return event.get("type") in ("session_meta", "response_item", "turn_context", "event_msg") and "payload" in event


def read(records: Iterable[Record], name: str, seen: dict[str, str]) -> Iterator[Transcript]:
    rollout = _Rollout(name, seen)
    for record in records:
        rollout.add(record.value, record.where)
    yield rollout.transcript


class _Rollout:
    def __init__(self, name: str, seen: dict[str, str]) -> None:
        self.transcript = Transcript(name, "Codex", "responses")
        self._seen = seen
        self._model: str | None = None
        self._last: Node | None = None
        self._reply: Node | None = None  # the latest
        self._total: object = None  # of the last token count

    def add(self, event: Entry, where: str) -> None:
        kind, payload = event.get("type"), event.get("payload") or {}
        time = times.seconds(event.get("timestamp"))
        self._model = payload.get("model") or self._model
        if kind == "session_meta":
            self._open(payload)
        elif kind == "response_item":
            self._add_item(payload, where, time)
        elif kind == "compacted":
            self._compact(payload, where, time)
        elif kind == "event_msg":
            self._note_event(payload)
        elif kind not in _BOOKKEEPING:
            self.transcript.unknown[f"the record {kind}"] += 1

    def _open(self, meta: Entry) -> None:
        """A fork or a subagent belongs to the thread that it came from, whose records a fork repeats."""
        transcript = self.transcript
        if isinstance(instructions := meta.get("base_instructions"), dict):
            transcript.around["instructions"] = instructions.get("text")
        transcript.forked |= bool(meta.get("forked_from_id"))
        if parent := _parent_of(meta):
            transcript.part_of = transcript.part_of or self._seen.setdefault(f"thread {parent}", transcript.id)
        if id := meta.get("id"):
            transcript.part_of = self._seen.setdefault(f"thread {id}", transcript.part_of or transcript.id)

    def _add_item(self, item: Entry, where: str, time: float | None) -> None:
        if item.get("type") == "ghost_snapshot":
            return
        if item.get("role", "assistant") != "assistant" or str(item.get("type")).endswith("_output"):
            self._last = self.transcript.add(self._last, item, where, time)
        elif self._reply and self._last is self._reply and not self._reply.usage:
            self._reply.entries.append(item)
        else:
            self._reply = self.transcript.add(self._last, item, where, time, is_reply=True, model=self._model)
            self._last = self._reply

    def _compact(self, compacted: Entry, where: str, time: float | None) -> None:
        self.transcript.notes.append(COMPACTED)
        summary = {"role": "user", "content": compacted.get("message") or "(compacted)"}
        self._last = None
        for kept in compacted.get("replacement_history") or [summary]:
            self._last = self.transcript.add(self._last, kept, where, time)

    def _note_event(self, event: Entry) -> None:
        if event.get("type") == "thread_rolled_back":
            self._roll_back(int(event.get("num_turns") or 0))
        elif event.get("type") == "token_count" and (info := event.get("info")):
            total = info.get("total_token_usage")
            is_repeated = total and total == self._total  # Codex says it again with each change of a rate limit
            if self._reply and not self._reply.usage and not is_repeated:
                self._reply.usage = recorded(info.get("last_token_usage"))
            self._total = total

    def _roll_back(self, turns: int) -> None:
        """The requests of those turns were paid for, so they stay as a branch."""
        starts = [node for node in (self._last.path() if self._last else []) if _starts_a_turn(node.entries[0])]
        if turns and starts:
            self._last = starts[-turns:][0].parent


def _starts_a_turn(item: Entry) -> bool:
    return item.get("role") == "user" and not text_of(item.get("content")).lstrip().startswith(_CONTEXT)


def _parent_of(meta: Entry) -> str | None:
    match meta.get("source"):
        case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
            return parent
    return meta.get("forked_from_id")
