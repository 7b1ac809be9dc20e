"""The rules by which providers reject a history."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from prunebench.history import History
from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned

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
    "unbound_thinking": "a thinking block follows a history other than the one that it was made on",
    "split_blocks": "a block has lost the one whose id it names, as a server tool's result may lose its call",
    "lost_compaction": "a compaction block is gone, and with it all that it stands for",
    "lost_chained_output": "the output that answers a call in the previous response is gone",
    "lost_signature": "a function call has lost its thought signature",
    "misplaced_system": "a later system message does not stand between a user's message and the assistant's",
    "tool_content_not_parts": "a tool message's content is not a list of parts",
    "roles_repeat": "two user or two assistant messages are next to each other",
}


@dataclass(frozen=True)
class Fault:
    rule: str
    source: int = -1  # the message of the input at which it shows

    def __str__(self) -> str:
        return f"{self.rule.replace('_', ' ')}: {RULES[self.rule]}"


def input_faults(history: History) -> list[Fault]:
    return history.derived(_own_faults)


def _own_faults(history: History) -> list[Fault]:
    return list(_faults(history, history, np.arange(len(history))))


def blame(pruned: Pruned) -> tuple[list[Fault], list[Fault]]:
    """The faults that the pruner made, and those that were already in its input."""
    source = pruned.history
    if pruned.unchanged and not pruned.unbound:
        return [], input_faults(source)
    found = list(_faults(pruned.output, source, pruned.sources))
    found += [Fault("unbound_thinking", index) for index in pruned.unbound]
    before = {(fault.rule, fault.source) for fault in input_faults(source)} if found else set()
    made = [fault for fault in found if (fault.rule, fault.source) not in before]
    return made, [fault for fault in found if fault not in made]


def _faults(sent: History, source: History, sources: np.ndarray) -> Iterator[Fault]:
    """What the provider would reject in `sent`, whose messages come from those of `source` at `sources`."""
    if sent.has("system").all():
        yield Fault("no_messages")
        return
    first = int(sent.has("system").argmin())
    broken = [(str(sent.messages[place].fault), place) for place in np.flatnonzero(sent.has("faulty")).tolist()]
    if source.format.starts_with_user and sent.has("assistant")[first]:
        broken.append(("first_not_user", first))
    broken += _order(sent, source)
    for start, end in _unbalanced(sent):
        broken += [(rule, start + offset) for rule, offset in _pairing(sent.messages[start:end], source)]
    yield from (Fault(rule, int(sources[place])) for rule, place in broken)
    if source.has("thinking").any():
        yield from _thinking(sent, source, sources)
    yield from _losses(sent, source, sources)


def _order(sent: History, source: History) -> Iterator[tuple[str, int]]:
    user, assistant, system = sent.has("user"), sent.has("assistant"), sent.has("system")
    if source.format.system_stays_in_place and system[system.argmin() :].any():
        after_user, before_reply = np.append(False, ~assistant[:-1]), np.append(assistant[1:] | system[1:], True)
        later = system & (np.cumsum(~system) > 0)
        yield from (("misplaced_system", int(place)) for place in np.flatnonzero(later & ~(after_user & before_reply)))
    if "alternate" in source.envelope.rules:
        yield from (("roles_repeat", place) for place in repeated_roles(sent))
        if not user[system.argmin()]:
            yield "first_not_user", int(system.argmin())


def repeated_roles(sent: History) -> list[int]:
    """The places of the messages that have the role of the one before."""
    repeats = sent.has("user")[1:] & sent.has("user")[:-1]
    if not sent.format.calls_are_items:
        repeats |= sent.has("assistant")[1:] & sent.has("assistant")[:-1]
    return (np.flatnonzero(repeats) + 1).tolist()


def _losses(sent: History, source: History, sources: np.ndarray) -> Iterator[Fault]:
    """What the provider needs, and the pruner left out."""
    if not source.links and not source.has("stands_for_more").any() and not source.has("signed").any():
        return
    present = np.isin(np.arange(len(source)), sources)
    yield from (Fault("split_blocks", last) for first, last in source.links if present[first] != present[last])
    for index in np.flatnonzero(source.has("stands_for_more") & ~present).tolist():
        yield Fault("lost_chained_output" if source.messages[index].answers_server else "lost_compaction", index)
    unsigned = (sources >= 0) & source.has("signed")[sources] & sent.has("calls") & ~sent.has("signed")
    yield from (Fault("lost_signature", int(index)) for index in sources[unsigned])


def _unbalanced(sent: History) -> list[tuple[int, int]]:
    """The stretches whose calls and results do not cancel out. Only these need reading one message at a time."""
    values, joins = sent.column(_balances), sent.has("tool").copy()
    if sent.format.calls_are_items:
        joins[1:] |= sent.has("assistant")[1:] & sent.has("assistant")[:-1]
    if sent.format.results_in_one_message:
        values = values + np.append(False, joins[1:] & joins[:-1])
    ends = np.append(np.flatnonzero(~joins[1:]), len(sent) - 1)
    totals = np.cumsum(values)[ends]
    totals[1:] -= totals[:-1].copy()
    stretches: list[tuple[int, int]] = []
    for group in np.flatnonzero(totals).tolist():
        start = int(ends[group - 1]) + 1 if group else 0
        if stretches and stretches[-1][1] == start:
            start, _ = stretches.pop()
        stretches.append((start, int(ends[group]) + 1))
    return stretches


def _balances(messages: Sequence[Message]) -> np.ndarray:
    """For each message, a number that its calls raise and that their results take back to 0."""
    called = [_checksum([call.id for call in message.calls]) for message in messages]
    answered = [_checksum(_ids_answered(message)) for message in messages]
    return np.array(called, dtype=np.int64) - np.array(answered, dtype=np.int64)


def _ids_answered(message: Message) -> list[str]:
    return [] if message.answers_server else [result.id for result in message.results]


def _checksum(ids: list[str]) -> int:
    return sum(2**32 + zlib.crc32(id.encode()) for id in ids)


def _pairing(messages: Sequence[Message], source: History) -> Iterator[tuple[str, int]]:
    """Call ids repeat in real logs, so a result answers only the calls directly before it."""
    waiting: list[tuple[str, int]] = []
    for place, message in enumerate(messages):
        if message.role == "tool":
            yield from [("orphaned_tool_result", place)] * _take_answered(waiting, message)
            if not source.format.results_in_one_message:
                continue
        if not (source.format.calls_are_items and message.role == "assistant"):
            yield from (("unanswered_tool_call", caller) for _, caller in waiting)
            waiting = []
        waiting += [(call.id, place) for call in message.calls]
    yield from (("unanswered_tool_call", caller) for _, caller in waiting)


def _take_answered(waiting: list[tuple[str, int]], message: Message) -> int:
    """Remove the calls that the message answers. Returns how many of its results answer none."""
    orphans = 0
    for id in _ids_answered(message):  # empty in ShareGPT and OpenAI's older function messages, and so all alike
        ids = [waiting_id for waiting_id, _ in waiting]
        if id in ids:
            del waiting[ids.index(id)]
        else:
            orphans += 1
    return orphans


def reasoning_is_claudes(history: History) -> bool:
    """A gateway gives Claude's thinking as reasoning items, which may be left out where OpenAI's own may not."""
    return "claude" in (history.envelope.model or "")


def _thoughts(messages: Sequence[Message]) -> np.ndarray:
    return np.array([hash(message.thinking) for message in messages], dtype=np.int64)


def _thinking(sent: History, source: History, sources: np.ndarray) -> Iterator[Fault]:
    if source.keeps_running_thinking:
        lost = np.append(source.current & source.has("thinking"), False)
        lost[sources[sent.column(_thoughts) == source.column(_thoughts)[sources]]] = False
        yield from (Fault("thinking_changed", int(index)) for index in np.flatnonzero(lost))
    joined = (sources[1:] == sources[:-1] + 1) & sent.has("assistant")[1:]
    lone = sent.has("binds_next") & ~np.append(joined, False)
    yield from (Fault("lone_reasoning", int(index)) for index in sources[lone])
    if reasoning_is_claudes(source):
        return
    had_reasoning = (sources > 0) & source.has("binds_next")[np.maximum(sources - 1, 0)] & sent.has("assistant")
    yield from (Fault("missing_reasoning", int(index)) for index in sources[had_reasoning & ~np.append(False, joined)])
