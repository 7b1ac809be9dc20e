"""The decision in the terminal, and a short table. The rest is in the report."""

import sys
from pathlib import Path

from rich import box
from rich.console import Console
from rich.markup import escape
from rich.table import Table
from rich.text import Text

from prunebench import status
from prunebench.deciding.extent import extent_of
from prunebench.deciding.scores import FULL
from reports import setup, wording
from reports.advice import Advice
from reports.changes import Changes
from reports.curves import FIVE_PRUNERS
from reports.summary import Summary

STYLES = {"PASS": "green", "FAIL": "red", "INCONCLUSIVE": "yellow", "OVERFLOWS": "red", "RULED OUT": "red"}
PROBLEMS_SHOWN, CELLS_SHOWN, SCORES_SHOWN = 3, 12, 4


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """At its natural width, since a table squeezed into a narrow window loses digits."""
    table = Table(*map(escape, header), box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0), show_edge=False)
    for row in rows:
        table.add_row(*(Text(status.printable(text), STYLES.get(text, "")) for text in row))
    Console(width=10_000, file=sys.stdout).print(table)


def show(advice: Advice, page: Path, changes: Changes | None = None) -> None:
    _show_decision(advice)
    if advice.summary.common.measured:
        _show_cells(advice.summary)
        _show_why_not(advice)
    if changes:
        _show_changes(changes, advice.summary)
    _show_problems(advice.summary)
    status.show(f"Report: {page}")


def _show_decision(advice: Advice) -> None:
    synthetic = setup.SYNTHETIC if advice.scores.manifest.data.synthetic else None
    status.show("\n".join(filter(None, [synthetic, advice.headline, advice.applies_to])))
    if advice.row is None:
        return
    for title, lines in advice.facts.items():
        status.show(f"  {title + ':':14}" + f"\n  {'':14}".join(lines))
    status.show(f"  {advice.basis}\n")
    status.show("\n".join(f"  {line}" for line in (advice.python, advice.overrides, advice.way_to_roll_out) if line))


def _rows_shown(summary: Summary) -> list[int]:
    if len(summary.cells) <= CELLS_SHOWN:
        return list(range(len(summary.cells)))
    five = [row for row in summary.featured if summary.cells[row].strategy in FIVE_PRUNERS]
    others = [row for row in summary.featured[1:] if len(five) < 3 or row == summary.lead]
    return list(dict.fromkeys([FULL, *five, *others]))


def _show_cells(summary: Summary) -> None:
    """The figures and verdicts are those of summary.csv and of the page's All settings."""
    rows, own = _rows_shown(summary), summary.own
    metrics = [name for name in summary.scores.quality if any(own.has(name, row) for row in rows)][:SCORES_SHOWN]
    prices = {"tokens_kept": "Tokens\nkept"}
    prices.setdefault(summary.price_metric, "Cost")
    titles = [summary.labels[name].replace(" ", "\n", 1) for name in metrics]
    header = ["Setting", *titles, *prices.values(), "Pruned\nconversations", "Verdict"]
    table = []
    for row in rows:
        extent = extent_of(summary.scores, row)
        table.append(
            [
                _name(summary, row, shows_all=len(rows) == len(summary.cells)),
                *(_score(summary, metric, row) for metric in metrics),
                *(wording.number(own.mean(metric, row), metric) for metric in prices),
                f"{extent.conversations} of {extent.of_conversations}",
                summary.verdict(row),
            ]
        )
    status.show(
        f"\nOn {setup.data_name(summary.scores)}, the scores with no pruning, and their change where a setting prunes:"
    )
    print_table(header, table)
    status.show()


def _name(summary: Summary, row: int, shows_all: bool) -> str:
    cell = summary.cells[row]
    if cell.control:
        return "no pruning" if row == FULL else f"{cell.label} (control)"
    return cell.label if shows_all else f"{cell.label} ({summary.pick(summary.pruners[cell.strategy]).standing})"


def _score(summary: Summary, metric: str, row: int) -> str:
    measured = summary.own.measured[metric][row]
    return wording.number(measured.mean, metric) if row == FULL else wording.percent(measured.pruned_drift, 0)


def _show_why_not(advice: Advice) -> None:
    """For each FAIL of the table, and for a runner-up that could not be shipped."""
    summary = advice.summary
    failed = [] if summary.is_searched else [row for row in _rows_shown(summary) if summary.verdict(row) == "FAIL"]
    ruled_out = [row for row in advice.runners_up if row in summary.ruled_out]
    for row in dict.fromkeys([*failed, *ruled_out]):
        status.show(f"{summary.cells[row].label}: {advice.why_not(row)}")


def _show_changes(changes: Changes, summary: Summary) -> None:
    status.show("\n".join([changes.sentence, *changes.differences]))
    rows = [
        [
            change.cell,
            summary.labels.get(change.metric, change.metric),
            wording.number(change.before, change.metric),
            wording.number(change.now, change.metric),
            wording.drift(change.drift),
        ]
        for change in changes.metrics
        if change.changed
    ]
    if rows:
        print_table(["Setting", "Score", "Before", "Now", "Change"], rows)


def _show_problems(summary: Summary) -> None:
    problems = summary.scores.problems
    rows = _rows_shown(summary)
    for line in (line for row in rows for line in setup.fallbacks(summary.scores, row)):
        status.show(line)
    shown = [(each, count) for each, count in problems.most_common() if each.row in rows and each.kind != "fallback"]
    for (kind, row, reason), count in shown[:PROBLEMS_SHOWN]:
        status.show(f"{count:,} {kind} under {summary.cells[row].label}: {reason}")
    if len(shown) > PROBLEMS_SHOWN:
        status.show(f"The report has {len(problems) - PROBLEMS_SHOWN:,} more such lines.")
    for warning in (*setup.warnings(summary.scores), *setup.noise(summary)):
        status.show(warning)
