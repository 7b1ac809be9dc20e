"""The part of a setting that all cells of a run share."""

from typing import Any

from golden_datasets.survey import Survey
from prunebench.billing.tariffs import Tariff
from prunebench.formats.anthropic import binds_thinking
from prunebench.models.connection import without_secrets
from prunebench.models.toolkit import Models
from prunebench.setting import Role, Setting
from runners.engine.resources import Resources

_OF_THE_RUN_ALONE = {
    *("concurrency", "headers", "input_price", "output_price", "cache_read", "cache_write"),
    *("long_context_above", "long_context_input", "long_context_output"),
}


def shared_setting(resources: Resources, survey: Survey) -> Setting:
    """The cache's terms and the provider's rules are those of the model that takes most of the requests."""
    options = resources.options
    tariff = max(survey.tariffs, key=survey.tariffs.__getitem__, default=Tariff())
    prices, rules = resources.prices.of(tariff), list(options.rules)
    if binds_thinking(tariff.model):
        rules.append("bound_thinking")
    return Setting(
        rules=tuple(rules),
        clip=options.clip,
        breakpoints=prices.takes_markers and survey.takes_breakpoints,
        times=options.times or not survey.has_times,
        prompt_cache=prices.cache_terms,
        models=_other_models(resources),
    )


def _other_models(resources: Resources) -> dict[Role, str | dict[str, Any]]:
    """Those that `prune` would not take unasked."""
    found: dict[Role, str | dict[str, Any]] = {}
    usual = Models()
    roles: tuple[Role, ...] = ("tokenizer", "embedder", "pruner", "summariser")
    for role in roles:
        name = getattr(resources.models, role).name
        if endpoint := resources.endpoints.get(role):
            found[role] = without_secrets(
                endpoint.settings.model_dump(exclude_defaults=True, exclude=_OF_THE_RUN_ALONE)
            )
        elif name != getattr(usual, role).name:
            found[role] = name
    return found
