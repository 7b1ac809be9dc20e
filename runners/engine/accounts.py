"""What one cell's requests in one conversation come to: prompt sizes, cache use, latency and faults."""

import math
import random
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from prunebench.billing import traffic
from prunebench.billing.prompt_cache import PromptCache
from prunebench.billing.recorded import RecordedBill
from prunebench.billing.rereads import Rereads
from prunebench.billing.sizes import Sizes
from prunebench.billing.statement import Statement, reply_tokens, warm_tokens
from prunebench.errors import OverBudget, Unscored
from prunebench.history.conversations import Conversation
from prunebench.models.usage import Usage
from prunebench.scoring.rewrites import cuts_the_request, protected_kept
from prunebench.store import Account, pack
from runners.engine.outputs import Output

REQUESTS_WITH_A_MODEL = 4  # a pruner that asks a model on every request is billed from this many


@dataclass
class LoggedRequests:
    """What the accounts of all cells share."""

    conversation: Conversation
    sizes: Sizes
    recorded: RecordedBill
    unfit: set[int] = field(default_factory=set)  # the steps that no setting could fit in the context limit

    @cached_property
    def billed(self) -> list[int]:
        return [number for number, step in enumerate(self.conversation.steps) if step.billed]

    @cached_property
    def statement(self) -> Statement | None:
        return Statement.of(self.conversation, self.sizes, self.recorded) if self.billed else None

    @cached_property
    def previous(self) -> list[int | None]:
        """For each step, the last one before it that went to the same model, and so to the same cache."""
        last: dict[str | None, int] = {}
        found = []
        for number, step in enumerate(self.conversation.steps):
            found.append(last.get(step.model))
            last[step.model] = number
        return found

    def sample(self, size: int) -> dict[int, float]:
        """The steps to bill, each with the number that it stands for.

        One is drawn from each of `size` runs of steps. Evenly spaced ones could fall in step with a pruner's cuts.
        """
        if len(self.billed) <= 2 * size:
            return dict.fromkeys(self.billed, 1)
        draw = random.Random(self.conversation.digest)
        return {int(draw.choice(run)): len(run) for run in np.array_split(self.billed, size)}


class Bookkeeper:
    """Draws up one cell's account, request by request."""

    def __init__(self, logged: LoggedRequests, weights: dict[int, float]) -> None:
        self._logged, self._weights = logged, weights
        self._wanted = {*weights, *(logged.previous[step] for step in weights)}  # the one before warms the cache
        self._account = Account(requests=round(sum(weights.values())))
        self._caches: defaultdict[str | None, PromptCache] = defaultdict(PromptCache)  # by model
        self._rereads = Rereads(len(logged.conversation.history))
        self._sent: set[int] = set()
        self._calls_made: set[bytes] = set()
        self._rows: list[traffic.Row] = []
        self._seconds: list[float] = []
        self._failed = False

    @property
    def is_billed(self) -> bool:
        return bool(self._weights)

    def wants(self, step: int | None) -> bool:
        return step is not None and step in self._wanted

    def note_budget(self, output: Output | Unscored) -> None:
        if isinstance(output, OverBudget):
            self._account.required = max(self._account.required, output.required)

    def check(self, output: Output | Unscored) -> None:
        """For a request that is no probe, and so has no case to hold its faults."""
        account = self._account
        if isinstance(output, Unscored):
            account.errors.append(str(output))
            return
        account.faults += map(str, output.faults[0][:1])
        if protected_kept(output.pruned) < 1:
            account.unprotected += 1
        if cuts_the_request(output.pruned):
            account.cut_requests += 1

    def send(self, number: int, output: Output | Unscored, lost: list[int] | None) -> None:
        """`lost` has the messages that the step needs and lacks, if it is a probe."""
        if isinstance(output, Unscored):
            self._failed = True
            return
        row, calls = self._through_the_cache(number, output), self._new(output.calls)
        step, sizes = self._logged.conversation.steps[number], self._logged.sizes
        lost_tokens = {index: float(sizes.at(step.position)[index]) for index in lost or ()}
        fetched = self._rereads.step(output.pruned.kept, edited=bool(row.broke), lost=lost_tokens)
        if number not in self._weights and lost is None:
            return
        self._rows.append(
            row._replace(
                step=number,
                weight=self._weights.get(number, 0),  # a probe outside the sample counts for its losses alone
                output=reply_tokens(step, sizes),
                pruner_input=sum(call.prompt_tokens for call in calls),
                pruner_output=sum(call.completion_tokens for call in calls),
                **fetched._asdict(),
            )
        )
        if number in self._weights:
            self._account.pruned += 0 if output.pruned.unchanged else self._weights[number]
            self._seconds.append(output.seconds + sum(call.seconds for call in calls))
        if lost is not None:
            self._account.probed += 1

    def _through_the_cache(self, number: int, output: Output) -> traffic.Row:
        step, previous = self._logged.conversation.steps[number], self._logged.previous[number]
        time = math.nan if step.time is None else step.time
        follows = previous is None or previous in self._sent
        row = self._caches[step.model].send(output.pruned, output.ends, time, follows)
        self._sent.add(number)
        if previous is None:
            warm = self._as_pruned(warm_tokens(step), step.position, output)
            row = row._replace(recent=warm, recent_entry=warm)
        shown = self._logged.recorded.shown[number]
        real_cache = self._as_pruned(shown.real_cache, step.position, output)
        return row._replace(**shown._replace(real_cache=real_cache)._asdict())

    def _as_pruned(self, tokens: float, position: int, output: Output) -> float:
        """The start of the pruned prompt that stands for the first `tokens` of the real one."""
        if not math.isfinite(tokens):
            return tokens
        if output.pruned.unchanged or tokens <= output.ends[0]:
            return min(tokens, output.ends[-1])
        covered = np.searchsorted(self._logged.sizes.ends(position), tokens)
        sources = output.pruned.sources
        leading = np.append((sources >= 0) & (sources < covered), False).argmin()
        return float(min(tokens, output.ends[leading]))

    def _new(self, calls: list[Usage]) -> list[Usage]:
        """Production would make equal calls once."""
        new = {call.key: call for call in calls if call.key not in self._calls_made}
        self._calls_made.update(new)
        return list(new.values())

    def account(self) -> Account:
        account, table = self._account, np.array(self._rows, traffic.ROW)
        could_fit = ~np.isin(table["step"], list(self._logged.unfit))
        account.largest = round(float(table["tokens"][could_fit].max(initial=0)))
        if self._rows and not self._failed:
            account.traffic = pack(table)
            account.pruner_tokens = float(table["weight"] @ (table["pruner_input"] + table["pruner_output"]))
            account.prune_ms = round(float(np.median(self._seconds)) * 1000, 3)
        return account


def unpruned(statement: Statement) -> Account:
    """That of `full`, which is the very bill that `describe` gives."""
    table = statement.table
    largest = round(float(table["tokens"].max()))
    return Account(requests=len(table), largest=largest, traffic=statement.traffic, pruner_tokens=0, prune_ms=0)
