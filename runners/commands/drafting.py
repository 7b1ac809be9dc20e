"""Draft a golden set or a sheet of questions from logs, or validate one."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from golden_datasets import questions
from golden_datasets.drafting import QUESTIONS, Drafter
from golden_datasets.lookups import by_rule
from golden_datasets.masking import Masker
from golden_datasets.readers import golden
from prunebench import status
from prunebench.errors import ConfigError, InputError, writing
from prunebench.history.conversations import Conversation, Probe
from runners.engine import spending
from runners.engine.options import DataOptions
from runners.engine.progress import report_skipped, say
from runners.engine.resources import Resources
from runners.shell import Config

NEEDS_A_MODEL = (
    "Questions need a model: add answerer=endpoint. "
    "Without one, only recorded steps and lookups in tool results are kept."
)


class GoldenOptions(DataOptions):
    out: Path | None
    mask: bool
    only_validate: bool
    dry_run: bool


def run(config: Config) -> Path | None:
    settings = {"only_validate" if name == "validate" else name: value for name, value in config.items()}
    options = GoldenOptions.of(settings, "golden")
    resources, source = Resources(options), options.model_copy(update={"probes": None})
    if not options.only_validate and not resources.writer:
        say(NEEDS_A_MODEL)
    survey = source.survey()
    report_skipped(survey.skipped)
    if options.only_validate:
        status.show(f"{options.name} is valid: {survey.conversations:,} conversations, {survey.probes:,} probes.")
        return None
    out, masker = _out_of(options), Masker()
    spending.require_prices(resources)
    conversations = map(masker.conversation, source.conversations()) if options.mask else source.conversations()
    if options.dry_run:
        planned = spending.PlannedResources(options)
        list(_drafted(conversations, options, planned))
        status.show(spending.plan_text(planned.ledger, planned))
        return None
    drafted = _drafted(conversations, options, resources)
    kinds = _write(tqdm(drafted, "Drafting", survey.stretches, unit=" conversations", disable=None), out)
    if not kinds:
        raise InputError(f"nothing could be drafted from {options.name}. {'' if resources.writer else NEEDS_A_MODEL}")
    status.show(f"Drafted {kinds.total():,} probes: {', '.join(f'{count} {kind}' for kind, count in kinds.items())}.")
    for kind, values in masker.seen.items():
        status.show(f"Masked {len(values):,} distinct {kind} values.")
    if resources.ledger.by_role:
        status.show(f"Spent {resources.ledger.total}.")
    status.show(f"The probes are model-labelled, so read them before you rely on them: {out}")
    return out


def _out_of(options: GoldenOptions) -> Path:
    out = options.out
    if out is None or out.suffix.lower() not in (".jsonl", ".csv"):
        raise ConfigError(
            "out must name the file to write; give out=questions.csv, or out=golden.jsonl for a whole set"
        )
    if out.exists():
        raise ConfigError(f"{out} exists and may hold your edits; choose another out=FILE, or delete it")
    if options.mask and out.suffix.lower() == ".csv":
        raise ConfigError("a masked sheet would not match your logs; with mask=true, give out=golden.jsonl")
    return out


def _drafted(
    conversations: Iterable[Conversation], options: GoldenOptions, resources: Resources
) -> Iterator[Conversation]:
    count = options.probes or QUESTIONS
    if not resources.writer:
        for conversation in conversations:
            yield _with_new_probes(conversation, by_rule(conversation, count, options.seed, with_lookups=True))
        return
    drafter = Drafter(resources.writer, count)
    for conversation, written in drafter.draft_each(conversations):
        steps = by_rule(conversation, count, options.seed, with_lookups=False)
        yield _with_new_probes(conversation, written + steps)
    if not options.dry_run:
        for note in drafter.notes:
            say(note)


def _with_new_probes(conversation: Conversation, new: list[Probe]) -> Conversation:
    """It keeps the questions that it already had."""
    given = [probe for probe in conversation.probes if probe.question]
    taken = {probe.id for probe in given}
    renamed = [replace(probe, id=f"{probe.id}-drafted") if probe.id in taken else probe for probe in new]
    return replace(conversation, probes=given + renamed)


def _write(conversations: Iterable[Conversation], out: Path) -> Counter[str]:
    """Returns how many probes of each kind it wrote. The file appears only when it is whole, and has a probe."""
    out.parent.mkdir(parents=True, exist_ok=True)
    if out.suffix.lower() == ".csv":
        rows = [row for each in conversations for row in questions.rows_of(each, each.probes)]
        if rows:
            questions.write_sheet(rows, out)
        return Counter(row.kind for row in rows)
    kinds, partial = Counter[str](), out.with_suffix(".partial")
    try:
        with writing(partial), partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
            for conversation in (each for each in conversations if each.probes):
                kinds.update(probe.kind for probe in conversation.probes)
                file.writelines(golden.write(conversation))
        if kinds:
            partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)
    return kinds
