"""Messages, units, tokens and times, and a pruned history."""

from prunebench.history.history import Envelope, History

__all__ = ["Envelope", "History"]
