"""The one replay loop. It walks a conversation's requests in order and prunes each once under each cell."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from prunebench.billing.audit import audit
from prunebench.billing.sizes import Sizes
from prunebench.errors import Unscored
from prunebench.formats.requests import inferred_tools
from prunebench.history import History
from prunebench.history.conversations import Conversation
from prunebench.parallel import attempt_each
from prunebench.scoring.answerers import INFERRED_TOOLS
from prunebench.scoring.trial import Posed, Trial
from prunebench.store import Json, Result
from prunebench.turns import in_turns, pass_turn
from runners.engine import accounts
from runners.engine.accounts import Account
from runners.engine.bench import Bench
from runners.engine.cases import Marker
from runners.engine.cells import Entrant
from runners.engine.known_bills import KnownBills
from runners.engine.options import RunOptions
from runners.engine.outputs import Output, output_of
from strategies import Request

# Model calls are batched across all cells: the pruners' for this many stops, and the answers for this many probes.
STOPS_AT_ONCE, PROBES_AT_ONCE = 12, 24
CONVERSATIONS_AT_ONCE = 3
Progress = Callable[[float], object]


@dataclass
class Stop:
    """A request of the log, a probe, or both."""

    position: int
    step: int | None = None
    probes: list[Posed] = field(default_factory=list)


@dataclass(frozen=True)
class Job:
    """What to do with each conversation."""

    entrants: Sequence[Entrant]
    answered: Collection[str] | None = None  # the labels of the cells that get answers; None is all
    billed: bool = True


def replay(
    conversation: Conversation, job: Job, options: RunOptions, bench: Bench, progress: Progress = lambda _: None
) -> Result:
    return Walk(conversation, job, options, bench).run(progress)


def replay_each(
    conversations: Iterable[Conversation], job: Job, options: RunOptions, bench: Bench, progress: Progress
) -> Iterator[Result]:
    at_once = CONVERSATIONS_AT_ONCE if bench.runs_only_our_own(strategy for _, strategy in job.entrants) else 1
    return in_turns(lambda each: replay(each, job, options, bench, progress), conversations, at_once)


class Walk:
    def __init__(self, conversation: Conversation, job: Job, options: RunOptions, bench: Bench) -> None:
        self._conversation, self._job, self._options, self._bench = conversation, job, options, bench
        self._history = history = conversation.history.memo("as sent", conversation.history.as_sent)
        counts = bench.tokenizer.of_messages(history)
        self._sizes = Sizes(conversation, counts, bench.tokenizer.of_envelope(history))
        self._posed = [Posed(probe, history, bench.answerer) for probe in conversation.probes]
        if bench.answerer and not history.envelope.tools:
            history.share(INFERRED_TOOLS, lambda: inferred_tools(history.messages))
        self._stops = self._lay_out()
        self._billed = job.billed and any(step.billed for step in conversation.steps)
        self._bills = KnownBills(conversation, counts, options, bench)
        self._known = [self._bills.get(strategy) if self._billed else None for _, strategy in job.entrants]
        self._accounts = [
            Account(conversation, self._sizes, {} if known else self._weights(entrant))
            for entrant, known in zip(job.entrants, self._known, strict=True)
        ]
        self._marker = Marker(conversation.id, job.entrants, job.answered, bench)

    def run(self, progress: Progress) -> Result:
        unmarked: list[Posed] = []
        for start in range(0, len(self._stops), STOPS_AT_ONCE):
            stops = self._stops[start : start + STOPS_AT_ONCE]
            for stop, row, output in self._prune(stops):
                self._take(stop, row, output)
            unmarked += [posed for stop in stops for posed in stop.probes]
            if len(unmarked) >= PROBES_AT_ONCE or stops[-1] is self._stops[-1]:
                self._marker.mark()
                while unmarked:
                    unmarked.pop().release()
            progress(len(stops) / len(self._stops))
            pass_turn()
        return Result(
            self._record(), self._marker.cases([posed.probe.id for posed in self._posed]), self._marker.audits
        )

    def _lay_out(self) -> list[Stop]:
        steps = self._conversation.steps if self._job.billed else []
        recorded = {step.position: Stop(step.position, number) for number, step in enumerate(steps)}
        asked = []
        for posed in self._posed:
            at = posed.probe.position
            if posed.probe.question is None:
                recorded.setdefault(at, Stop(at)).probes.append(posed)
            else:
                asked.append(Stop(at, None, [posed]))
        return sorted([*recorded.values(), *asked], key=lambda stop: stop.position)

    def _weights(self, entrant: Entrant) -> dict[int, float]:
        steps = self._conversation.steps
        size = self._options.replay_requests // 2
        if all(stop.probes for stop in self._stops if stop.step is not None and steps[stop.step].billed):
            size = len(steps)  # each is pruned anyway
        elif any(part.asks_model_every_request for part in entrant.strategy.parts):
            size = min(size, accounts.REQUESTS_WITH_A_MODEL)
        return accounts.sample(self._conversation, size)

    def _prune(self, stops: list[Stop]) -> Iterator[tuple[Stop, int, Output | Unscored]]:
        bench, due = self._bench, list[tuple[Stop, Request, int]]()
        for stop in stops:
            if rows := [row for row, account in enumerate(self._accounts) if stop.probes or account.wants(stop.step)]:
                history: History = stop.probes[0].history if stop.probes else self._history.at(stop.position)
                request = Request(
                    history, history.query, bench.models, frozenset(self._options.rules), self._options.clip
                )
                due += [(stop, request, row) for row in rows]
        for row, (_, strategy) in enumerate(self._job.entrants):
            # Only local models gain from batches; an endpoint's calls already run side by side.
            if bench.runs_locally(strategy) and (requests := [request for _, request, at in due if at == row]):
                strategy.prefetch(requests)

        def prune(item: tuple[Stop, Request, int]) -> Output:
            stop, request, row = item
            needed = [index for posed in stop.probes for index in posed.needed_messages]
            return output_of(self._job.entrants[row].strategy, request, stop.position, self._sizes, needed)

        outputs = attempt_each(prune, due, bench.pruning_threads)
        return ((stop, row, output) for (stop, _, row), output in zip(due, outputs, strict=True))

    def _take(self, stop: Stop, row: int, output: Output | Unscored) -> None:
        account, reread = self._accounts[row], 0.0
        account.required = max(account.required, getattr(output, "required", 0))
        for posed in stop.probes:
            if isinstance(output, Unscored):
                self._marker.add(posed, row, output)
                continue
            trial = Trial(posed, output.pruned, round(output.ends[-1]), self._full_tokens(posed), output.faults)
            self._marker.add(posed, row, trial)
            reread += self._sizes.at(stop.position)[trial.lost_messages].sum()
        if not stop.probes and stop.step is not None and self._conversation.steps[stop.step].billed:
            account.check(output)
        if stop.step is not None and account.wants(stop.step):
            account.send(stop.step, output, reread if stop.probes else None)

    def _full_tokens(self, posed: Posed) -> int:
        def count() -> int:
            position, counts = posed.probe.position, self._bench.tokenizer.of_messages(posed.history)
            logged, question = self._sizes.at(position)[:position].sum(), counts[position:].sum() * self._sizes.scale
            return round(self._sizes.envelope + logged + question)

        return posed.history.memo("full tokens", count)

    def _settled_accounts(self) -> Iterator[tuple[str, Json]]:
        for (cell, strategy), account, known in zip(self._job.entrants, self._accounts, self._known, strict=True):
            record = known or account.record()
            if not known:
                self._bills.put(strategy, record)
            yield cell.label, record

    def _record(self) -> Json:
        conversation, history, bench = self._conversation, self._history, self._bench
        times = [step.time for step in conversation.steps if step.time is not None]
        return {
            "id": conversation.id,
            "part_of": conversation.part_of,
            "tokens": round(self._sizes.envelope + self._sizes.at(len(history)).sum()),
            "system": history.envelope.system,
            "messages": [[m.role, m.name, m.content + " [image]" * len(m.images)] for m in history.messages],
            "probes": [_probe_record(posed) for posed in self._posed],
            "models": [step.model for step in conversation.steps],
            "span": [min(times), max(times)] if times else None,
            "audit": audit(conversation, self._sizes, bench.prices, bench.list_prices),
            "replay": dict(self._settled_accounts()) if self._billed else {},
            "partial": bench.ledger.cap_reached,
        }


def _probe_record(posed: Posed) -> Json:
    probe, needed = posed.probe, posed.needed_messages
    return {
        **{name: getattr(probe, name) for name in ("id", "kind", "position", "question", "references")},
        "evidence": needed,
        "evidence_at": needed[0] / probe.position if needed else None,
        "state": [spellings[0] for spellings in probe.state],
    }
