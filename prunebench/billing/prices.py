"""What a provider charges, and the rules of its prompt cache."""

import datetime

from pydantic import Field

from prunebench.settings import Settings


class Price(Settings):
    """Dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)

    def dollars(self, prompt_tokens: float, completion_tokens: float) -> float:
        return (prompt_tokens * self.input + completion_tokens * self.output) / 1e6


class LongContext(Settings):
    """Once a prompt has more than `above` tokens, all of its tokens cost these multiples of the usual price."""

    above: int = Field(ge=1)
    input: float = Field(ge=0)
    output: float = Field(ge=0)


class Prices(Price):
    model: str
    as_of: datetime.date
    caching: bool = True
    cache_read: float = Field(ge=0)  # times the input price
    cache_write: float = Field(ge=0)
    cache_minimum: int = Field(1024, ge=0)  # tokens
    cache_step: int = Field(1, ge=1)
    cache_seconds: float | None = Field(None, gt=0)
    cache_breakpoints: bool = False  # whether it caches only up to the places that the request marks
    long_context: LongContext | None = None
    pruner: Price  # the cheap model behind llm_prompt and the summaries
    overridden: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        changed = f", with your own {', '.join(self.overridden)} (overridden)" if self.overridden else ""
        return f"{self.model} as of {self.as_of}{changed}, {'with' if self.caching else 'without'} prompt caching"
