"""The Python API. Below it lies the core, one folder a subject."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from prunebench.errors import BudgetError, PrunebenchError
from prunebench.imports import require_unhidden

if TYPE_CHECKING:
    from runners.api import calibrate, check, compare, describe, gate, golden, load_run, report, sweep

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads it when it is first imported, by us or by a library

__version__ = "0.5.0"
__all__ = [
    "BudgetError",
    "PrunebenchError",
    "__version__",
    "calibrate",
    "check",
    "compare",
    "describe",
    "gate",
    "golden",
    "load_run",
    "prune",
    "report",
    "sweep",
]


def prune(*arguments: Any, **settings: Any) -> Any:
    """Prune one history in production, or every log of a file.

    With messages and a strategy, it takes the arguments of `strategies.prune` and returns the pruned messages.
    With `data=` and `strategy=`, it takes the settings of the `prune` command and returns a list of pruned logs.

    Example:
        messages = prunebench.prune(messages, "rir", threshold=0.3, max_tokens=4000)
    """
    if not arguments:
        require_unhidden()
        return importlib.import_module("runners.api").prune_logs(**settings)
    require_unhidden("strategies")
    strategy = [settings.pop("strategy")] if len(arguments) == 1 and "strategy" in settings else []
    return importlib.import_module("strategies").prune(*arguments, *strategy, **settings)


def __getattr__(name: str) -> Any:
    """The functions load at first use, so that importing the core stays light."""
    if name not in __all__:
        raise AttributeError(f"module 'prunebench' has no attribute {name!r}")
    require_unhidden()
    return getattr(importlib.import_module("runners.api"), name)
