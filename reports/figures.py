"""What the plots share: a grid of panels, the tolerance band, and saving."""

import math
import re
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reports.wording import without_paths

# Labels are users' text, so a dollar sign must not start a formula.
SETTINGS: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "prunebench",
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
PANEL_WIDTH, PANEL_HEIGHT, LEGEND_WIDTH = 3.0, 2.6, 2.1


class Plot(NamedTuple):
    view: str  # the part of the page that shows it
    strategy: str | None
    title: str
    svg: bytes


def panels(
    title: str, count: int, width: float = PANEL_WIDTH, height: float = PANEL_HEIGHT, legend: float = LEGEND_WIDTH
) -> tuple[Figure, list[Any]]:
    """Margins are in inches and fixed, since matplotlib's automatic layout doubles the time to draw."""
    columns = 2 if count == 4 else min(3, count)
    rows = math.ceil(count / columns)
    wide, high = max(columns * width + legend, 6), rows * height + 0.4
    figure = Figure((wide, high))
    figure.suptitle(title, x=0.1 / wide, y=1 - 0.08 / high, ha="left", fontsize=11, fontweight="bold")
    grid = figure.add_gridspec(
        rows,
        columns,
        left=0.7 / wide,
        right=1 - legend / wide,
        bottom=0.5 / high,
        top=1 - 0.65 / high,
        wspace=0.7 / (width - 0.7),
        hspace=0.8 / (height - 0.8),
    )
    axes = [figure.add_subplot(grid[index]) for index in range(count)]
    for panel in axes:
        panel.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    return figure, axes


def add_legend(figure: Figure, axes: list[Any]) -> None:
    entries = {
        label: handle for panel in axes for handle, label in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    corner = (axes[-1].get_gridspec().right + 0.01, 1 - 0.55 / figure.get_figheight())
    figure.legend(entries.values(), [shortened(label) for label in entries], loc="upper left", bbox_to_anchor=corner)


def shortened(label: str, length: int = 44) -> str:
    label = without_paths(label)
    return label if len(label) <= length else label[: length - 1] + "…"


def add_reference(panel: Any, full: float, tolerance: float | None) -> None:
    panel.axhline(full, color="black", linewidth=1, linestyle="--", label="no pruning")
    if tolerance:
        panel.axhspan(
            full * (1 - tolerance), full, color="#999999", alpha=0.3, linewidth=0, label=f"within {tolerance * 100:g}%"
        )


def save(figure: Figure, folder: Path, name: str) -> bytes:
    if any(panel.get_title().startswith("Answer relevancy*") for panel in figure.axes):
        figure.text(
            0.995,
            0.005,
            "* a local score, not shown to agree with people on short answers",
            ha="right",
            va="bottom",
            size=7,
        )
    stem = folder / re.sub(r"[^\w-]", "_", name)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page shows the SVG, in the browser's own fonts
        figure.savefig(stem.with_suffix(".png"), dpi=110, pil_kwargs={"compress_level": 2})
        figure.savefig(stem.with_suffix(".svg"), metadata={"Date": None})
    return stem.with_suffix(".svg").read_bytes()
