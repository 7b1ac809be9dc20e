"""What a run will spend at endpoints. A plan does the run's work with resources whose endpoints are stand-ins."""

from functools import cached_property

from prunebench.errors import ConfigError
from prunebench.models import stand_ins
from prunebench.models.ledger import Ledger
from prunebench.scoring.answerers import Answerer, CustomAnswerer
from runners.engine.options import ModelOptions
from runners.engine.resources import Resources


class PlannedResources(Resources):
    """It sends nothing, and calls none of the user's answerers or metrics. It does use what the cache holds."""

    endpoint_kind, embedder_kind = stand_ins.StandIn, stand_ins.StandInEmbedder

    def __init__(self, options: ModelOptions, run_id: str = "") -> None:
        metrics = [_reads_the_answer] if options.metrics else []
        super().__init__(options.model_copy(update={"max_spend": None, "metrics": metrics}), run_id)

    @cached_property
    def answerer(self) -> Answerer | None:
        answerer = super().answerer
        if isinstance(answerer, CustomAnswerer):
            answerer.call = lambda key, log: stand_ins.reply(key)
        return answerer


def _reads_the_answer(case: object) -> None:
    """It stands for the user's metrics, for which every probe is answered."""


def plan_text(ledger: Ledger, resources: Resources) -> str:
    lines = [f"This run needs about {ledger.total}, after the cache."]
    for role, spend in ledger.by_role.items():
        settings = resources.endpoints[role].settings
        prices = f"${settings.input_price:g} in and ${settings.output_price:g} out a million tokens"
        lines.append(f"  {role}: {spend} ({settings.model}, at {prices})")
    if ledger.by_role:
        lines.append("  Answers that repeat or decline take fewer calls to judge. A model's thinking comes on top.")
        lines.append("  Prices are endpoint.input_price and output_price, and max_spend=DOLLARS sets a cap.")
    return "\n".join(lines)


def require_prices(resources: Resources) -> None:
    priced = any(e.settings.input_price or e.settings.output_price for e in resources.endpoints.values())
    if resources.ledger.cap is not None and resources.endpoints and not priced:
        raise ConfigError("max_spend needs prices; set endpoint.input_price and endpoint.output_price")
