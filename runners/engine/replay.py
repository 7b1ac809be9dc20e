"""Ask each probe of a conversation at its position, under every cell."""

import heapq
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from prunebench.billing.prompt_cache import Prices
from prunebench.deciding.scores import FULL, loss
from prunebench.errors import BudgetError, Unscored
from prunebench.formats.validity import blame
from prunebench.history import History
from prunebench.history.conversations import Conversation, Probe
from prunebench.history.pruned import Pruned
from prunebench.models.cross_encoder import CrossEncoder
from prunebench.models.seq2seq import Seq2Seq
from prunebench.parallel import attempt_each
from prunebench.scoring.answerers import Asked
from prunebench.scoring.judges import Answered, Exam
from prunebench.scoring.metrics import answers, retention
from prunebench.store import Case, Cell, Json, Result, pack
from runners.engine.bench import Bench
from runners.engine.bills import Bills
from runners.engine.cells import strategy_of
from runners.engine.options import RunOptions
from strategies import Request, Strategy
from strategies.controls import Oracle

PROBES_AT_ONCE = 12  # their model calls are batched across all cells
CASES_WITH_SCORES = 20  # for each cell of a conversation; the report shows no more
PROBE_SHARE = 0.85  # of a conversation's progress; the rest is its turn-by-turn replay


class Replayer:
    def __init__(self, options: RunOptions, cells: Sequence[Cell], bench: Bench) -> None:
        self.bench, self._cells = bench, cells
        self._labels = [cell.label for cell in cells]
        self._strategies = [strategy_of(cell) for cell in cells]
        self.judge = bench.judge if bench.answerer else None
        self.models_used = {model.name: model for s in self._strategies for model in s.uses(bench.models)}
        # Only local models gain from batches; an endpoint's calls already run side by side.
        self._batching = [strategy for strategy in self._strategies if bench.runs_locally(strategy)]
        remote = [bench.endpoints[role] for role in ("pruner", "summariser") if role in bench.endpoints]
        self._threads = max((endpoint.threads for endpoint in remote), default=1)
        prices = Prices.of(options.prices, "prices")
        self._bills = Bills(bench, self._strategies, prices, options.replay_requests, self._threads)

    def prepare(self) -> None:
        """A model that cannot be had stops the run here, and conversions end before any model takes memory."""
        roles = [role for role in (self.bench.answerer, self.judge) if role]
        for model in (*self.models_used.values(), *(model for role in roles for model in role.models)):
            if isinstance(model, CrossEncoder | Seq2Seq):
                model.prepare()

    def run(self, conversation: Conversation, progress: Callable[[float], object] = lambda share: None) -> Result:
        history, probes = conversation.history, conversation.probes
        result = Result(_record(conversation, self.bench.tokenizer.of_history(history)), [])
        lines = [*filter(None, [history.envelope.system]), *(message.line for message in history.messages)]
        message_scores: list[np.ndarray | None] = []
        for start in range(0, len(probes), PROBES_AT_ONCE):
            some = probes[start : start + PROBES_AT_ONCE]
            asked = [history.at(probe.position, probe.question) for probe in some]
            requests = [Request(at, at.query, self.bench.models) for at in asked]
            for strategy in self._batching:
                strategy.prefetch(requests)
            jobs = [(probe, at, row) for probe, at in zip(some, asked, strict=True) for row in range(len(self._cells))]
            outputs = attempt_each(partial(self._prune, conversation), jobs, self._threads)
            cases = [self._case(conversation, job, output) for job, output in zip(jobs, outputs, strict=True)]
            exams = {
                probe.id: Exam(at.query, lines[: len(lines) - len(history) + probe.position], probe.references)
                for probe, at in zip(some, asked, strict=True)
            }
            self._answer([(probe, row) for probe, _, row in jobs], outputs, cases, exams)
            result.cases += cases
            for case, output in zip(cases, outputs, strict=True):
                scores = output.scores if isinstance(output, Pruned) else None
                message_scores.append(None if scores is None else scores.astype("<f2"))
                if isinstance(output, Pruned) and output.audit:
                    result.audits.append(
                        {"conversation": case.conversation, "probe": case.probe, "cell": case.cell, **output.audit}
                    )
            progress(PROBE_SHARE * len(some) / len(probes))
        self._attach_scores(result.cases, message_scores)
        bills = self._bills.of(
            conversation, result.cases, lambda share: progress(share * (1 - PROBE_SHARE * bool(probes)))
        )
        result.conversation["replay"] = dict(zip(self._labels, bills, strict=False))
        result.conversation["partial"] = self.bench.ledger.cap_reached
        return result

    def _prune(self, conversation: Conversation, job: tuple[Probe, History, int]) -> Pruned:
        probe, history, row = job
        strategy: Strategy = self._strategies[row]
        request = Request(history, history.query, self.bench.models)
        try:
            if isinstance(strategy, Oracle):
                return strategy.prune_knowing(request, retention.needed_messages(probe, conversation.history))
            return strategy.prune(request)
        except BudgetError as error:
            raise Unscored(f"what must stay does not fit in max_tokens={error.budget}") from None

    def _case(self, conversation: Conversation, job: tuple[Probe, History, int], pruned: Pruned | Unscored) -> Case:
        probe, history, row = job
        case, tokenizer = Case(conversation.id, probe.id, self._labels[row]), self.bench.tokenizer
        if isinstance(pruned, Unscored):
            case.error = str(pruned)
            case.unscored = dict.fromkeys(
                [*retention.applicable(probe, history), *self._answer_metrics(probe)], case.error
            )
            return case
        tokens = pruned.tokens(tokenizer)
        case.scores = retention.retention(probe, pruned, conversation.history)
        case.scores |= {
            "tokens": tokens,
            "tokens_kept": tokens / tokenizer.of_history(history),
            "fallback_rate": float(bool(pruned.fallback)),
        }
        made, inherited = blame(pruned.messages, history)
        if inherited and not made:
            case.unscored["valid"] = f"a fault of the input, not of the pruner ({inherited[0]})"
        else:
            case.scores["valid"], case.fault = float(not made), str(made[0]) if made else None
        case.unchanged = np.array_equal(pruned.order, np.arange(len(history)))
        case.fallback, case.decisions = pruned.fallback, pack(pruned.reasons)
        case.added = list(dict.fromkeys(message.content[:2000] for message in pruned.added))[:20]
        return case

    def _answer_metrics(self, probe: Probe) -> list[str]:
        answerer = self.bench.answerer
        return answers.applicable(probe) if answerer and answerer.handles(probe) else []

    def _answer(
        self, jobs: list[tuple[Probe, int]], outputs: list[Pruned | Unscored], cases: list[Case], exams: dict[str, Exam]
    ) -> None:
        bench = self.bench
        waiting = [
            (probe, case, Asked(output, self._cells[row].params.get("repeat", 0) if self._cells[row].control else 0))
            for (probe, row), output, case in zip(jobs, outputs, cases, strict=True)
            if isinstance(output, Pruned) and self._answer_metrics(probe)
        ]
        if (
            not bench.answerer
            or not self.judge
            or not waiting
            or (bench.ledger.planning and not {"answerer", "judge"} & bench.endpoints.keys())
        ):
            return
        answered = []
        for (probe, case, _), answer in zip(
            waiting, bench.answerer.answer([asked for *_, asked in waiting]), strict=True
        ):
            if isinstance(answer, Unscored):
                case.unscored |= dict.fromkeys(self._answer_metrics(probe), str(answer))
            else:
                case.answer = answer
                answered.append((case, (probe, Answered(exams[probe.id], answer))))
        if bench.ledger.planning and "judge" not in bench.endpoints:
            return
        for (case, _), marks in zip(
            answered, answers.score_answers(self.judge, [item for _, item in answered]), strict=True
        ):
            for metric, mark in marks.items():
                if isinstance(mark, Unscored):
                    case.unscored[metric] = str(mark)
                else:
                    case.scores[metric] = round(float(mark.value), 6)
                    case.reasons |= {metric: mark.reason} if mark.reason else {}

    def _attach_scores(self, cases: list[Case], message_scores: list[np.ndarray | None]) -> None:
        width = len(self._cells)
        for row in range(width):
            worst = heapq.nlargest(
                CASES_WITH_SCORES,
                range(row, len(cases), width),
                key=lambda i: loss(cases[i], cases[i - i % width + FULL]),
            )
            for index in worst:
                if (scores := message_scores[index]) is not None:
                    cases[index].message_scores = pack(scores)


def _record(conversation: Conversation, tokens: int) -> Json:
    history = conversation.history

    def probe_record(probe: Probe) -> Json:
        needed = retention.needed_messages(probe, history)
        return {
            "id": probe.id,
            "kind": probe.kind,
            "position": probe.position,
            "question": probe.question,
            "references": probe.references,
            "evidence": needed,
            "evidence_at": needed[0] / probe.position if needed else None,
            "state": [spellings[0] for spellings in probe.state],
        }

    return {
        "id": conversation.id,
        "tokens": tokens,
        "system": history.envelope.system,
        "messages": [[m.role, m.name, m.content + " [image]" * len(m.images)] for m in history.messages],
        "probes": [probe_record(probe) for probe in conversation.probes],
    }
