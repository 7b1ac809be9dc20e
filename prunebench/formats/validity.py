"""The rules by which providers reject a history."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from prunebench.history import History
from prunebench.history.messages import Message

RULES = {
    "no_messages": "the history has no message besides the system prompt",
    "orphaned_tool_result": "a tool result does not directly follow its call",
    "unanswered_tool_call": "a tool call is not answered by the messages right after it",
    "first_not_user": "the first message is not the user's",
    "results_not_first": "tool_result blocks do not come first in their message",
    "empty_text": "a message or a text block is empty",
    "lone_reasoning": "a reasoning item is not followed by the item it belongs to",
    "missing_reasoning": "an item has lost the reasoning item before it",
    "thinking_changed": "a thinking block of the running tool loop is missing or changed",
}


@dataclass(frozen=True)
class Fault:
    rule: str
    message: Message | None = None

    def __str__(self) -> str:
        return f"{self.rule.replace('_', ' ')}: {RULES[self.rule]}"


def input_faults(history: History) -> list[Fault]:
    return history.memo("faults", lambda: faults(history.messages, history))


def faults(messages: Sequence[Message], source: History) -> list[Fault]:
    """What the provider would reject in `messages`, which are what a pruner made of `source`."""
    first = next((m for m in messages if m.role != "system"), None)
    if first is None:
        return [Fault("no_messages")]
    found = [Fault(m.fault, m) for m in messages if m.fault]
    if source.format.starts_with_user and first.role == "assistant":
        found.append(Fault("first_not_user", first))
    found += _pairing(messages, source)
    if source.has("thinking").any():
        found += _thinking(messages, source)
    return found


def _pairing(messages: Sequence[Message], source: History) -> Iterator[Fault]:
    """Call ids repeat in real logs, so a result answers only the calls directly before it."""
    waiting: list[tuple[str, Message]] = []
    for message in messages:
        if message.role == "tool":
            for result in message.results:
                # ShareGPT and OpenAI's older function messages carry no ids.
                call = next((w for w in waiting if w[0] == result.id), None)
                if call:
                    waiting.remove(call)
                else:
                    yield Fault("orphaned_tool_result", message)
            if not source.format.results_in_one_message:
                continue
        if waiting and not (source.format.calls_are_items and message.role == "assistant"):
            yield from (Fault("unanswered_tool_call", caller) for _, caller in waiting)
            waiting = []
        if message.calls:
            waiting += [(call.id, message) for call in message.calls]
    yield from (Fault("unanswered_tool_call", caller) for _, caller in waiting)


def _thinking(messages: Sequence[Message], source: History) -> Iterator[Fault]:
    present = set(messages)
    for message, current in zip(source.messages, source.current, strict=True):
        if current and message.thinking is not None and source.format.keeps_running_thinking and message not in present:
            yield Fault("thinking_changed", message)
    follower = {a: b for a, b in zip(source.messages, source.messages[1:], strict=False) if a.binds_next}
    for message, after in zip(messages, [*messages[1:], None], strict=True):
        if message.binds_next and (not after or after.role != "assistant" or follower.get(message, after) is not after):
            yield Fault("lone_reasoning", message)
    for reasoning, item in follower.items():
        if item in present and item.role == "assistant" and reasoning not in present:
            yield Fault("missing_reasoning", item)


def blame(messages: Sequence[Message], source: History) -> tuple[list[Fault], list[Fault]]:
    """The faults that the pruner made, and those that were already in its input."""
    found = faults(messages, source)
    before = input_faults(source) if found else []

    def inherited(fault: Fault) -> bool:
        # A masked or rewritten message is a new object, so it is matched by its rule.
        rewritten = fault.message is not None and fault.message not in source.messages
        return fault in before or (rewritten and any(old.rule == fault.rule for old in before))

    return [f for f in found if not inherited(f)], [f for f in found if inherited(f)]
