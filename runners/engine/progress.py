"""Progress and warnings, in a terminal, a CI log or a notebook."""

import importlib.util
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import tqdm

from prunebench import status

LAYOUT = "{percentage:3.0f}%|{bar:20}| {elapsed} {desc}{postfix}"
SKIPPED_SHOWN = 20
Advance = Callable[[float], object]


class Progress:
    """One bar for a whole run. A search does not know its stages beforehand, so each takes a share of what is left."""

    def __init__(self, bar: tqdm.tqdm) -> None:
        self._bar = bar

    def stage(self, title: str, share: float, conversations: float) -> Advance:
        """Returns a function that takes the conversations done since its last call."""
        bar, done = self._bar, 0.0
        room = (bar.total - bar.n) * share

        def advance(more: float) -> None:
            nonlocal done
            done += more
            bar.set_description_str(f"{title}: {done:.0f} of {conversations:.0f} conversations", refresh=False)
            bar.set_postfix_str("", refresh=False)
            bar.update(min(room * more / conversations, bar.total - bar.n))

        bar.set_description_str(title, refresh=not bar.disable and bar.mininterval < 1)
        return advance


@contextmanager
def shown() -> Iterator[Progress]:
    in_notebook = "ipykernel" in sys.modules
    has_widgets = in_notebook and importlib.util.find_spec("ipywidgets")
    kind = importlib.import_module("tqdm.notebook").tqdm if has_widgets else tqdm.tqdm
    live = in_notebook or sys.stderr.isatty()
    bar = kind(
        desc="Reading the data",
        total=1,
        bar_format=LAYOUT,
        leave=False,
        miniters=0,
        mininterval=0.2 if live else 15,
        file=sys.stdout if in_notebook else sys.stderr,  # a notebook paints stderr red
    )
    with bar, status.shown_by(bar.set_postfix_str):
        yield Progress(bar)


def say(text: str) -> None:
    tqdm.tqdm.write(status.printable(text), file=sys.stderr)


def show(text: str) -> None:
    """On the standard output, clear of the bar."""
    tqdm.tqdm.write(status.printable(text), file=sys.stdout)
    sys.stdout.flush()


def report_skipped(skipped: Sequence[str]) -> None:
    if skipped:
        more = ["…"] if len(skipped) > SKIPPED_SHOWN else []
        say("\n  ".join([f"warning: skipped {len(skipped)} bad records:", *skipped[:SKIPPED_SHOWN], *more]))
