"""What one cell's requests in one conversation come to: prompt sizes, cache use, latency and faults."""

import math
import random
from dataclasses import dataclass, field

import numpy as np

from prunebench.billing import audit, traffic
from prunebench.billing.prompt_cache import PromptCache
from prunebench.billing.sizes import Sizes
from prunebench.history.conversations import Conversation
from prunebench.models.usage import Usage
from prunebench.scoring.metrics.retention import protected_kept
from prunebench.store import Json, pack
from runners.engine.outputs import Output

REQUESTS_WITH_A_MODEL = 6  # a pruner that asks a model on every request is billed from this many


def sample(conversation: Conversation, size: int) -> dict[int, float]:
    """The steps to bill, each with the number that it stands for.

    One is drawn from each of `size` runs of steps. Evenly spaced ones could fall in step with a pruner's cuts.
    """
    billed = [number for number, step in enumerate(conversation.steps) if step.billed]
    if len(billed) <= 2 * size:
        return dict.fromkeys(billed, 1)
    draw = random.Random(conversation.id)
    return {int(draw.choice(run)): len(run) for run in np.array_split(billed, size)}


@dataclass
class Account:
    conversation: Conversation
    sizes: Sizes
    weights: dict[int, float]
    cache: PromptCache = field(default_factory=PromptCache)
    rows: list[tuple[float, ...]] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    calls_made: set[bytes] = field(default_factory=set)
    probed: int = 0
    required: int = 0  # the budget that would have held every request
    last_sent: int = -1
    complete: bool = True
    faults: list[str] = field(default_factory=list)  # these three are of the requests that are no probes
    errors: list[str] = field(default_factory=list)
    unprotected: int = 0

    def wants(self, step: int | None) -> bool:
        """The request before a billed one is sent too, to warm the cache."""
        return step is not None and (step in self.weights or step + 1 in self.weights)

    def check(self, output: Output | Exception) -> None:
        if isinstance(output, Exception):
            self.errors.append(str(output))
        else:
            self.faults += map(str, output.faults[0][:1])
            self.unprotected += protected_kept(output.pruned) < 1

    def send(self, number: int, output: Output | Exception, reread: float | None) -> None:
        """`reread` is the size of what the step lost, if it is a probe."""
        if isinstance(output, Exception):
            self.complete = False
            return
        step, ends = self.conversation.steps[number], output.ends
        time = math.nan if step.time is None else step.time
        reuse = self.cache.send(output.pruned, ends, time, follows=number == self.last_sent + 1)
        if number == 0:
            warm = min(audit.warm_tokens(self.conversation), ends[-1] if output.pruned.unchanged else ends[0])
            reuse = reuse._replace(recent=warm, recent_entry=warm)
        elif step.position in self.sizes.cuts:  # every cell gains from the agent's own cut, so each pays for it
            reuse = reuse._replace(recent=ends[0], prefix=0, recent_entry=ends[0], entry=0, broke=1)
        self.last_sent, calls = number, self._new(output.calls)
        if number in self.weights:
            read, written = sum(c.prompt_tokens for c in calls), sum(c.completion_tokens for c in calls)
            reply = audit.reply_tokens(step, self.sizes)
            self.rows.append((number, self.weights[number], reply, read, written, reread or 0, *reuse))
            self.probed += reread is not None
            self.seconds.append(output.seconds + sum(call.seconds for call in calls))

    def _new(self, calls: list[Usage]) -> list[Usage]:
        """Production would make equal calls once."""
        new = {call.key: call for call in calls if call.key not in self.calls_made}
        self.calls_made.update(new)
        return list(new.values())

    def record(self) -> Json:
        found: Json = {"faults": self.faults, "errors": self.errors, "unprotected": self.unprotected}
        found |= {"requests": round(sum(self.weights.values())), "probed": self.probed, "required": self.required}
        table = np.array(self.rows, traffic.ROW)
        found["largest"] = round(float(table["tokens"].max(initial=0)))
        if self.complete and self.rows:
            found["traffic"] = pack(table)
            found["pruner_tokens"] = float(table["weight"] @ (table["pruner_input"] + table["pruner_output"]))
            found["prune_ms"] = round(float(np.median(self.seconds)) * 1000, 3)
        return found
