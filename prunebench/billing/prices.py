"""What a provider charges, and the rules of its prompt cache."""

import datetime

from pydantic import Field

from prunebench.phrases import counted
from prunebench.validation import Validated


class Price(Validated):
    """Dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class LongContext(Validated):
    """Once a prompt has more than `above` tokens, all of its tokens cost these multiples of the usual price."""

    above: int = Field(ge=1)
    input: float = Field(ge=0)
    output: float = Field(ge=0)


class CacheTerms(Validated):
    """What a pruner needs to know of the cache. The prices are multiples of the input price."""

    read: float = Field(0.1, ge=0)
    write: float = Field(1.25, ge=0)
    seconds: float | None = Field(300, gt=0)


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
    cache_markers: bool = True  # whether `prune` can mark such places; if not, only the request's end is one
    cache_is_the_logs: bool = False  # whether it lapses just when the log's own cache did
    long_context: LongContext | None = None
    pruner: Price  # the cheap model behind llm_prompt and the summaries
    overridden: tuple[str, ...] = ()

    def rates(self, prompt_tokens: float) -> tuple[float, float]:
        """Dollars for a token of input and of output, in a prompt of this size."""
        tier = self.long_context
        if tier and prompt_tokens > tier.above:
            return self.input * tier.input / 1e6, self.output * tier.output / 1e6
        return self.input / 1e6, self.output / 1e6

    @property
    def cache_terms(self) -> CacheTerms:
        if not self.caching:
            return CacheTerms(read=1, write=1)
        return CacheTerms(read=self.cache_read, write=self.cache_write, seconds=self.cache_seconds)

    @property
    def takes_markers(self) -> bool:
        return self.caching and self.cache_breakpoints and self.cache_markers

    @property
    def source(self) -> str:
        changed = f", with your own {', '.join(self.overridden)} (overridden)" if self.overridden else ""
        return f"{self.model} as of {self.as_of}{changed}"

    @property
    def cache_in_words(self) -> str:
        return f"with prompt caching{_lasting(self.cache_seconds)}" if self.caching else "without prompt caching"

    @property
    def label(self) -> str:
        return f"{self.source}, {self.cache_in_words}"


def _lasting(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f" for {counted(seconds / 3600, 'hour')}" if seconds % 3600 == 0 else f" for {seconds / 60:g} minutes"
