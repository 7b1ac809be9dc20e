"""Print logs pruned."""

import json

from golden_datasets import Source
from prunebench.errors import BudgetError, ConfigError, InputError, Unscored
from prunebench.formats.validity import blame
from runners.engine.bench import Bench
from runners.engine.cells import chosen_cell, strategy_of
from runners.engine.options import Group, ModelOptions
from runners.engine.running import report_skipped, say
from runners.shell import Config
from strategies import Request


class PruneOptions(ModelOptions, Source):
    strategy: Group
    conversation: str | None
    query: str | None


def run(config: Config) -> int:
    options = PruneOptions.of(config, "prune")
    strategy, models = strategy_of(chosen_cell(options.strategy)), Bench(options).models
    if strategy.name == "oracle":
        raise ConfigError("oracle needs a probe's evidence, so it runs in a sweep alone")
    strategy.uses(models)
    survey, printed = options.survey(), False
    report_skipped(survey.skipped)
    for conversation in options.conversations():
        if options.conversation in (None, conversation.id):
            history, printed = conversation.history, True
            try:
                pruned = strategy.prune(Request(history, options.query or history.query, models))
            except (BudgetError, Unscored) as error:
                raise InputError(f"{options.data}, conversation {conversation.id}: {error}") from None
            for faults, whose in zip(blame(pruned.messages, history), ("the pruner's", "the input's"), strict=True):
                if faults:
                    say(f"warning: {conversation.id} is not valid, and the fault is {whose} ({faults[0]})")
            alone = survey.conversations == 1 or options.conversation
            text = json.dumps(pruned.to_log(), indent=2 if alone else None, ensure_ascii=False, default=str)
            print(text.encode(errors="backslashreplace").decode())
    if not printed:
        raise InputError(f"{options.data} has no conversation with the id {options.conversation}")
    return 0
