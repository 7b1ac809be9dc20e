"""From a run's stored results to its scores, under any prices."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from prunebench import keys
from prunebench.billing import traffic
from prunebench.billing.audit import Audit, audit
from prunebench.billing.price_list import PriceList
from prunebench.deciding.scores import (
    CASE,
    Counts,
    Problem,
    ScoredConversation,
    ScoredProbe,
    Scores,
    Values,
    metrics_of,
)
from prunebench.errors import InputError
from prunebench.store import Account, Case, Cell, Manifest, Result, RunFolder, Stretch
from prunebench.store.privacy import without_quotes


def read_scores(folder: Path, prices: Mapping[str, Any] | None = None, include_text: bool | None = None) -> Scores:
    """`prices` replace the run's own. With no preset or model among them, they change only what they name."""
    store = RunFolder(folder)
    manifest, price_list = store.manifest(), None
    own = manifest.config["prices"]
    if include_text is False:
        manifest.config["include_text"] = False
    if prices and manifest.prices is None:
        raise InputError(f"{folder} stores dollars and not tokens, so it cannot be repriced; run its sweep again")
    if prices:
        start = {"preset": "auto"} if prices.keys() & {"preset", "model"} else own
        manifest.config["prices"] = {**start, **prices}
    if repriced := manifest.config["prices"] != own:
        price_list = PriceList(manifest.config["prices"])
    elif manifest.prices is not None:
        price_list = PriceList(own, manifest.prices)
    scores = tally(manifest, manifest.cells, store.results(), price_list)
    if repriced and manifest.format_version == 2:  # it stored the parts of its bill in dollars
        scores.audit = Audit()
    return scores


def tally(manifest: Manifest, cells: list[Cell], results: Iterable[Result], prices: PriceList | None) -> Scores:
    counter = _Tally(manifest, cells, prices)
    for result in results:
        counter.add(result)
    return counter.scores()


class _Tally:
    """The stretches of one conversation share its column."""

    def __init__(self, manifest: Manifest, cells: list[Cell], prices: PriceList | None) -> None:
        self._manifest, self._cells, self._prices = manifest, cells, prices
        self._row_of = {cell.label: row for row, cell in enumerate(cells)}
        self._index_of: dict[str, int] = {}
        self._conversations: list[ScoredConversation] = []
        self._probes: list[ScoredProbe] = []
        self._counts: list[Counts] = []
        self._problems: Counter[Problem] = Counter()
        self._audit = Audit()
        self._blocks: dict[str, list[Values]] = defaultdict(list)  # by metric, one for each stretch
        self._bills: dict[str, dict[tuple[int, int], list[float]]] = defaultdict(lambda: defaultdict(list))
        self._cases = [np.zeros((len(cells), 0), CASE)]  # then one for each stretch
        self._unfit = 0
        self._unscored: dict[tuple[int, int], str] = {}
        self._has_recorded_steps = False

    def add(self, result: Result) -> None:
        stretch = result.stretch
        index = self._index_of.setdefault(stretch.conversation, len(self._index_of))
        if index == len(self._conversations):
            self._conversations.append(ScoredConversation(stretch.conversation))
            self._counts.append(Counts.zeros(len(self._cells)))
        self._conversations[index].digest += stretch.said[:12]
        self._conversations[index].tokens += stretch.tokens
        self._conversations[index].times += stretch.span or ()
        self._unfit += stretch.unfit
        self._add_cases(result, index)
        for label, account in stretch.replay.items():
            self._count_account(account, self._row_of[label], self._counts[index])
            self._add_bill(stretch, account, self._row_of[label], index)
        if stretch.statement and self._prices:
            self._audit += audit(stretch.statement, stretch.tariffs, self._prices)
        elif stretch.audit:
            self._audit += stretch.audit
        self._probes += [
            ScoredProbe(index, f"{stretch.id}/{probe.id}", probe.kind, probe.question is not None, probe.key)
            for probe in stretch.probes
        ]
        self._has_recorded_steps |= any(probe.question is None for probe in stretch.probes)

    def scores(self) -> Scores:
        counts = Counts.zeros(len(self._cells), len(self._conversations))
        for index, own in enumerate(self._counts):
            for name, column in vars(own).items():
                getattr(counts, name)[:, index] = column
        return Scores(
            manifest=self._manifest,
            cells=self._cells,
            conversations=self._conversations,
            probes=self._probes,
            metrics=self._metrics(),
            counts=counts,
            cases=np.concatenate(self._cases, axis=1),
            unfit=self._unfit,
            unscored=self._unscored,
            problems=self._problems,
            prices=self._prices,
            audit=self._audit,
        )

    def _metrics(self) -> dict[str, Values]:
        if not self._has_recorded_steps:
            self._bills.pop("cost_with_rereads", None)
        if all(conversation.times for conversation in self._conversations):  # they show when a cache lapses
            self._bills.pop("cost_without_cache", None)
        about, metrics = metrics_of(self._manifest), {}
        for name in about:
            if blocks := self._blocks.get(name):
                metrics[name] = Values(*(np.concatenate(part, axis=-1) for part in zip(*blocks, strict=True)))
            elif name in self._bills:
                metrics[name] = self._by_conversation(name)
        for name, values in metrics.items():
            basis = metrics.get(about[name].rests_on)
            if basis is not None and not np.nansum(basis.values):
                self._void(values, basis, about[name].void_because)
        return metrics

    def _void(self, metric: Values, basis: Values, reason: str) -> None:
        """Where the basis was measured, the metric's cases become unscored."""
        measured = np.isin(metric.columns, basis.columns)
        for row, cell in enumerate(self._cells):
            if cell.strategy != "full" and metric.ran[row].any():
                metric.values[row, measured] = np.nan
                self._unscored |= {(row, probe): reason for probe in metric.columns[measured].tolist()}

    def _by_conversation(self, name: str) -> Values:
        combine = np.mean if name == "prune_ms" else np.sum
        shape = len(self._cells), len(self._conversations)
        values, ran = np.full(shape, np.nan), np.zeros(shape, dtype=bool)
        for place, stretches in self._bills[name].items():
            values[place], ran[place] = combine(stretches), True
        columns = np.flatnonzero(ran.any(axis=0))
        return Values(values[:, columns], columns, columns, ran[:, columns])

    def _add_cases(self, result: Result, index: int) -> None:
        column_of = {probe.id: column for column, probe in enumerate(result.stretch.probes)}
        not_tried = np.inf
        tables: dict[str, np.ndarray] = defaultdict(lambda: np.full((len(self._cells), len(column_of)), not_tried))
        self._cases.append(np.zeros((len(self._cells), len(column_of)), CASE))
        for case in result.cases:
            row, column = self._row_of[case.cell], column_of[case.probe]
            self._cases[-1][row, column] = True, not case.unchanged, case.needs_a_model, case.sent
            if reasons := [why for name, why in case.unscored.items() if name != "valid"]:
                self._unscored[row, column + len(self._probes)] = self._shown(reasons[0])
            for name, value in case.scores.items():
                tables[name][row, column] = value
            for name in case.unscored:
                tables[name][row, column] = np.nan
            self._count_case(case, row, self._counts[index])
        for name, table in tables.items():
            columns = np.flatnonzero((table != not_tried).any(axis=0))
            ran = table[:, columns] != not_tried
            values = np.where(ran, table[:, columns], np.nan)
            self._blocks[name].append(Values(values, columns + len(self._probes), np.full(len(columns), index), ran))

    def _count_case(self, case: Case, row: int, counts: Counts) -> None:
        counts.largest[row] = max(counts.largest[row], case.scores.get("tokens", 0))
        if case.rewritten or case.added:
            counts.rewritten[row] += 1
        if case.summarised or case.times_summarised:
            counts.summarised[row] += 1
        if case.cut_request:
            counts.cut_requests[row] += 1
        if case.scores.get("protected_kept", 1) < 1:
            counts.unprotected[row] += 1
        if case.fault:
            counts.invalid[row] += 1
            self._note("invalid", row, case.fault)
        if case.fallback:
            self._note("fallback", row, case.fallback)
        if case.error:
            counts.errors[row] += 1
            counts.raised[row] += case.raised
            self._note("failed", row, case.error)

    def _count_account(self, account: Account, row: int, counts: Counts) -> None:
        counts.requests[row] += account.requests
        counts.pruned_requests[row] += account.pruned
        counts.invalid[row] += len(account.faults)
        counts.errors[row] += len(account.errors)
        counts.unprotected[row] += account.unprotected
        counts.cut_requests[row] += account.cut_requests
        counts.largest[row] = max(counts.largest[row], account.largest)
        counts.required[row] = max(counts.required[row], account.required)
        for fault in account.faults:
            self._note("invalid", row, f"{fault} (in the replay)")
        for error in account.errors:
            self._note("failed", row, error)

    def _note(self, kind: str, row: int, reason: str) -> None:
        self._problems[Problem(kind, row, self._shown(reason))] += 1

    def _shown(self, reason: str) -> str:
        return keys.masked(reason) if self._manifest.include_text else without_quotes(reason)

    def _add_bill(self, stretch: Stretch, account: Account, row: int, index: int) -> None:
        figures = {"cost": account.cost, "pruner_tokens": account.pruner_tokens, "prune_ms": account.prune_ms}
        if self._prices:
            figures["cost_with_rereads"] = None
        if self._prices and (table := account.table) is not None:
            bill = traffic.bill(table, stretch.tariffs, self._prices)
            figures["cost"] = cost = float(bill.dollars @ table["weight"])
            # Where only a sample of the steps are probes, their losses stand for those of all.
            rereads = bill.reread.sum() + bill.carried @ table["weight"]
            figures["cost_with_rereads"] = cost + rereads * account.requests / max(1, account.probed)
            figures["cost_without_cache"] = float(bill.without_cache @ table["weight"])
            self._counts[index].cost_variance[row] += traffic.sampling_error(table, bill.dollars) ** 2
        for name, value in figures.items():
            self._bills[name][row, index].append(np.nan if value is None else value)
