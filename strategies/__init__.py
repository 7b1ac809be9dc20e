"""The pruners. `prune` runs any of them in production."""

import pkgutil

from prunebench.errors import BudgetError
from prunebench.models.endpoint import Endpoint, EndpointEmbedder
from prunebench.models.toolkit import Models
from prunebench.setting import Setting
from strategies.parts.base import Request, Strategy, create, names
from strategies.parts.selection import Ranking
from strategies.serving.production import explain, prune

# Without this, the package would hide a user's own plain `strategies/` folder.
__path__ = pkgutil.extend_path(__path__, __name__)

__all__ = [
    "BudgetError",
    "Endpoint",
    "EndpointEmbedder",
    "Models",
    "Ranking",
    "Request",
    "Setting",
    "Strategy",
    "create",
    "explain",
    "names",
    "prune",
]
