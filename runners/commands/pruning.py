"""Print logs pruned."""

import json
from typing import Any, ClassVar

from golden_datasets import Source
from prunebench.errors import BudgetError, ConfigError, InputError, Unscored
from prunebench.formats.validity import blame
from prunebench.history.pruned import Pruned
from runners.engine.cells import chosen
from runners.engine.options import Group, ModelOptions
from runners.engine.progress import report_skipped, say
from runners.engine.resources import Resources
from runners.engine.settings import shared_setting
from runners.shell import Config
from strategies import Request
from strategies.serving.rules import serve


class PruneOptions(ModelOptions, Source):
    strategy: Group
    conversation: str | None
    query: str | None
    merges_copies: ClassVar[bool] = False  # each record that goes in comes out


def run(config: Config) -> list[Any]:
    options = PruneOptions.of(config, "prune")
    strategy = chosen(options.strategy).strategy
    if strategy.name == "oracle":
        raise ConfigError("oracle needs a probe's evidence, so it runs in a sweep alone")
    survey, printed = options.survey(), []
    resources = Resources(options.with_embedders_for(survey))
    models = resources.models
    strategy.uses(models)
    report_skipped(survey.skipped)
    setting = shared_setting(resources, survey)
    for conversation in options.conversations():
        if options.conversation in (None, conversation.id):
            history = conversation.history
            shown = history if setting.times else history.without_times()
            try:
                pruned = serve(strategy, Request.under(setting, shown, models, options.query or None))
            except (BudgetError, Unscored) as error:
                raise InputError(f"{options.name}, conversation {conversation.id}: {error}") from None
            _warn_of_faults(pruned, conversation.id)
            alone = survey.stretches == 1 or options.conversation
            printed.append(pruned.to_log())
            text = json.dumps(printed[-1], indent=2 if alone else None, ensure_ascii=False, default=str)
            print(text.encode(errors="backslashreplace").decode())
    if not printed:
        raise InputError(f"{options.name} has no conversation with the id {options.conversation}")
    return printed


def _warn_of_faults(pruned: Pruned, id: str) -> None:
    if pruned.fallback:
        say(f"warning: the pruner fell back on {id}: {pruned.fallback}")
    for faults, whose in zip(blame(pruned), ("the pruner's", "the input's"), strict=True):
        if faults:
            say(f"warning: {id} is not valid, and the fault is {whose} ({faults[0]})")
