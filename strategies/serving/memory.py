"""What `prune` remembers of live conversations, so that only their new messages are read, counted and embedded."""

import copy
import operator
import threading
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache

from prunebench.formats import check_limits, choose_format, read_entries
from prunebench.formats.base import Format, as_entry, unmarked
from prunebench.formats.openai_chat import OpenAIChat
from prunebench.history import Envelope, History
from prunebench.history.messages import Message

REMEMBERED_BYTES = 200_000_000
MESSAGE_BYTES = 4000  # a message's vectors and objects, beside its text


class _Seen(NamedTuple):
    entries: list[Any]  # private copies, so that a caller's later edits are noticed
    sizes: list[int]
    history: History


_seen: LRUCache[int, _Seen] = LRUCache(REMEMBERED_BYTES, getsizeof=lambda seen: sum(seen.sizes))
_known_by: LRUCache[int, int] = LRUCache(100_000)  # the sign of a history's start, and its key in `_seen`
_keys, _lock = count(), threading.Lock()


def recall(entries: list[Any], envelope: Envelope, format: str | None, times: bool = True) -> History:
    """The history of these entries, built on the one that they continue. `times=False` hides the messages' times."""

    def sign(length: int) -> int:
        return hash((length, _sign(entries[length - 1]), _sign(entries[length // 2]), envelope.path, format, times))

    key, seen, signs = None, None, []
    for length in range(len(entries), 0, -1):
        signs.append(sign(length))
        with _lock:
            key = _known_by.get(signs[-1])
            # A start that many conversations share, such as the system prompt, does not make this one of them.
            if key is not None and key in _seen and 2 * length >= len(_seen[key].entries):
                seen = _seen.pop(key)
                break
    now = _continued(seen, entries, envelope, format, times) if seen else None
    if now is None or key is None:
        chosen = choose_format(entries, envelope, format)
        copies, messages = _read(entries, chosen, times)
        key, now = next(_keys), _Seen(copies, _sizes(copies), History(messages, chosen, envelope))
    with _lock:
        if sum(now.sizes) <= REMEMBERED_BYTES:
            _seen[key] = now
            _known_by.update(dict.fromkeys(signs, key))
    return now.history


def private(node: Any) -> Any:
    """A deep copy, several times sooner than `copy.deepcopy` makes one."""
    if type(node) is dict:
        return {key: value if type(value) is str else private(value) for key, value in node.items()}
    if type(node) is list:
        return [private(item) for item in node]
    return node if node is None or isinstance(node, str | int | float) else copy.deepcopy(node)


def _read(entries: list[Any], format: Format, times: bool, first_index: int = 0) -> tuple[list[Any], list[Message]]:
    """Private copies of the entries, and the messages that hold them."""
    messages = read_entries(entries, format, first_index)
    copies, entry = private(entries), -1
    for message in messages:
        if not message.second_of_pair:
            entry += 1
        message.raw = copies[entry]
    return copies, messages if times else [message.without_time() for message in messages]


def _continued(seen: _Seen, entries: list[Any], envelope: Envelope, format: str | None, times: bool) -> _Seen | None:
    """None where the entries must be read afresh."""
    old, copies, messages = seen.history, list(seen.entries), list(seen.history.messages)
    common = min(len(copies), len(entries))
    for index in _differing(copies, entries):
        if not _same_text(copies[index], entries[index]):
            common = index
            break
        copies[index] = private(entries[index])
        for place in np.flatnonzero(old.entry_of == index).tolist():
            messages[place] = replace(messages[place], raw=copies[index])
    shown = choose_format([*copies[: min(2, common)], *entries[common:]], envelope, format)
    if not common or not _reads_alike(old.format, shown, entries[common:]):
        return None
    new, fresh = _read(entries[common:], old.format, times, common)
    history = old.extended(fresh, envelope, messages[: int(old.entry_of.searchsorted(common))])
    if common < len(copies) or (envelope.system, envelope.tools) != (old.envelope.system, old.envelope.tools):
        history.lasting = old.lasting.after_an_edit()
    return _Seen(copies[:common] + new, seen.sizes[:common] + _sizes(new), history)


def _reads_alike(before: Format, now: Format, new: list[Any]) -> bool:
    """Plain messages fit any format. A request that continues one on the server is read as a whole."""
    if getattr(before, "chained", False) or getattr(now, "chained", False):
        return False
    if type(now) is type(before):
        return True
    return type(now) is OpenAIChat and not any(as_entry(e).keys() & {"tool_calls", "tool_call_id"} for e in new)


def _sizes(entries: list[Any]) -> list[int]:
    """Twice the text, since a message holds it as read beside the entry's own."""
    return [2 * check_limits(e.model_dump() if hasattr(e, "model_dump") else e) + MESSAGE_BYTES for e in entries]


def _differing(copies: list[Any], entries: list[Any]) -> list[int]:
    try:
        return [index for index, differs in enumerate(map(operator.ne, copies, entries)) if differs]
    except ValueError:  # an array has no truth value
        return [index for index, pair in enumerate(zip(copies, entries, strict=False)) if not _same_text(*pair)]


def _same_text(first: Any, second: Any) -> bool:
    """They differ in a cache marker at most, and in the block that a caller makes of a string to carry one."""
    return bool(_plain(first) == _plain(second))


def _plain(entry: Any) -> Any:
    if not isinstance(entry, dict):
        return entry
    plain = {key: value.tobytes() if isinstance(value, np.ndarray) else value for key, value in unmarked(entry).items()}
    if isinstance(metadata := plain.get("metadata"), dict):
        plain["metadata"] = _plain(metadata)
    match plain.get("content"):
        case [{"type": "text", "text": str(text), **rest}] if not rest:
            plain["content"] = text
    return plain


def _sign(node: Any, depth: int = 0) -> str:
    """A little of an entry's text, the same wherever the cache markers are."""
    if isinstance(node, str):
        return node[:60] + node[-30:]
    if depth >= 5:
        return ""
    if isinstance(node, dict):
        parts = [value for key, value in node.items() if key not in ("type", "cache_control", "cachePoint")]
    elif isinstance(node, list):
        parts = node[:3]
    else:
        parts = [getattr(node, "content", None) or ""]
    return "".join(_sign(part, depth + 1) for part in parts)
