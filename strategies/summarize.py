"""A rolling summary replaces old turns."""

import numpy as np
from pydantic import Field

from prunebench.errors import ConfigError
from prunebench.history.pruned import Pruned, Reason
from prunebench.models.toolkit import Model, Models
from strategies.parts.base import Request, Strategy
from strategies.parts.prompts import read_prompt
from strategies.parts.selection import Ranking, select
from strategies.parts.summaries import SUMMARY_LABEL, NoShorter, NoSummary, condensed, cut_to, summary_of, transcript


class Summarize(Strategy):
    name = "summarize"
    does = "replaces old turns with a rolling summary"

    trigger_tokens: int = Field(4000, ge=1)
    keep_recent: int = Field(4, ge=0)  # messages, rounded up to a whole unit
    summary_tokens: int = Field(300, ge=10)
    prompt: str | None = None  # a file

    @property
    def edits_rarely(self) -> bool:
        return True

    def uses(self, models: Models) -> list[Model]:
        if self.prompt:
            read_prompt(self.prompt, self.name)
            if not models.summariser.remote:
                raise ConfigError("summarize: prompt= needs a model that can follow it; set summariser=endpoint")
        return [models.summariser]

    def prune(self, request: Request) -> Pruned:
        """Every fold since the start is retraced. The cache makes each one cost a single call, as in production."""
        history, tokenizer = request.history, request.models.tokenizer
        protected, sizes = history.has("protected"), tokenizer.of_messages(history)
        foldable_before = np.concatenate([[0], np.cumsum(np.where(protected, 0, sizes))])
        total = np.cumsum(sizes) + tokenizer.of_envelope(history)
        prompt = read_prompt(self.prompt, self.name) if self.prompt else None
        summary, start, failure = "", 0, None
        times_summarised = np.zeros(len(history), dtype=int)
        for end in np.flatnonzero(~history.has("assistant") & ~history.has("system")).tolist():
            cut = int(history.unit_starts[history.unit_of[min(end, max(0, end + 1 - self.keep_recent))]])
            size = total[end] - foldable_before[start] + (self.summary_tokens if summary else 0)
            # Folding less than a summary's worth would call the model on every request and save nothing.
            worthwhile = foldable_before[cut] - foldable_before[start] > min(
                self.summary_tokens, self.trigger_tokens / 4
            )
            if size > self.trigger_tokens and worthwhile:
                lines = transcript(history.messages[i] for i in range(start, cut) if not protected[i])
                try:
                    summary, failure = self._summary(request, f"{summary}\n{lines}".strip(), prompt)
                    start = cut
                    times_summarised[:cut] += ~protected[:cut]
                except NoSummary as reason:
                    failure = f"the turns since the last summary stay whole: {reason}"
                    if not isinstance(reason, NoShorter):  # in which case a later fold has more to condense
                        break
        pruned = select(history, Ranking(np.arange(start, len(history))), tokenizer)
        pruned.fallback, dropped = failure, np.flatnonzero(~pruned.kept)
        if not len(dropped):
            return pruned
        pruned.reasons[dropped] = Reason.SUMMARISED
        pruned.times_summarised = times_summarised
        return pruned.inserting(history.format.say(SUMMARY_LABEL + summary), before=dropped[0])

    def _summary(self, request: Request, text: str, prompt: str | None) -> tuple[str, str | None]:
        """With a note if it had to be cut. Our prompt never rewrites what a user's prompt wrote."""
        written = summary_of(request, text, self.summary_tokens, prompt)
        if prompt is None:
            written = condensed(request, written, self.summary_tokens)
        summary = cut_to(written, self.summary_tokens, request.models.tokenizer)
        if summary == written:
            return summary, None
        return summary, f"the summary was over summary_tokens={self.summary_tokens}, so its end was cut off"
