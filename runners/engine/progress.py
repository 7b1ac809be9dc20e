"""Progress and warnings, in a terminal, a CI log or a notebook."""

import importlib.util
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import tqdm

LAYOUT = "{desc}: {percentage:3.0f}%|{bar}| {n:.0f}/{total} conversations, {elapsed} gone, {remaining} left"


@contextmanager
def bar(title: str, total: int, done: float = 0) -> Iterator[Callable[[float], object]]:
    """Yields a function that takes the conversations done since its last call."""
    in_notebook = "ipykernel" in sys.modules
    has_widgets = in_notebook and importlib.util.find_spec("ipywidgets")
    kind = importlib.import_module("tqdm.notebook").tqdm if has_widgets else tqdm.tqdm
    live = in_notebook or sys.stderr.isatty()
    with kind(
        desc=title,
        total=total,
        initial=done,
        bar_format=LAYOUT,
        smoothing=0,
        mininterval=0.2 if live else 15,
        maxinterval=60,
        file=sys.stdout if in_notebook else sys.stderr,  # a notebook paints stderr red
    ) as shown:
        yield lambda share: shown.update(min(share, total - shown.n))
        shown.update(total - shown.n)


def say(text: str) -> None:
    print(text, file=sys.stderr)


def report_skipped(skipped: Sequence[str]) -> None:
    if skipped:
        say("\n  ".join([f"warning: skipped {len(skipped)} bad records:", *skipped[:20], *["…"] * (len(skipped) > 20)]))
