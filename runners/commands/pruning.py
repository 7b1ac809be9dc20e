"""Print logs pruned."""

import json
from typing import Any

from golden_datasets import Source
from prunebench.errors import BudgetError, ConfigError, InputError, Unscored
from prunebench.formats.validity import blame
from runners.engine.bench import Bench
from runners.engine.cells import chosen
from runners.engine.options import Group, ModelOptions
from runners.engine.progress import report_skipped, say
from runners.shell import Config
from strategies import Request
from strategies.parts.serving import serve


class PruneOptions(ModelOptions, Source):
    strategy: Group
    conversation: str | None
    query: str | None


def run(config: Config) -> list[Any]:
    options = PruneOptions.of(config, "prune")
    strategy, models = chosen(options.strategy).strategy, Bench(options).models
    if strategy.name == "oracle":
        raise ConfigError("oracle needs a probe's evidence, so it runs in a sweep alone")
    strategy.uses(models)
    survey, printed = options.survey(), []
    report_skipped(survey.skipped)
    for conversation in options.conversations():
        if options.conversation in (None, conversation.id):
            history = conversation.history
            try:
                pruned = serve(
                    strategy,
                    Request(history, options.query or history.query, models, frozenset(options.rules), options.clip),
                )
            except (BudgetError, Unscored) as error:
                raise InputError(f"{options.name}, conversation {conversation.id}: {error}") from None
            for faults, whose in zip(blame(pruned), ("the pruner's", "the input's"), strict=True):
                if faults:
                    say(f"warning: {conversation.id} is not valid, and the fault is {whose} ({faults[0]})")
            alone = survey.stretches == 1 or options.conversation
            printed.append(pruned.to_log())
            text = json.dumps(printed[-1], indent=2 if alone else None, ensure_ascii=False, default=str)
            print(text.encode(errors="backslashreplace").decode())
    if not printed:
        raise InputError(f"{options.name} has no conversation with the id {options.conversation}")
    return printed
