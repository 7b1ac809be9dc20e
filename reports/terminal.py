"""Summary in the terminal, in the page's own words."""

import re
import textwrap
from pathlib import Path

from prunebench import status
from reports import wording
from reports.summary import Listing, Summary, Table

WIDTH, HEIGHT = 100, 25
QUESTIONS_QUOTED = 8  # a longer listing gives names alone


def show(summary: Summary, page: Path, first: str = "", names_all: bool = False) -> None:
    """Warnings and listings take the lines that are left. With `names_all`, as for a gate, none is left out."""
    lines = [*_wrapped(first), *_advice(summary)]
    rest = _warnings(summary) + [line for listing in summary.listings for line in _listed(listing)]
    room = HEIGHT - len(lines) - 1
    if len(rest) > room and not names_all:
        rest = _in_brief(summary, room)
    status.show("\n".join([*lines, *rest, f"Report: {page}"]))


def _advice(summary: Summary) -> list[str]:
    heading = f"{summary.verdict}: {summary.heading}" if summary.verdict else summary.heading
    lines = [*_wrapped(f"{heading} ({summary.data})"), *_wrapped(summary.sentence), ""]
    lines += [*_table(summary.table), *_wrapped(summary.table.caption), ""]
    for title, text in (("What it does", summary.does), ("How sure this is", " ".join(summary.sure))):
        if text:
            lines += _wrapped(f"{title}: {text}")
    return [*lines, *_wrapped(f"Next step: {summary.next_step}"), *_code(summary.code)]


def _warnings(summary: Summary) -> list[str]:
    return [line for warning in summary.warnings for line in _wrapped(warning)]


def _in_brief(summary: Summary, room: int) -> list[str]:
    """The warnings and the listings' titles, as far as they fit."""
    titles = [line for listing in summary.listings for line in _wrapped(f"{listing.title}.")]
    fitting = (_warnings(summary) + titles)[: max(0, room - 1)]
    return [*fitting, "The report has all notes, and names every such question."]


def _wrapped(text: str, indent: str = "") -> list[str]:
    options = {"initial_indent": indent, "subsequent_indent": indent, "break_on_hyphens": False}
    return textwrap.wrap(wording.one_line(text), WIDTH, **options)  # type: ignore[arg-type]


def _code(code: str) -> list[str]:
    """It must still run once pasted, so Python breaks only between arguments, and a shell's line is continued."""
    is_python = code.startswith("messages = ")
    pieces, lines = re.split(r"(?<=,) (?=\w+=|['\"]\w+['\"]: )" if is_python else " ", wording.one_line(code)), [""]
    for piece in pieces:
        if lines[-1] and len(lines[-1]) + len(piece) > WIDTH - 7:
            lines[-1] += "" if is_python else " \\"
            lines.append("")
        lines[-1] += f" {piece}"
    return [f"   {line}" for line in lines if code]


def _listed(listing: Listing) -> list[str]:
    if len(listing.items) <= QUESTIONS_QUOTED:
        return [*_wrapped(f"{listing.title}:"), *(line for item in listing.items for line in _wrapped(item, "  "))]
    names = ", ".join(item.partition(' "')[0] for item in listing.items)
    return [*_wrapped(f"{listing.title}:"), *_wrapped(names, "  ")]


def _table(table: Table) -> list[str]:
    """A name that is too long for its column has a line of its own."""
    if not table.rows:
        return []
    figures = _aligned_figures(table)
    names = [f"{row.title}: {row.detail}" if row.detail else row.title for row in table.rows]
    room = max(0, min(WIDTH - len(figures[0]), max(map(len, names))))
    lines = []
    for name, text in zip(["", "", *names], figures, strict=True):
        if len(name) > room:
            lines += [*_wrapped(name), " " * room + text]
        else:
            lines.append(name.ljust(room) + text)
    return [line.rstrip() for line in lines if line.strip()]


def _aligned_figures(table: Table) -> list[str]:
    """Two lines of titles, and then one for each row. All have the same length."""
    titles = [*map(_in_two, table.segments.values()), *map(_heading, table.columns)]
    header = zip(*titles, strict=True)
    lines = [*header, *((*map(row.share, table.segments), *row.figures) for row in table.rows)]
    widths = [2 + max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["".join(map(str.rjust, line, widths)) for line in lines]


def _heading(column: tuple[str, str]) -> tuple[str, str]:
    """The page's smaller words are left out, but for those that say what a figure counts."""
    title, gist = column
    return (title, gist.removeprefix("of ")) if gist.startswith(("of ", "prompt")) else _in_two(title)


def _in_two(title: str) -> tuple[str, str]:
    first, _, last = title.rpartition(" ")
    return first, last
