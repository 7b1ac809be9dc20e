"""The Python API. Below it lies the core, one folder a subject."""

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

from prunebench.errors import BudgetError, PrunebenchError
from prunebench.imports import require_unhidden
from prunebench.moved import OldNames

if TYPE_CHECKING:
    from runners.api import calibrate, check, compare, describe, gate, golden, load_run, prune, report, sweep

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads it when it is first imported, by us or by a library
sys.meta_path.insert(0, OldNames())

__version__ = "0.3.0"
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


def __getattr__(name: str) -> Any:
    """The functions load at first use, so that importing the core stays light."""
    if name not in __all__:
        raise AttributeError(f"module 'prunebench' has no attribute {name!r}")
    require_unhidden()
    return getattr(importlib.import_module("runners.api"), name)
