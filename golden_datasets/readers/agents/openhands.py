"""OpenHands' events, as a list, a line each, or the `items` of a page."""

from collections.abc import Iterable, Iterator
from typing import Any

from golden_datasets.readers.records import Record
from golden_datasets.readers.transcript import Entry, Node, Transcript, call, text_of
from prunebench.history import times

_RESULTS = {"ObservationEvent": "observation", "AgentErrorEvent": "error", "UserRejectObservation": "rejection_reason"}
_KNOWN = ("MessageEvent", "ConversationStateUpdateEvent", "PauseEvent", "CondensationRequest")


def matches(event: Entry) -> bool:
    events = event["items"][:5] if isinstance(event.get("items"), list) else [event]
    return any(isinstance(each, dict) and str(each.get("kind")).endswith("Event") for each in events)


def read(records: Iterable[Record], name: str, seen: dict[str, str]) -> Iterator[Transcript]:
    transcript, call_of = Transcript(name, "OpenHands", "openai"), dict[Any, str]()
    node: Node | None = None
    for where, event in ((r.where, e) for r in records for e in r.value.get("items", [r.value]) if isinstance(e, dict)):
        kind, time = event.get("kind"), times.seconds(event.get("timestamp"))
        if kind == "SystemPromptEvent":
            transcript.around |= {"system": text_of([event.get("system_prompt")]), "tools": event.get("tools")}
        elif kind == "MessageEvent" and (text := text_of((event.get("llm_message") or {}).get("content"))):
            role = "assistant" if event.get("source") == "agent" else "user"
            node = transcript.add(node, {"role": role, "content": text}, where, time, is_reply=role == "assistant")
        elif kind == "ActionEvent":
            if not (node and "tool_calls" in node.entries[0]):  # parallel calls come as one event each
                entry = {"role": "assistant", "content": text_of(event.get("thought")), "tool_calls": []}
                node = transcript.add(node, entry, where, time, is_reply=True)
            id = call_of[event.get("id")] = str(event.get("tool_call_id") or event.get("id"))
            arguments = (event.get("tool_call") or {}).get("arguments") or event.get("action")
            node.entries[0]["tool_calls"].append(call(id, event.get("tool_name"), arguments))
        elif kind in _RESULTS and (answered := event.get("tool_call_id") or call_of.get(event.get("action_id"))):
            result = event.get(_RESULTS[kind])
            text = text_of(result.get("content", result) if isinstance(result, dict) else result)
            node = transcript.add(node, {"role": "tool", "tool_call_id": answered, "content": text}, where, time)
        elif kind == "Condensation":
            transcript.notes.append("the agent condensed its own history, which is replayed here whole")
        elif kind not in (*_KNOWN, *_RESULTS):
            transcript.unknown[f"the record {kind}"] += 1
    yield transcript
