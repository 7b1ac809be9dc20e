"""A conversation's requests with no pruning, in tokens. `describe` and every report price this same record."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from prunebench.billing import traffic
from prunebench.billing.recorded import Paid, RecordedBill
from prunebench.billing.sizes import Sizes
from prunebench.history.conversations import Conversation, Step
from prunebench.history.messages import Message
from prunebench.packing import pack, unpack

SYSTEM, USER, REPLIES, ARGUMENTS = "system prompt and tools", "user messages", "replies", "call arguments"
THINKING, RESULTS, OUTPUT = "thinking", "tool results: ", "output"


@dataclass
class Statement:
    traffic: str  # packed: a `traffic.Row` for each billed request
    parts: dict[str, str]  # packed: for each part of the prompt, the tokens that each request adds to it
    system_tokens: float  # with the tools: what even a request with no history sends
    paid: Paid

    @classmethod
    def of(cls, conversation: Conversation, sizes: Sizes, recorded: RecordedBill) -> "Statement":
        history = conversation.history
        opening = int(np.append(history.has("system"), False).argmin())
        return cls(
            traffic=pack(np.array(_rows(conversation, sizes, recorded), traffic.ROW)),
            parts={part: pack(tokens.astype("<f4")) for part, tokens in _parts(conversation, sizes).items()},
            system_tokens=float(sizes.ends(0)[opening]),
            paid=recorded.paid,
        )

    @property
    def table(self) -> np.ndarray:
        return unpack(self.traffic, traffic.ROW)


def reply_tokens(step: Step, sizes: Sizes) -> float:
    if step.usage:
        return step.usage.output
    return float(sizes.at(step.position)[step.position : step.position + step.length].sum())


def warm_tokens(step: Step) -> int:
    """What other conversations had left in the cache for this one's first request to a model."""
    return step.usage.read if step.usage else 0


def _rows(conversation: Conversation, sizes: Sizes, recorded: RecordedBill) -> list[traffic.Row]:
    """With no pruning, each request holds the last one that went to its model."""
    rows = []
    last_with_model: dict[str | None, Step] = {}
    for number, (step, shown) in enumerate(zip(conversation.steps, recorded.shown, strict=True)):
        ends, before = sizes.ends(step.position), last_with_model.get(step.model)
        last_with_model[step.model] = step
        if not step.billed:
            continue
        tokens = ends[step.position]
        held = ends[before.position] if before else min(warm_tokens(step), tokens)
        knows_gap = before and before.time is not None and step.time is not None
        rows.append(
            traffic.Row(
                step=number,
                output=reply_tokens(step, sizes),
                tokens=tokens,
                gap=step.time - before.time if knows_gap else math.nan,  # type: ignore[operator, union-attr]
                recent=held,
                recent_entry=held,
                marked=tokens,
                **shown._asdict(),
            )
        )
    return rows


def _parts(conversation: Conversation, sizes: Sizes) -> dict[str, np.ndarray]:
    positions = [step.position for step in conversation.steps if step.billed]
    messages = conversation.history.messages[: positions[-1]]
    first_sent_in = np.searchsorted(positions, np.arange(len(messages)), side="right").tolist()
    parts: dict[str, list[float]] = defaultdict(lambda: [0.0] * len(positions))
    parts[SYSTEM][0] = sizes.envelope
    tool_of: dict[str, str] = {}
    for message, tokens, request in zip(messages, sizes.at(0).tolist(), first_sent_in, strict=False):
        tool_of.update((call.id, call.name) for call in message.calls)
        lengths = _lengths(message, tool_of)
        whole = sum(length for _, length in lengths)
        for part, length in lengths:
            parts[part][request] += tokens * length / whole
    return {part: np.array(tokens) for part, tokens in parts.items()}


def _lengths(message: Message, tool_of: dict[str, str]) -> list[tuple[str, int]]:
    """The characters of each part of the message, by which its tokens are shared out."""
    lengths = [(RESULTS + tool_of.get(result.id, "unknown"), len(result.text) + 1) for result in message.results]
    lengths += [(ARGUMENTS, len(call.arguments) + 1) for call in message.calls]
    if message.thinking:
        lengths.append((THINKING, len(message.thinking)))
    if message.text or not lengths:
        lengths.append(({"system": SYSTEM, "assistant": REPLIES}.get(message.role, USER), len(message.text) + 1))
    return lengths
