"""Which conversations are held out, and the log of what each request sent and cost."""

import hashlib
import logging
import os
import sys
from pathlib import Path
from typing import IO, Any

from pydantic import Field

from prunebench.history import History
from prunebench.rollout_log import LogLine, Side
from prunebench.validation import Validated

logger = logging.getLogger("prunebench")


class Rollout(Validated):
    holdout: float = Field(0, ge=0, le=1)  # the share of conversations that go unpruned
    shadow: bool = False  # send all of them whole, and log what would have gone
    log: Path | None = None

    def side_of(self, conversation: str) -> Side:
        """`conversation` is a digest, so this is the same in every process, and a larger holdout only adds to it."""
        if self.shadow:
            return "shadow"
        return "control" if int(conversation, 16) / 16 ** len(conversation) < self.holdout else "treated"


def conversation_of(history: History, own_id: object) -> str:
    """A digest of the application's id or, without one, of the messages that open the conversation."""
    if not own_id:
        opening = history.messages[: history.reply_starts[0]] if history.reply_starts else history.messages
        own_id = "\n".join(message.text for message in opening if message.role == "user")
    return hashlib.sha256(str(own_id).encode(errors="replace")).hexdigest()[:16]


class Log:
    """Each line is one write to a file that is open for appending, so several processes can share it."""

    def __init__(self, path: Path) -> None:
        self._path, self._has_warned = path.expanduser().absolute(), False

    def write(self, line: LogLine, usage: Any) -> None:
        try:
            text = line.model_copy(update={"usage": _counts_in(usage) or None}).model_dump_json()
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a+b", buffering=0) as file:
                _wait_for_other_writers(file)
                file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
                after_a_cut_line = "" if file.read(1) in (b"", b"\n") else "\n"
                file.write(f"{after_a_cut_line}{text}\n".encode())
        except Exception as error:
            if not self._has_warned:
                logger.warning("prunebench cannot write its log %s, and goes on without it: %s", self._path, error)
            self._has_warned = True


def _wait_for_other_writers(file: IO[bytes]) -> None:
    """A line that another process is still writing would look cut. The lock ends when the file is closed."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX)


def _counts_in(usage: Any) -> dict[str, Any]:
    """Only numbers are kept, and the few words that change a price."""
    fields = usage.model_dump() if hasattr(usage, "model_dump") else usage or {}
    found: dict[str, Any] = {}
    for name, value in fields.items():
        if isinstance(value, list):
            found[name] = [_counts_in(item) for item in value if isinstance(item, dict)]
        elif isinstance(value, dict) or hasattr(value, "model_dump"):
            found[name] = _counts_in(value)
        elif isinstance(value, int | float) or name in ("speed", "type", "model"):
            found[name] = value
    return {name: value for name, value in found.items() if value}
