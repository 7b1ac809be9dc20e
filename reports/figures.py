"""What the plots share: a sheet of panels with its key, the tolerance band, and saving."""

import math
import re
import textwrap
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from prunebench.phrases import counted
from reports import setup
from reports.summary import Summary
from reports.wording import without_paths

# Labels are users' text, so a dollar sign must not start a formula.
SETTINGS: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "prunebench",
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
# In inches. They are fixed, since matplotlib's automatic layout doubles the time to draw.
WIDTH, HEIGHT, HEADING = 3.7, 2.9, 0.4
LEFT, RIGHT, BELOW, ABOVE = 0.7, 0.2, 0.55, 0.45
KEY_LINE, KEY_CHARACTERS = 0.15, 58


class Plot(NamedTuple):
    view: str  # the part of the page that shows it
    strategy: str | None
    name: str  # of its files
    title: str
    svg: bytes
    tiles: list[list[float]]  # left, top, width and height in inches, by which a phone stacks the panels
    width: float


class Sheet:
    """A title, panels of one size, and a key in the place of one more."""

    def __init__(self, title: str, count: int, width: float = WIDTH, height: float = HEIGHT) -> None:
        columns = 2 if count in (1, 3) else 3
        rows = math.ceil((count + 1) / columns)
        self.tiles = [[n % columns * width, HEADING + n // columns * height, width, height] for n in range(count + 1)]
        self.tiles[-1][2] = WIDTH
        self._size = max(left + wide for left, _, wide, _ in self.tiles), HEADING + rows * height
        self.figure = Figure(self._size)
        self.figure.suptitle(
            shortened(title, 95), x=0.1 / self._size[0], y=self._up(0.1), ha="left", size=11, weight="bold"
        )
        self.panels = [self._panel(*tile) for tile in self.tiles[:-1]]

    def _up(self, inches_from_the_top: float) -> float:
        return 1 - inches_from_the_top / self._size[1]

    def _panel(self, left: float, top: float, width: float, height: float) -> Any:
        wide, high = self._size
        corner = (left + LEFT) / wide, self._up(top + height - BELOW)
        panel = self.figure.add_axes((*corner, (width - LEFT - RIGHT) / wide, (height - BELOW - ABOVE) / high))
        panel.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
        # With their places given, matplotlib need not measure every tick to place them.
        panel.xaxis.set_label_coords(0.5, -0.3 / (height - BELOW - ABOVE))
        panel.yaxis.set_label_coords(-0.5 / (width - LEFT - RIGHT), 0.5)
        return panel

    def add_key(self, notes: list[str]) -> None:
        """The legend of all panels, and under it the notes."""
        entries: dict[str, Any] = {}
        for panel in self.panels:
            handles, labels = panel.get_legend_handles_labels()
            entries |= dict(zip(labels, handles, strict=True))
        columns = 2 if max(map(len, entries), default=0) <= 22 else 1
        left, top = (self.tiles[-1][0] + 0.15) / self._size[0], self.tiles[-1][1] + 0.1
        if entries:
            labels = [shortened(label, 50) for label in entries]
            place: Any = {"loc": "upper left", "bbox_to_anchor": (left, self._up(top)), "borderaxespad": 0}
            self.figure.legend(
                entries.values(), labels, ncols=columns, fontsize=8, labelspacing=0.3, borderpad=0, **place
            )
            top += math.ceil(len(entries) / columns) * KEY_LINE + 0.1
        lines = [line for note in notes for line in textwrap.wrap(without_paths(note), KEY_CHARACTERS, max_lines=4)]
        self.figure.text(left, self._up(top), "\n".join(lines), va="top", size=7.5, color="#333333", linespacing=1.3)

    def save(self, folder: Path, name: str, view: str, strategy: str | None) -> Plot:
        stem = folder / re.sub(r"[^\w-]", "_", name)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the page shows the SVG, in the browser's own fonts
            self.figure.savefig(stem.with_suffix(".png"), dpi=110, pil_kwargs={"compress_level": 2})
            self.figure.savefig(stem.with_suffix(".svg"), metadata={"Date": None})
        svg = stem.with_suffix(".svg").read_bytes()
        return Plot(view, strategy, stem.name, self.figure.get_suptitle(), svg, self.tiles, self._size[0])


def shortened(label: str, length: int = 44) -> str:
    label = "".join(character if character.isprintable() else "?" for character in without_paths(label))
    return label if len(label) <= length else label[: length - 1] + "…"


def add_reference(panel: Any, full: float, worst_allowed: float | None = None) -> None:
    panel.axhline(full, color="black", linewidth=1, linestyle="--", label="no pruning")
    if worst_allowed is not None and worst_allowed != full:
        panel.axhspan(worst_allowed, full, color="#999999", alpha=0.3, linewidth=0, label="within the tolerance")


def provenance(summary: Summary, metrics: list[str], row: int) -> list[str]:
    """The data, the sample and the judge, so that a plot can be read alone."""
    scores, measured = summary.scores, summary.common.measured
    judged = [name for name in metrics if scores.about[name].needs == "answer"]
    sample = measured[(judged or ["tokens_kept"])[0]][row]
    size = f"{counted(sample.n_conversations, 'conversation')} and {counted(sample.n_cases, 'probe')}"
    notes = [f"Data: {setup.data_name(scores)}. Every point is from the same {size}."]
    if not judged:
        return [*notes, "No judge: these scores need no answer."]
    models = scores.manifest.models
    answers = [] if models.answerer_is_real else ["Answers: a small local reader that stands in for a model."]
    return [*notes, *answers, f"Judge: {'small local models' if models.judge.startswith('local') else models.judge}."]
