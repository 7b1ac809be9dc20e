"""The one replay loop. It walks a conversation's requests in order and prunes each once under each cell."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from prunebench.billing.recorded import RecordedBill
from prunebench.billing.sizes import Sizes
from prunebench.errors import Unscored
from prunebench.formats.requests import inferred_tools
from prunebench.history import History
from prunebench.history.conversations import Conversation, Probe
from prunebench.models.cache import key_of
from prunebench.parallel import attempt_each
from prunebench.scoring.answerers import InferredTools
from prunebench.scoring.trial import ProbeContext, Trial
from prunebench.store import Account, Case, Result, Stretch
from runners.engine import accounts, stored
from runners.engine.accounts import Bookkeeper, LoggedRequests
from runners.engine.job import Job
from runners.engine.known_results import recalled, remember
from runners.engine.outputs import Output, output_of
from runners.engine.progress import Advance
from runners.engine.resources import Resources
from runners.engine.scorer import Scorer
from strategies import Request, Strategy
from strategies.controls import Oracle

# Model calls are batched across all cells: the pruners' for this many stops, and the answers for this many probes.
STOPS_AT_ONCE, PROBES_AT_ONCE = 12, 24
TURNS_JUDGED = 8  # of a conversation, since the judge reads the whole history for each
LEAST = Oracle()  # told of no evidence, it keeps only what must stay


@dataclass
class Stop:
    """A request of the log, a probe, or both."""

    position: int
    step: int | None = None
    probes: list[ProbeContext] = field(default_factory=list)
    is_unfit: bool = False  # what must stay is itself over the context limit


class _Due(NamedTuple):
    stop: Stop
    request: Request
    row: int


def replay(conversation: Conversation, job: Job, resources: Resources, advance: Advance = lambda _: None) -> Result:
    if result := recalled(conversation, job, resources):
        advance(1)
        return result
    result = Replay(conversation, job, resources).run(advance)
    remember(result, conversation, job, resources)
    return result


def turns_to_judge(probes: list[Probe], conversation: History) -> list[Probe]:
    """The recorded replies that have an earlier turn to forget, evenly spaced back from the last."""
    turns_before = np.cumsum(conversation.has("asks"))
    replies = [probe for probe in probes if probe.is_a_reply and turns_before[probe.position - 1] > 1]
    places = np.linspace(len(replies) - 1, 0, min(TURNS_JUDGED, len(replies))).round().astype(int)
    return [replies[place] for place in places]


class Replay:
    def __init__(
        self, conversation: Conversation, job: Job, resources: Resources, only: list[Probe] | None = None
    ) -> None:
        """`only` has the probes of a sample, if not all are to be scored."""
        self._conversation, self._job, self._resources = conversation, job, resources
        logged, tokenizer = conversation.history, resources.tokenizer
        self._sizes = sizes = Sizes(conversation, tokenizer.of_messages(logged), tokenizer.of_envelope(logged))
        self._history = logged.derived(History.as_sent, job.setting.times, sizes.unlogged_in_our_tokens)
        if resources.answerer and not logged.envelope.tools:
            self._history.lasting.of(InferredTools).definitions = inferred_tools(logged.messages)
        self._requests = LoggedRequests(conversation, sizes, RecordedBill(conversation.steps, resources.list_prices))
        replied_to = {probe.id for probe in turns_to_judge(conversation.probes, logged)}
        self._probes = [
            ProbeContext(probe, self._history, resources.answerer, resources.judge, probe.id in replied_to)
            for probe in only or conversation.probes
        ]
        self._stops = self._lay_out()
        if job.context_limit and not job.setting.clip:
            self._set_aside_the_unfit(job.context_limit)
        self._books = [Bookkeeper(self._requests, self._weights(strategy)) for strategy in job.strategies]
        self._scorer = Scorer(conversation.id, job.cells, job.answered, resources)

    def run(self, advance: Advance) -> Result:
        unscored: list[ProbeContext] = []
        for start in range(0, len(self._stops), STOPS_AT_ONCE):
            stops = self._stops[start : start + STOPS_AT_ONCE]
            due = self._due(stops)
            for each, output in zip(due, self._prune(due), strict=True):
                self._take(each.stop, each.row, output)
            unscored += [context for stop in stops for context in stop.probes]
            if len(unscored) >= PROBES_AT_ONCE or stops[-1] is self._stops[-1]:
                self._scorer.score_waiting()
                while unscored:
                    unscored.pop().release()
            advance(len(stops) / len(self._stops))
        if not self._stops:
            advance(1)
        cases = self._scorer.cases([context.probe.id for context in self._probes])
        return Result(self._stretch(cases), cases, self._scorer.audits)

    def _lay_out(self) -> list[Stop]:
        steps = self._conversation.steps if self._job.billed else []
        recorded = {step.position: Stop(step.position, number) for number, step in enumerate(steps)}
        asked = []
        for context in self._probes:
            position = context.probe.position
            if context.probe.question is None:
                recorded.setdefault(position, Stop(position)).probes.append(context)
            else:
                asked.append(Stop(position, probes=[context]))
        return sorted([*recorded.values(), *asked], key=lambda stop: stop.position)

    def _set_aside_the_unfit(self, limit: int) -> None:
        """No setting can fit these, so they rule out none. Each is billed as the least that could be sent."""
        for stop in self._stops:
            if output_of(LEAST, self._request(stop), stop.position, self._sizes, []).ends[-1] > limit:
                self._probes = [context for context in self._probes if context not in stop.probes]
                stop.is_unfit, stop.probes = True, []
                self._requests.unfit.update([] if stop.step is None else [stop.step])
            for context in stop.probes:
                context.release()

    def _request(self, stop: Stop) -> Request:
        history = stop.probes[0].history if stop.probes else self._history.at(stop.position)
        query = None if stop.step is None else self._conversation.steps[stop.step].query
        return Request.under(self._job.setting, history, self._resources.models, query)

    def _weights(self, strategy: Strategy) -> dict[int, float]:
        """The steps from which this strategy is billed."""
        if not self._job.billed or strategy.name == "full":
            return {}
        probed = {stop.step for stop in self._stops if stop.probes}
        if probed.issuperset(self._requests.billed):  # each is pruned anyway
            return dict.fromkeys(self._requests.billed, 1)
        size = self._job.replay_requests // 2
        if any(part.asks_model_every_request for part in strategy.parts):
            size = min(size, accounts.REQUESTS_WITH_A_MODEL)
        return self._requests.sample(size)

    def _due(self, stops: list[Stop]) -> list[_Due]:
        due = []
        for stop in stops:
            if rows := [row for row, book in enumerate(self._books) if stop.probes or book.wants(stop.step)]:
                request = self._request(stop)
                due += [_Due(stop, request, row) for row in rows]
        return due

    def _prune(self, due: list[_Due]) -> list[Output | Unscored]:
        strategies = self._job.strategies
        for row, strategy in enumerate(strategies):
            requests = [each.request for each in due if each.row == row]
            # Only local models gain from batches; an endpoint's calls already run side by side.
            if requests and self._resources.runs_locally(strategy):
                strategy.prefetch(requests)

        def prune(each: _Due) -> Output:
            needed = [index for context in each.stop.probes for index in context.needed_messages]
            strategy = LEAST if each.stop.is_unfit else strategies[each.row]
            return output_of(strategy, each.request, each.stop.position, self._sizes, needed)

        return attempt_each(prune, due, self._resources.pruning_threads)

    def _take(self, stop: Stop, row: int, output: Output | Unscored) -> None:
        book, lost = self._books[row], list[int]()
        book.note_budget(output)
        for context in stop.probes:
            if isinstance(output, Unscored):
                self._scorer.add(context, row, output)
                continue
            trial = Trial(context, output.pruned, round(output.ends[-1]), self._full_tokens(context), output.faults)
            self._scorer.add(context, row, trial)
            lost += trial.lost_messages
        if stop.step is None or not (book.wants(stop.step) or (stop.probes and book.is_billed)):
            return
        if not stop.probes and self._conversation.steps[stop.step].billed:
            book.check(output)
        book.send(stop.step, output, lost if stop.probes else None)

    def _full_tokens(self, context: ProbeContext) -> int:
        position = context.probe.position
        question = self._resources.tokenizer.of_messages(context.history)[position:].sum()
        return round(self._sizes.ends(position)[position] + question * self._sizes.scale)

    def _accounts(self) -> dict[str, Account]:
        statement = self._requests.statement
        if not self._job.billed or statement is None:
            return {}
        return {
            cell.label: accounts.unpruned(statement) if strategy.name == "full" else book.account()
            for (cell, strategy), book in zip(self._job.cells, self._books, strict=True)
        }

    def _could_yet_be_scored(self, case: Case) -> bool:
        """A call to a model failed, and may not fail again."""
        if case.error:
            return self._resources.may_prune_remotely
        needs = (self._resources.about[name].needs for name in case.unscored)
        return self._resources.asks_a_model and any(need != "history" for need in needs)

    def _stretch(self, cases: list[Case]) -> Stretch:
        conversation, length = self._conversation, len(self._history)
        times = [step.time for step in conversation.steps if step.time is not None]
        messages = stored.messages_of(self._history)
        return Stretch(
            id=conversation.id,
            part_of=conversation.part_of,
            digest=key_of(conversation.id, messages).hex(),
            said=conversation.digest,
            tokens=round(self._sizes.ends(length)[length]),
            system=self._history.envelope.system,
            messages=messages,
            probes=stored.probes_of(self._probes, self._history.envelope.system, messages),
            tariffs=[*self._requests.recorded.tariffs],
            span=(min(times), max(times)) if times else None,
            statement=self._requests.statement,
            replay=self._accounts(),
            unfit=sum(stop.is_unfit for stop in self._stops),
            partial=self._resources.ledger.cap_reached or any(map(self._could_yet_be_scored, cases)),
        )
