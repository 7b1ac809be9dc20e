"""What a log holds, and where its money goes."""

import json
from typing import Any

import numpy as np
from pydantic import Field

from golden_datasets.source import Source
from golden_datasets.survey import Survey
from prunebench import status
from prunebench.billing.price_list import PriceList
from prunebench.billing.sizes import Sizes
from prunebench.history.conversations import Conversation
from prunebench.history.tokens import MESSAGE_OVERHEAD, Tokenizer
from reports.description import Description, Read
from runners.engine.progress import say
from runners.shell import Config

TOKENS_A_CHARACTER = 0.3


class DescribeOptions(Source):
    prices: dict[str, Any]
    tokenizer: str
    conversations_per_month: float | None = Field(gt=0)
    as_json: bool


def _sizes(conversation: Conversation, tokenizer: Tokenizer) -> Sizes:
    """Tokenising takes a hundred times as long as reading. Where every request records its size, lengths will do."""
    history, envelope = conversation.history, conversation.history.envelope
    if not all(step.usage for step in conversation.steps if step.billed):
        return Sizes(conversation, tokenizer.of_messages(history), tokenizer.of_envelope(history))
    lengths = np.array([len(m.content) + len(m.thinking or "") for m in history.messages])
    fixed = np.array([MESSAGE_OVERHEAD + m.media_tokens for m in history.messages])
    around = len(envelope.system) + (len(json.dumps(envelope.tools, default=str)) if envelope.tools else 0)
    return Sizes(conversation, fixed + lengths * TOKENS_A_CHARACTER, round(around * TOKENS_A_CHARACTER))


def run(config: Config) -> dict[str, Any]:
    settings = {"as_json" if name == "json" else name: value for name, value in config.items()}
    options = DescribeOptions.of(settings, "describe")
    description = Description(options.name, PriceList(options.prices), options.conversations_per_month)
    tokenizer, survey = Tokenizer(options.tokenizer), Survey()
    for number, conversation in enumerate(options.read(survey), 1):
        description.add(conversation, _sizes(conversation, tokenizer))
        if not number % 500:
            say(f"Read {number:,} conversations")
    read = Read(
        conversations=survey.conversations,
        stretches=survey.stretches,
        synthetic=survey.synthetic,
        kinds=survey.kinds,
        models=[model for model in survey.models if model],
        columns=survey.columns,
        skipped=survey.skipped,
        notes=survey.notes,
    )
    found = description.record(read)
    status.show(json.dumps(found, indent=1) if options.as_json else "\n".join(description.lines(read)))
    return found
