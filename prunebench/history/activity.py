"""Signs that an agent has lost its way: it reads again what it had read, and its calls fail."""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prunebench.history import tools
from prunebench.history.columns import Ragged
from prunebench.history.history import History
from prunebench.history.messages import Message, ToolCall

_FILE = re.compile(r"(?<![\w./-])[\w./-]{1,300}\.[A-Za-z]\w{0,5}(?![\w./-])")


class Activity(NamedTuple):
    rereads: int = 0
    failed_calls: int = 0


def activity(history: History, start: int) -> Activity:
    """In the messages from `start` on."""
    read = history.column(_things_read)
    earlier, new = read.rows[: read.bounds[start]], read.rows[read.bounds[start] :]
    first_times = len(np.setdiff1d(new, earlier))
    failed = sum(result.failed for message in history.messages[start:] for result in message.results)
    return Activity(len(new) - first_times, failed)


def _things_read(messages: Sequence[Message]) -> Ragged:
    read = ([subject for call in message.calls if (subject := _subject(call))] for message in messages)
    return Ragged.of([np.array([zlib.crc32(s.encode(errors="replace")) for s in each], dtype=int) for each in read])


def _subject(call: ToolCall) -> str | None:
    """The file that it reads or, where it names none, the whole call."""
    if not tools.reads(call):
        return None
    file = _FILE.search(" ".join(str(value)[:1000] for value in call.values))
    return file[0] if file else call.name + call.arguments
