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
    heading = f"{summary.verdict}: {summary.heading}" if summary.verdict else summary.heading
    lines = [*_wrapped(first), *_wrapped(f"{heading} ({summary.data})"), *_wrapped(summary.sentence), ""]
    lines += [*_table(summary.table), *_wrapped(summary.table.caption), ""]
    for title, text in (("What it does", summary.does), ("How sure this is", " ".join(summary.sure))):
        lines += _wrapped(f"{title}: {text}") if text else []
    lines += [*_wrapped(f"Next step: {summary.next_step}"), *_code(summary.code)]
    warnings = [line for warning in summary.warnings for line in _wrapped(warning)]
    rest = warnings + [line for listing in summary.listings for line in _listed(listing)]
    room = HEIGHT - len(lines) - 1
    if len(rest) > room and not names_all:
        titles = [line for listing in summary.listings for line in _wrapped(f"{listing.title}.")]
        rest = [*(warnings + titles)[: max(0, room - 1)], "The report has all notes, and names every such question."]
    status.show("\n".join([*lines, *rest, f"Report: {page}"]))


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
    titles = [*(_in_two(title) for title in table.segments.values()), *map(_heading, table.columns)]
    cells = [[*map(row.share, table.segments), *row.figures] for row in table.rows]
    header = [list(line) for line in zip(*titles, strict=True)]
    widths = [max(map(len, column)) for column in zip(*header, *cells, strict=True)]
    names = [f"{row.title}: {row.detail}" if row.detail else row.title for row in table.rows]
    room = max(0, min(WIDTH - sum(widths) - 2 * len(widths), max(map(len, names))))
    lines = []
    for name, texts in zip(["", "", *names], [*header, *cells], strict=True):
        if len(name) > room:
            lines += _wrapped(name)
        figures = "".join(f"  {text:>{width}}" for text, width in zip(texts, widths, strict=True))
        lines.append(f"{name if len(name) <= room else '':{room}}{figures}".rstrip())
    return [line for line in lines if line]


def _heading(column: tuple[str, str]) -> tuple[str, str]:
    """The page's smaller words are left out, but for those that say what a figure counts."""
    title, gist = column
    return (title, gist.removeprefix("of ")) if gist.startswith(("of ", "prompt")) else _in_two(title)


def _in_two(title: str) -> tuple[str, str]:
    first, _, last = title.rpartition(" ")
    return first, last
