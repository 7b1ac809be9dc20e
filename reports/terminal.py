"""The decision in the terminal, and a short table. The rest is in the report."""

import sys
from pathlib import Path

from rich import box
from rich.console import Console
from rich.markup import escape
from rich.table import Table
from rich.text import Text

from prunebench.deciding.scores import FULL
from prunebench.phrases import counted
from reports import setup, wording
from reports.advice import Advice
from reports.changes import Changes
from reports.curves import FIVE_PRUNERS, metrics_of
from reports.summary import Summary

STYLES = {"PASS": "green", "FAIL": "red", "INCONCLUSIVE": "yellow", "OVERFLOWS": "red", "RULED OUT": "red"}
PROBLEMS_SHOWN, CELLS_SHOWN, SCORES_SHOWN = 3, 12, 4


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """At its natural width, since a table squeezed into a narrow window loses digits."""
    table = Table(*map(escape, header), box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0), show_edge=False)
    for row in rows:
        table.add_row(*(Text(text, STYLES.get(text, "")) for text in row))
    Console(width=10_000, file=sys.stdout).print(table)


def show(advice: Advice, page: Path, changes: Changes | None = None) -> None:
    _show_decision(advice)
    if advice.summary.common.measured:
        _show_cells(advice.summary)
        _show_why_not(advice)
    if changes:
        _show_changes(changes, advice.summary)
    _show_problems(advice.summary)
    print(f"Report: {page}")


def _show_decision(advice: Advice) -> None:
    print(advice.headline)
    if advice.row is None:
        return
    for title, lines in advice.facts.items():
        print(f"  {title + ':':14}" + f"\n  {'':14}".join(lines))
    print(f"  {advice.basis}\n")
    print("\n".join(f"  {line}" for line in (advice.python, advice.overrides, advice.way_to_roll_out) if line))


def _rows_shown(summary: Summary) -> list[int]:
    if len(summary.cells) <= CELLS_SHOWN:
        return list(range(len(summary.cells)))
    five = [row for row in summary.featured if summary.cells[row].strategy in FIVE_PRUNERS]
    others = [row for row in summary.featured[1:] if len(five) < 3 or row == summary.recommendation.row]
    return list(dict.fromkeys([FULL, *five, *others]))


def _show_cells(summary: Summary) -> None:
    rows, common = _rows_shown(summary), summary.common
    metrics = metrics_of(summary, rows)[:SCORES_SHOWN]
    titles = {name: summary.labels[name].replace(" ", "\n", 1) for name in metrics} | {"tokens_kept": "Tokens\nkept"}
    if summary.price_metric != "tokens_kept":
        titles[summary.price_metric] = "Cost"
    header, table = ["Setting", *titles.values()], []
    for row in rows:
        cell = summary.cells[row]
        name = "no pruning" if row == FULL else cell.label + (" (control)" if cell.control else "")
        table.append([name, *(wording.number(common.mean(metric, row), metric) for metric in titles)])
    if not summary.is_searched:
        header.append("Verdict")
        table = [[*line, summary.verdict(row)] for line, row in zip(table, rows, strict=True)]
    extent = f"the same {counted(common.part.sum(), 'conversation')} of {setup.data_name(summary.scores)}"
    print(f"\nOn {extent}:" if len(rows) == len(summary.cells) else f"\nThe best of each pruner, on {extent}:")
    print_table(header, table)
    print()


def _show_why_not(advice: Advice) -> None:
    """For each FAIL of the table, and for a runner-up that could not be shipped."""
    summary = advice.summary
    failed = [] if summary.is_searched else [row for row in _rows_shown(summary) if summary.verdict(row) == "FAIL"]
    ruled_out = [row for row in advice.runners_up if row in summary.ruled_out]
    for row in dict.fromkeys([*failed, *ruled_out]):
        print(f"{summary.cells[row].label}: {advice.why_not(row)}")


def _show_changes(changes: Changes, summary: Summary) -> None:
    print("\n".join([changes.sentence, *changes.differences]))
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
    shown = [(problem, count) for problem, count in problems.most_common() if problem.row in _rows_shown(summary)]
    for (kind, row, reason), count in shown[:PROBLEMS_SHOWN]:
        print(f"{count:,} {kind} under {summary.cells[row].label}: {reason}")
    if len(shown) > PROBLEMS_SHOWN:
        print(f"The report has {len(problems) - PROBLEMS_SHOWN:,} more such lines.")
    for warning in (*setup.warnings(summary.scores), *setup.noise(summary)):
        print(warning)
