"""A conversation's bill with no pruning: where the money goes, and how it compares with what was paid."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from prunebench.billing import traffic
from prunebench.billing.price_list import PriceList
from prunebench.billing.sizes import Sizes
from prunebench.history.conversations import Conversation, Step
from prunebench.history.messages import Message

SYSTEM, USER, REPLIES, ARGUMENTS = "system prompt and tools", "user messages", "replies", "call arguments"
THINKING, RESULTS, OUTPUT = "thinking", "tool results: ", "output"
LOST_SHARE = 0.9  # a cache that gives less than this share of the last prompt was lost
HOUR_WRITE = 2.0  # times the input price
Audit = dict[str, float]  # every figure is a sum, so audits add up; "$part" holds the dollars of a part of the prompt


def audit(
    conversation: Conversation, sizes: Sizes, prices: PriceList, paid_at: PriceList, prompts: list[float] | None = None
) -> Audit:
    """The size of each prompt is added to `prompts`."""
    found: Audit = defaultdict(float)
    if not any(step.billed for step in conversation.steps):
        return found
    models, table = [step.model for step in conversation.steps], unpruned(conversation, sizes)
    bill = traffic.bill(table, models, prices)
    if prompts is not None:
        prompts += table["tokens"].tolist()
    floor = traffic.bill(_floor(conversation, sizes, table), models, prices).dollars
    found.update(
        requests=len(table),
        modelled=bill.dollars.sum(),
        floor=np.minimum(floor, bill.dollars).sum(),
        unlogged_tokens=sizes.unlogged * len(table),
        own_cuts=len(sizes.cuts),
    )
    usual = prices.of(models[-1])
    parts = _parts(conversation, sizes, table, bill, usual.cache_read / (usual.cache_write or 1))
    found.update({f"${part}": dollars for part, dollars in parts.items()})
    found.update(_recorded(conversation.steps, table, bill, paid_at))
    return found


def reply_tokens(step: Step, sizes: Sizes) -> float:
    if step.usage:
        return step.usage.output
    return float(sizes.at(step.position)[step.position : step.position + step.length].sum())


def warm_tokens(conversation: Conversation) -> int:
    """What other conversations had left in the cache when this one began."""
    first = conversation.steps[0]
    return first.usage.read if first.usage else 0


def unpruned(conversation: Conversation, sizes: Sizes) -> np.ndarray:
    """The traffic of `full`, in closed form: each request holds the one before it."""
    steps = conversation.steps
    table = np.zeros(len(steps), traffic.ROW)
    tokens, held, each, ends = [], [], None, np.zeros(0)
    for number, step in enumerate(steps):
        if sizes.at(step.position) is not each:
            each = sizes.at(step.position)
            ends = sizes.envelope + np.append(0, np.cumsum(each))
        tokens.append(ends[step.position])
        shared = 0 if step.position in sizes.cuts else steps[number - 1].position
        held.append(ends[shared] if number else min(warm_tokens(conversation), tokens[0]))
    table["step"], table["weight"] = np.arange(len(steps)), 1
    table["output"] = [reply_tokens(step, sizes) for step in steps]
    table["tokens"] = table["marked"] = tokens
    table["recent"] = table["recent_entry"] = held
    table["gap"] = np.diff([math.nan, *(math.nan if step.time is None else step.time for step in steps)])
    return table[[step.billed for step in steps]]


def _floor(conversation: Conversation, sizes: Sizes, table: np.ndarray) -> np.ndarray:
    """Each request sends only the system prompt, from the cache, and what is new since the last."""
    floor, history = table.copy(), conversation.history
    system = sizes.envelope + sizes.at(0)[: int(np.append(history.has("system"), False).argmin())].sum()
    floor["recent"] = floor["recent_entry"] = np.minimum(table["recent"], system)
    floor["tokens"] = table["tokens"] - table["recent"] + floor["recent"]
    floor["marked"] = np.minimum(system, floor["tokens"])
    return floor


def _parts(
    conversation: Conversation, sizes: Sizes, table: np.ndarray, bill: traffic.Bill, discount: float
) -> dict[str, float]:
    """A request's dollars are shared among its messages by size, the cached ones at their lower price."""
    messages = conversation.history.messages
    positions = np.array([conversation.steps[int(step)].position for step in table["step"]])
    each = np.append(sizes.envelope, sizes.at(0))
    cached = np.minimum(np.append(0, positions[:-1]) + 1, positions) * (bill.read > 0)
    rate = bill.input / np.maximum(table["tokens"] - bill.read + bill.read * discount, 1)
    changes = np.zeros(len(each) + 1)
    np.add.at(changes, np.zeros_like(cached), rate * discount)
    np.add.at(changes, cached, rate - rate * discount)
    np.add.at(changes, positions + 1, -rate)
    dollars = np.cumsum(changes)[:-1] * each
    dollars *= bill.input.sum() / (dollars.sum() or 1)
    parts, tool_of = defaultdict(float, {SYSTEM: dollars[0], OUTPUT: bill.output.sum()}), dict[str, str]()
    for message, amount in zip(messages, dollars[1:].tolist(), strict=True):
        tool_of.update((call.id, call.name) for call in message.calls)
        lengths = _lengths(message, tool_of)
        whole = sum(length for _, length in lengths)
        for part, length in lengths:
            parts[part] += amount * length / whole
    return {part: float(amount) for part, amount in parts.items() if amount > 1e-12}


def _lengths(message: Message, tool_of: dict[str, str]) -> list[tuple[str, int]]:
    lengths = [(RESULTS + tool_of.get(result.id, "unknown"), len(result.text) + 1) for result in message.results]
    lengths += [(ARGUMENTS, len(call.arguments) + 1) for call in message.calls]
    if message.thinking:
        lengths.append((THINKING, len(message.thinking)))
    if message.text or not lengths:
        lengths.append(({"system": SYSTEM, "assistant": REPLIES}.get(message.role, USER), len(message.text) + 1))
    return lengths


def _recorded(steps: Sequence[Step], table: np.ndarray, bill: traffic.Bill, paid_at: PriceList) -> Audit:
    found: Audit = defaultdict(float)
    for number, modelled, gap in zip(
        table["step"].astype(int).tolist(), bill.dollars.tolist(), table["gap"].tolist(), strict=True
    ):
        step, before = steps[number], steps[number - 1].usage if number else None
        if not (usage := step.usage):
            continue
        prices = paid_at.of(step.model)
        tier = prices.long_context if prices.long_context and usage.prompt > prices.long_context.above else None
        rate = prices.input * (tier.input if tier else 1) / 1e6
        writes = (
            usage.written - usage.written_for_an_hour
        ) * prices.cache_write + usage.written_for_an_hour * HOUR_WRITE
        listed = (usage.plain + usage.read * prices.cache_read + writes) * rate
        listed += usage.output * prices.output * (tier.output if tier else 1) / 1e6
        found["recorded"] += usage.dollars or listed
        found["modelled_where_recorded"] += modelled
        found["recorded_requests"] += 1
        found["hour_writes"] += bool(usage.written_for_an_hour)
        expected = min(before.prompt, usage.prompt) if before and prices.caching else 0
        if expected >= prices.cache_minimum and usage.read < LOST_SHARE * expected - prices.cache_step:
            paused = gap > (prices.cache_seconds or math.inf)
            paid_instead = writes / usage.written if usage.written else 1
            extra = (expected - usage.read) * (paid_instead - prices.cache_read) * rate
            found["lost_after_a_pause" if paused else "lost_to_a_change"] += 1
            found["lost_dollars"] += extra
    return found


def total(audits: Iterable[Audit]) -> Audit:
    sums: Audit = defaultdict(float)
    for each in audits:
        for name, value in each.items():
            sums[name] += float(value)
    return sums
