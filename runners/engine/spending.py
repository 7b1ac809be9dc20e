"""What a run will spend at endpoints, and what it did."""

from prunebench.errors import ConfigError
from runners.engine.bench import Bench


def plan_text(bench: Bench) -> str:
    """`bench` has been through the work in planning mode."""
    lines = [f"This run needs about {bench.ledger.total}, after the cache."]
    for role, spend in bench.ledger.by_role.items():
        settings = bench.endpoints[role].settings
        prices = f"${settings.input_price:g} in and ${settings.output_price:g} out a million tokens"
        lines.append(f"  {role}: {spend} ({settings.model}, at {prices})")
    if bench.ledger.by_role:
        lines.append(
            "  Replies are guessed at three sentences, no two alike. Prices are endpoint.input_price and output_price."
        )
    return "\n".join(lines)


def require_prices(bench: Bench) -> None:
    priced = any(e.settings.input_price or e.settings.output_price for e in bench.endpoints.values())
    if bench.ledger.cap is not None and bench.endpoints and not priced:
        raise ConfigError("max_spend needs prices; set endpoint.input_price and endpoint.output_price")
