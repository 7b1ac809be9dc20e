"""Formats that record a conversation but are no provider's request."""

import json
from collections.abc import Sequence

from prunebench.errors import ConfigError
from prunebench.formats.base import ROLES, Entry, FieldError, Format, as_text, chat_message, read_call, read_role
from prunebench.history.messages import Message, Role, ToolCall


class ShareGPT(Format):
    name = "sharegpt"

    @staticmethod
    def marks(entry: Entry) -> bool:
        return "from" in entry and "value" in entry

    def parse(self, entry: Entry) -> list[Message]:
        if "value" not in entry:
            raise FieldError("value", "is missing")
        if entry.get("from") != "function_call":
            return [chat_message(read_role(entry, "from"), entry["value"])]
        # One observation answers the entry, even where it lists parallel calls.
        try:
            call = json.loads(entry["value"])
            return [Message(None, "assistant", calls=[read_call("", call["name"], call.get("arguments"), "value")])]
        except (ValueError, TypeError, KeyError):
            return [Message(None, "assistant", calls=[ToolCall("", "function_call", as_text(entry["value"]))])]

    def user_entry(self, text: str) -> Entry:
        return {"from": "human", "value": text}

    def assistant_entry(self, text: str) -> Entry:
        return {"from": "gpt", "value": text}

    def with_text(self, entry: Entry, text: str) -> Entry:
        return {**entry, "value": text}


class Pairs(Format):
    """`{user, assistant}`. A pair is one unit, so that it comes back whole."""

    name = "pairs"

    @staticmethod
    def marks(entry: Entry) -> bool:
        return "user" in entry and "assistant" in entry and "role" not in entry

    def parse(self, entry: Entry) -> list[Message]:
        if "user" not in entry:
            raise FieldError("user", "is missing")
        messages = [chat_message("user", entry["user"])]
        if entry.get("assistant"):
            messages.append(chat_message("assistant", entry["assistant"]))
            messages[1].second_of_pair = True
        return messages

    def user_entry(self, text: str) -> Entry:
        return {"user": text, "assistant": None}

    def assistant_entry(self, text: str) -> Entry:
        raise ConfigError("a log of {user, assistant} pairs cannot hold a summary under rules=[alternate]")

    def with_text(self, entry: Entry, text: str) -> Entry:
        return {**entry, "user": text, "assistant": None}


class Speakers(Format):
    """`{speaker, message}`. Where speakers have names, the first to speak is the user."""

    name = "speakers"
    _TEXT_KEYS = ("message", "text", "utterance", "content")

    def __init__(self, entries: Sequence[Entry] = ()) -> None:
        first = entries[0] if entries else {}
        self._text_key = next(filter(first.__contains__, self._TEXT_KEYS), "message")
        self._user = self._first_user([as_text(entry.get("speaker")).strip() for entry in entries])

    def _first_user(self, speakers: list[str]) -> str:
        """One who is called so or, failing that, the first who has a name."""
        for role in ("user", None):
            for speaker in speakers:
                if self._role(speaker) == role:
                    return speaker
        return "user"

    @staticmethod
    def marks(entry: Entry) -> bool:
        return "speaker" in entry and "role" not in entry and any(key in entry for key in Speakers._TEXT_KEYS)

    def _role(self, speaker: str) -> Role | None:
        return ROLES.get(speaker.lower())

    def parse(self, entry: Entry) -> list[Message]:
        speaker = as_text(entry.get("speaker")).strip()
        if not speaker or self._text_key not in entry:
            raise FieldError(self._text_key if speaker else "speaker", "is missing")
        role = self._role(speaker)
        named: Role = "user" if speaker.lower() == self._user.lower() else "assistant"
        # This format records no calls, so a tool's words are the assistant's side of the conversation.
        message = chat_message("assistant" if role == "tool" else role or named, entry[self._text_key])
        message.name = None if role else speaker
        return [message]

    def user_entry(self, text: str) -> Entry:
        return {"speaker": self._user, self._text_key: text}

    def assistant_entry(self, text: str) -> Entry:
        return {"speaker": "assistant", self._text_key: text}

    def with_text(self, entry: Entry, text: str) -> Entry:
        return {**entry, self._text_key: text}


class SchemaGuided(Speakers):
    """SGD, where SYSTEM is the assistant."""

    name = "sgd"

    @staticmethod
    def marks(entry: Entry) -> bool:
        return entry.get("speaker") in ("USER", "SYSTEM") and "utterance" in entry

    def _role(self, speaker: str) -> Role | None:
        return "assistant" if speaker.lower() == "system" else super()._role(speaker)

    def as_sent(self, raw: Entry) -> Entry:
        return {"speaker": raw["speaker"], "utterance": raw["utterance"]}
