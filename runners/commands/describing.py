"""What a log holds, and where its money goes."""

import json
import shlex
from collections import Counter
from typing import Any

import numpy as np
from pydantic import Field

from golden_datasets.source import Source, Survey
from prunebench.billing import audit, money
from prunebench.billing.money import Money, dollars
from prunebench.billing.price_list import PriceList
from prunebench.billing.sizes import Sizes
from prunebench.history.conversations import Conversation
from prunebench.history.tokens import MESSAGE_OVERHEAD, Tokenizer
from runners.engine.progress import say
from runners.shell import Config

TOKENISED_CHARACTERS = 500_000  # past these, tokens are estimated from the characters, at the rate seen so far
USUAL_RATE = 0.3


class DescribeOptions(Source):
    prices: dict[str, Any]
    tokenizer: str
    conversations_per_month: float | None = Field(gt=0)
    as_json: bool


class Estimator:
    """Tokenising takes a hundred times as long as reading, and recorded usage makes it needless."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, self._characters, self._tokens = tokenizer, 0, 0

    def sizes(self, conversation: Conversation) -> Sizes:
        history, envelope = conversation.history, conversation.history.envelope
        lengths = np.array([len(m.content) + len(m.thinking or "") for m in history.messages])
        fixed = np.array([MESSAGE_OVERHEAD + m.media_tokens for m in history.messages])
        if self._characters < TOKENISED_CHARACTERS and not any(step.usage for step in conversation.steps):
            counts = self._tokenizer.of_messages(history)
            self._characters, self._tokens = self._characters + lengths.sum(), self._tokens + (counts - fixed).sum()
            return Sizes(conversation, counts, self._tokenizer.of_envelope(history))
        rate = self._tokens / self._characters if self._characters else USUAL_RATE
        around = len(envelope.system) + (len(json.dumps(envelope.tools, default=str)) if envelope.tools else 0)
        return Sizes(conversation, fixed + lengths * rate, round(around * rate))


def run(config: Config) -> dict[str, Any]:
    options = DescribeOptions.of(
        {"as_json" if name == "json" else name: value for name, value in config.items()}, "describe"
    )
    prices, survey, estimator = PriceList(options.prices), Survey(), Estimator(Tokenizer(options.tokenizer))
    paid_at = prices if prices.are_listed else PriceList({"preset": "auto"})
    totals, kinds, prompts, times = audit.total([]), Counter[str](), list[float](), list[float]()
    for number, conversation in enumerate(options.read(survey), 1):
        sizes = estimator.sizes(conversation)
        totals = audit.total([totals, audit.audit(conversation, sizes, prices, paid_at, prompts)])
        kinds[conversation.kind or "a set with probes of its own"] += 1
        times += [step.time for step in (*conversation.steps[:1], *conversation.steps[-1:]) if step.time]
        if not number % 2000:
            say(f"Read {number:,} conversations")
    bill = Money(totals, prices.are_listed)
    pace = money.pace(options.conversations_per_month, survey.conversations, [] if survey.synthetic else times)
    found = _figures(bill, survey, prompts) | {
        "kinds": list(kinds),
        "prices": prices.label,
        "monthly_cost": (bill.recorded or totals["modelled"]) / survey.conversations * pace.conversations
        if pace
        else None,
        "notes": survey.notes + prices.warnings,
    }
    print(json.dumps(found, indent=1) if options.as_json else "\n".join(_lines(options.name, found, bill, pace)))
    return found


def _figures(bill: Money, survey: Survey, prompts: list[float]) -> dict[str, Any]:
    totals = bill.audit
    sizes = np.quantile(prompts or [0], [0.5, 0.9, 1]).round().astype(int).tolist()
    return {
        "format_version": 1,
        "conversations": survey.conversations,
        "stretches": survey.stretches,
        "requests": round(totals["requests"]),
        "recorded_cost": bill.recorded,
        "modelled_cost": totals["modelled"],
        "models": [model for model in survey.models if model],
        "prompt_tokens": dict(zip(("median", "p90", "largest"), sizes, strict=True)),
        "unlogged_tokens": round(totals["unlogged_tokens"] / max(1, totals["requests"])),
        "parts": bill.parts,
        "lost_caches": {
            "count": bill.lost,
            "after_a_pause": round(totals["lost_after_a_pause"]),
            "cost": totals["lost_dollars"],
        },
        "most_saved": bill.ceiling,
        "columns": survey.columns,
        "skipped": survey.skipped,
    }


def _lines(name: str, found: dict[str, Any], bill: Money, pace: money.Pace | None) -> list[str]:
    stretches = f" in {found['stretches']:,} stretches" * (found["stretches"] > found["conversations"])
    conversations = f"{found['conversations']:,} conversation{'s' * (found['conversations'] != 1)}"
    lines = [f"{name}: {conversations}{stretches}, {found['requests']:,} requests ({', '.join(found['kinds'])})"]
    if found["columns"]:
        lines.append("Columns: " + ", ".join(f"{field} from '{column}'" for field, column in found["columns"].items()))
    lines += [f"  Note: {note}" for note in found["notes"]]
    lines += [
        f"  Note: the agent had already pruned: its prompt shrank {cuts:,.0f} times"
        for cuts in [bill.audit["own_cuts"]]
        if cuts
    ]
    lines += [f"  Skipped: {skipped}" for skipped in found["skipped"][:20]]
    lines += [f"  Skipped {more:,} more; json=true lists them" for more in [len(found["skipped"]) - 20] if more > 0]
    if not found["requests"]:
        return [*lines, "It records no reply, so it has no bill."]
    unlogged = f", of which {found['unlogged_tokens']:,} are not in the log (system prompt and tools)" * bool(
        found["unlogged_tokens"]
    )
    lines.append(
        "Prompts: median {median:,} tokens{}; 90% under {p90:,}; largest {largest:,}".format(
            unlogged, **found["prompt_tokens"]
        )
    )
    lines += [f"Prices: {found['prices']}", f"Bill: {bill.comparison}"]
    if pace:
        lines.append(f"  About {dollars(found['monthly_cost'])} a month, {pace.basis}")
    lines += [f"  {finding}" for finding in [bill.mismatch or bill.lost_caches] if finding]
    lines += ["", "Where the modelled bill goes:"]
    lines += [
        f"  {amount / found['modelled_cost']:4.0%}  {dollars(amount):>9}  {part}" for part, amount in bill.parts.items()
    ]
    ceiling = f"{bill.ceiling:.0%} ({dollars(bill.ceiling * found['modelled_cost'])})"
    most = f"No pruning can save more than {ceiling}, which is with no history at all."
    return [*lines, "", most, f"Next: prunebench sweep {shlex.quote(f'data={name}')} answerer=none"]
