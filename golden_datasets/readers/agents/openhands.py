"""OpenHands' events, as a list, a line each, or the `items` of a page."""

from collections.abc import Iterable, Iterator
from typing import Any

from golden_datasets.readers.records import Record
from golden_datasets.readers.transcript import Entry, Node, Transcript, call, text_of
from prunebench.history import times

_RESULTS = {"ObservationEvent": "observation", "AgentErrorEvent": "error", "UserRejectObservation": "rejection_reason"}
_BOOKKEEPING = ("ConversationStateUpdateEvent", "PauseEvent", "CondensationRequest")


def matches(event: Entry) -> bool:
    events = event["items"][:5] if isinstance(event.get("items"), list) else [event]
    return any(isinstance(each, dict) and str(each.get("kind")).endswith("Event") for each in events)


def read(records: Iterable[Record], name: str, seen: dict[str, str]) -> Iterator[Transcript]:
    session = _Session(name)
    for record in records:
        for event in record.value.get("items", [record.value]):
            if isinstance(event, dict):
                session.add(event, record.where)
    yield session.transcript


class _Session:
    def __init__(self, name: str) -> None:
        self.transcript = Transcript(name, "OpenHands", "openai")
        self._last: Node | None = None
        self._call_of: dict[Any, str] = {}  # by its event's id

    def add(self, event: Entry, where: str) -> None:
        kind, time = event.get("kind"), times.seconds(event.get("timestamp"))
        if kind == "SystemPromptEvent":
            self.transcript.around |= {"system": text_of([event.get("system_prompt")]), "tools": event.get("tools")}
        elif kind == "MessageEvent":
            self._message(event, where, time)
        elif kind == "ActionEvent":
            self._action(event, where, time)
        elif kind in _RESULTS:
            self._result(event, where, time)
        elif kind == "Condensation":
            self.transcript.notes.append("the agent condensed its own history, which is replayed here whole")
        elif kind not in _BOOKKEEPING:
            self.transcript.unknown[f"the record {kind}"] += 1

    def _message(self, event: Entry, where: str, time: float | None) -> None:
        message = event.get("llm_message") or {}
        if text := text_of(message.get("content")):
            is_reply = event.get("source") == "agent"
            entry = {"role": "assistant" if is_reply else "user", "content": text}
            self._last = self.transcript.add(self._last, entry, where, time, is_reply=is_reply)

    def _action(self, event: Entry, where: str, time: float | None) -> None:
        if not self._last or "tool_calls" not in self._last.entries[0]:  # parallel calls come as one event each
            entry = {"role": "assistant", "content": text_of(event.get("thought")), "tool_calls": []}
            self._last = self.transcript.add(self._last, entry, where, time, is_reply=True)
        id = str(event.get("tool_call_id") or event.get("id"))
        self._call_of[event.get("id")] = id
        arguments = (event.get("tool_call") or {}).get("arguments") or event.get("action")
        self._last.entries[0]["tool_calls"].append(call(id, event.get("tool_name"), arguments))

    def _result(self, event: Entry, where: str, time: float | None) -> None:
        answered = event.get("tool_call_id") or self._call_of.get(event.get("action_id"))
        if not answered:
            return
        result = event.get(_RESULTS[event["kind"]])
        if isinstance(result, dict):
            result = result.get("content", result)
        entry = {"role": "tool", "tool_call_id": answered, "content": text_of(result)}
        self._last = self.transcript.add(self._last, entry, where, time)
