"""The failures that prunebench tells apart."""

import difflib
import importlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType

from prunebench.keys import HIDDEN


class PrunebenchError(Exception):
    """Stops a command. The message says what is wrong, where, and what to change.

    Example:
        try:
            prunebench.sweep(data="logs/")
        except PrunebenchError as error:
            print(error)
    """


class InputError(PrunebenchError, ValueError):
    """A file, a record or a message cannot be read."""


class ConfigError(PrunebenchError, ValueError):
    """A setting is unknown or out of range."""


class BudgetError(PrunebenchError, ValueError):
    """What must stay in a history is larger than the budget.

    Args:
        required: The tokens that must stay.
        budget: The `max_tokens` that was asked for.

    Example:
        except BudgetError as error:
            messages = prune(messages, "fifo", max_tokens=error.required)
    """

    def __init__(self, required: int, budget: int) -> None:
        super().__init__(required, budget)
        self.required = required
        self.budget = budget

    def __str__(self) -> str:
        return f"what must stay takes {self.required} tokens, but max_tokens is {self.budget}; raise max_tokens"


class Unscored(PrunebenchError):
    """One case cannot be scored. The message is the reason, and the run goes on."""


class OverBudget(Unscored):
    def __init__(self, error: BudgetError) -> None:
        super().__init__(f"what must stay does not fit in max_tokens={error.budget}")
        self.required = error.required


class TooLong(Unscored):
    """A prompt does not fit in the model's window."""


class Raised(Unscored):
    """A user's own function failed."""


class SpendCapReached(Unscored):
    """The next call could take the run past `max_spend`."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> ConfigError:
    choices = sorted(choices)
    hint = "".join(f" (did you mean {close}?)" for close in difflib.get_close_matches(str(name), choices, n=1))
    return ConfigError(f"unknown {kind} {name!r}{hint}; choose from: {', '.join(choices) or 'none'}")


@contextmanager
def calling(name: str, keys: Iterable[str] = ()) -> Iterator[None]:
    """Around someone else's code, whose failure costs one case and not the run. It may quote its `keys`."""
    try:
        yield
    except SpendCapReached:
        raise
    except (Exception, SystemExit) as error:
        said = str(error)
        for key in keys:
            said = said.replace(key, HIDDEN)
        raise Raised(f"{name} raised {type(error).__name__}: {said[:200]}") from None


@contextmanager
def writing(path: object) -> Iterator[None]:
    """An error in the middle of a file, such as a full disk, does not say which file by itself."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise PrunebenchError(
            f"{error.name} is not installed; it comes with the '{extra}' extra. "
            f"In a clone of prunebench, run: pip install '.[{extra}]'"
        ) from None
