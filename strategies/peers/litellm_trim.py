"""LiteLLM's real `trim_messages`."""

import os

import numpy as np
from pydantic import Field

from prunebench.errors import calling, require
from prunebench.formats.requests import chat_messages
from prunebench.history import Envelope
from prunebench.history.pruned import Pruned, Reason
from strategies.parts.base import Request
from strategies.peers.peer import Peer

os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")  # else importing it fetches a price list


class LiteLlmTrim(Peer):
    name = "litellm_trim"
    does = "drops or shortens the oldest messages until the rest fits"
    library = ("litellm.utils", "peers")

    max_tokens: int | None = Field(None, ge=1)  # three quarters of the model's window unless given
    model: str = "gpt-4o"

    def prune(self, request: Request) -> Pruned:
        history = request.history
        given = [
            {**entry, "content": entry["content"] or "", "index": index}
            for index, message in enumerate(history.messages)
            for entry in chat_messages([message], Envelope())
        ]
        with calling("trim_messages"):
            trimmed = require(*self.library).trim_messages(given, self.model, max_tokens=self.max_tokens)
        order, cut = [], {}
        for entry in trimmed:
            if "index" not in entry:  # it joins the system messages into a new one
                order += np.flatnonzero(history.has("system")).tolist()
                continue
            order.append(entry["index"])
            if isinstance(entry["content"], str) and entry not in given:
                cut[entry["index"]] = entry["content"]
        order = list(dict.fromkeys(order))
        reasons = np.zeros(len(history), dtype=np.uint8)
        reasons[order] = Reason.CHOSEN
        rewritten = [history.format.rewrite(history.messages[index], text) for index, text in cut.items()]
        pruned = Pruned(history, np.array(order, dtype=np.int64), reasons)
        return pruned.replacing(np.array([*cut], dtype=np.int64), rewritten, Reason.EDITED)
