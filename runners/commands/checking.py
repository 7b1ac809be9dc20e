"""Look for histories on which a pruner's output is invalid, and shrink them."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field
from tqdm import tqdm

from golden_datasets import Source
from golden_datasets.random_histories import PROVIDERS, random_history
from prunebench import status
from prunebench.errors import BudgetError, ConfigError, Unscored
from prunebench.formats import read_history
from prunebench.formats.validity import RULES, blame, input_faults
from prunebench.history import History
from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned
from runners.engine.cells import chosen
from runners.engine.options import Group, ModelOptions
from runners.engine.progress import report_skipped
from runners.engine.resources import Resources
from runners.shell import Config
from strategies import Models, Request, Strategy
from strategies.serving.rules import serve

CRASH = "raised"
EXAMPLES_SHRUNK = 8  # for each rule


class CheckOptions(ModelOptions, Source):
    strategy: Group
    data: Any
    histories: int = Field(ge=0)


class Checked(NamedTuple):
    tried: int
    failures: dict[str, int]  # how many histories broke each rule

    @property
    def exit_code(self) -> int:
        return 3 if self.failures else 0


def run(config: Config) -> Checked:
    options = CheckOptions.of(config, "check")
    (cell, strategy), models = chosen(options.strategy), Resources(options).models
    strategy.uses(models)

    def prune(history: History) -> Pruned:
        return serve(strategy, Request(history, history.query, models, frozenset(options.rules), options.clip))

    counts, examples = Counter[str](), dict[str, list[History]]()
    for history in tqdm(_histories(options, strategy), desc="Checking", unit=" histories", disable=None):
        rules = _broken(prune, history)
        if rules is None:
            counts["over budget"] += 1
            continue
        counts.update(["tried", *rules])
        for rule in rules:
            examples[rule] = sorted([*examples.get(rule, []), history], key=len)[:EXAMPLES_SHRUNK]
    if not counts["tried"]:
        raise ConfigError("no history could be pruned within the budget, so nothing was checked; raise max_tokens")
    for rule in sorted(examples, key=lambda rule: (rule != "orphaned_tool_result", -counts[rule])):
        status.show(f"\nFAIL on {counts[rule]} of {counts['tried']} histories. {_title(rule)}.")
        _show(prune, models, _smallest(prune, rule, examples[rule]))
    if not examples:
        skipped = f" On {counts['over budget']} more, it raised BudgetError." if counts["over budget"] else ""
        status.show(f"PASS: {cell.label} gave a valid history on all {counts['tried']}.{skipped}")
    return Checked(counts["tried"], {rule: counts[rule] for rule in examples})


def _title(rule: str) -> str:
    if rule == CRASH:
        return "The pruner raises, or returns no history"
    return f"{rule.replace('_', ' ').capitalize()}: {RULES[rule]}"


def _histories(options: CheckOptions, strategy: Strategy) -> Iterator[History]:
    formats = {options.format}
    if options.data is not None:
        report_skipped(options.survey().skipped)
        for conversation in options.conversations():
            formats.add(conversation.history.format.name)
            positions = [step.position for step in conversation.steps] or [len(conversation.history)]
            yield from map(conversation.history.at, positions[:: 1 + len(positions) // 50])
    if providers := _providers(options, strategy, formats):
        yield from _random_histories(options, providers, budget=getattr(strategy, "max_tokens", None))


def _providers(options: CheckOptions, strategy: Strategy, formats: set[str | None]) -> list[str]:
    """A user's function knows one format: the one given, else that of their logs, else OpenAI's."""
    if strategy.name != "custom" and not options.format:
        return list(PROVIDERS)
    known = [name for name in PROVIDERS if name in formats]
    return ["openai"] if not known and options.data is None else known


def _random_histories(options: CheckOptions, providers: list[str], budget: int | None) -> Iterator[History]:
    scales = [budget // 8 + 1, budget // 2 + 1, budget] if budget else [30, 300, 3000]
    for number in range(options.histories):
        provider = providers[number % len(providers)]
        scale = min(scales[number // len(providers) % len(scales)], 50_000)
        yield read_history(random_history(f"{options.seed} {number}", provider, scale), provider)


def _broken(prune: Callable[[History], Pruned], history: History) -> list[str] | None:
    """The rules that the pruner's output breaks, or None where it rightly refuses the budget."""
    try:
        pruned = prune(history)
    except BudgetError:
        return None
    except Unscored:
        return [CRASH]
    return list(dict.fromkeys(fault.rule for fault in blame(pruned)[0]))


def _smallest(prune: Callable[[History], Pruned], rule: str, examples: list[History]) -> History:
    def fails(history: History) -> bool:
        return rule in (_broken(prune, history) or [])

    return min((_shrink(history, fails) for history in examples), key=len)


def _shrink(history: History, fails: Callable[[History], bool]) -> History:
    """Remove runs of units, the longest first, for as long as the input stays a valid request and still fails."""
    faults_before = len(input_faults(history))
    while True:
        for smaller in _shorter_requests(history):
            if len(input_faults(smaller)) <= faults_before and fails(smaller):
                history = smaller
                break
        else:
            return history


def _shorter_requests(history: History) -> Iterator[History]:
    bounds = np.append(history.unit_starts, len(history)).tolist()
    points = bounds[:: 1 + len(bounds) // 30]
    spans = {*combinations([*points, len(history)], 2), *pairwise(bounds)}
    for start, end in sorted(spans, key=lambda span: (span[0] - span[1], span)):
        rest = history.messages[:start] + history.messages[end:]
        if 0 < len(rest) < len(history) and _is_a_request(rest, history):
            yield History(rest, history.format, history.envelope)


def _is_a_request(messages: list[Message], whole: History) -> bool:
    speakers = [message.role for message in messages if message.role != "system"]
    opens_well = speakers[:1] == ["user"] or messages[0] == whole.messages[0]
    return opens_well and messages[-1].role in ("user", "tool")


def _line(message: Message, models: Models) -> str:
    ids = [f"[calls {call.id}] " for call in message.calls]
    ids += [f"[result of {result.id}] " for result in message.results]
    text = " ".join(message.content.split())
    if not text and message.binds_next:
        text = "(reasoning)"
    if len(text) > 50:
        text = f"{text[:50]}…"
    return f"{message.role:9} {models.tokenizer.of_message(message):5} tokens  {''.join(ids)}{text}"


def _show(prune: Callable[[History], Pruned], models: Models, history: History) -> None:
    line = partial(_line, models=models)
    status.show(f"The smallest such history has {len(history)} messages ({history.format.name} format):")
    try:
        pruned = prune(history)
    except Unscored as error:
        status.show("\n".join([*(f"  {line(message)}" for message in history.messages), f"  {error}"]))
        return
    culprits = {fault.source for fault in blame(pruned)[0]}
    for index, (message, decision) in enumerate(zip(history.messages, pruned.decisions, strict=True)):
        state = "kept" if decision.action == "kept" else "dropped"
        if index in pruned.origins:
            state = "edited"
        pointer = "   <- here" if index in culprits else ""
        status.show(f"  {state:8} {line(message)}{pointer}")
    for message in pruned.new_messages:
        status.show(f"  {'added':8} {line(message)}")
