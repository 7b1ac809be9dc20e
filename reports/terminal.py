"""The summary in the terminal."""

import math
import sys

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from reports import wording
from reports.changes import Changes
from reports.summary import Summary

STYLES = {"PASS": "green", "FAIL": "red", "INCONCLUSIVE": "yellow", "OVERFLOWS": "red", "RULED OUT": "red"}
PROBLEMS_SHOWN, CELLS_SHOWN = 3, 12


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """At its natural width, since a table squeezed into a narrow window loses digits."""
    table = Table(*header, box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0), show_edge=False)
    for row in rows:
        table.add_row(*(Text(text, STYLES.get(text, "")) for text in row))
    Console(width=10_000, file=sys.stdout).print(table)


def show(summary: Summary, changes: Changes | None) -> None:
    print()
    if summary.measured and len(summary.cells) <= CELLS_SHOWN:
        _show_cells(summary)
    for name, value in summary.setup.items():
        print(f"{name}: {wording.without_revisions(value)}")
    for (kind, row, reason), count in summary.scores.problems.most_common(PROBLEMS_SHOWN):
        print(f"  {count:,} {kind} under {summary.cells[row].label}: {reason}")
    if (others := len(summary.scores.problems) - PROBLEMS_SHOWN) > 0:
        print(f"  and {others:,} more such lines in the report")
    for caveat in summary.caveats:
        print(caveat)
    if changes:
        print(f"\n{changes.sentence}")
        print("".join(f"{difference}\n" for difference in changes.differences), end="")
        moved = [m for m in changes.metrics if m.changed]
        rows = [
            [
                m.cell,
                summary.labels.get(m.metric, m.metric),
                *(wording.number(x, m.metric) for x in (m.before, m.now)),
                wording.drift(m.drift),
            ]
            for m in moved
        ]
        if rows:
            print_table(["Cell", "Score", "Before", "Now", "Change"], rows)
    _show_decision(summary)


def _show_decision(summary: Summary) -> None:
    advice, recommendation = summary.advice, summary.recommendation
    print(f"\n{advice.headline}")
    print("".join(f"  {name}: {fact}\n" for name, fact in advice.facts.items()), end="")
    if recommendation.cell:
        print("".join(f"\n  {line}" for line in (recommendation.python, recommendation.overrides) if line))
    if advice.runners_up:
        print("\nRunners-up:" + "".join(f"\n  {summary.cells[row].label}: {why}" for row, why in advice.runners_up))
    print()


def _show_cells(summary: Summary) -> None:
    faulty = ["valid"] if summary.scores.counts["invalid"].any() else []
    fallbacks = ["fallback_rate"] if any(kind == "fallback" for kind, _, _ in summary.scores.problems) else []
    wanted = [*summary.scores.quality, *faulty, *fallbacks, "tokens_kept", "cost_ratio"]
    metrics = [name for name in wanted if name in summary.measured]

    def with_margin(metric: str, row: int) -> str:
        mean, low, high = summary.measured[metric][row][:3]
        margin = max(high - mean, mean - low)
        spread = (
            ""
            if math.isnan(margin)
            else "±" + wording.number(margin, metric).rstrip("×%").replace("0.", ".", margin < 1)
        )
        return wording.number(mean, metric) + spread

    def worst(row: int) -> str:
        finding = summary.worst(row)
        return wording.drift(finding.drift, digits=0) if finding and row else ""

    header = ["Cell", *(summary.labels[name].replace(" ", "\n", 1) for name in metrics), "Worst drift", "Verdict"]
    rows = [
        [cell.label, *(with_margin(name, row) for name in metrics), worst(row), summary.verdict(row)]
        for row, cell in enumerate(summary.cells)
    ]
    gaps = [max((summary.measured[name][row].n_unscored for name in metrics), default=0) for row in range(len(rows))]
    if any(gaps):
        header.append("Unscored")
        rows = [[*row, f"{count:,}" if count else ""] for row, count in zip(rows, gaps, strict=True)]
    print_table(header, rows)
    print("± and brackets are 95% intervals, clustered by conversation.\n")
