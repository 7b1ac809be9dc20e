"""The core of prunebench: messages, log formats, models, metrics, statistics, cost, cache and run store."""

import sys

from prunebench.errors import BudgetError, PrunebenchError
from prunebench.moved import OldNames

sys.meta_path.insert(0, OldNames())

__version__ = "0.1.0"
__all__ = ["BudgetError", "PrunebenchError", "__version__"]
