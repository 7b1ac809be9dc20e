"""The core of prunebench: messages, log formats, models, metrics, statistics, cost, cache and run store."""

from prunebench.errors import BudgetError, PrunebenchError

__version__ = "0.1.0"
__all__ = ["BudgetError", "PrunebenchError", "__version__"]
