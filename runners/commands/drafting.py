"""Draft a golden set from logs, or validate one."""

from collections import Counter
from pathlib import Path

from tqdm import tqdm

from golden_datasets import Source
from golden_datasets.drafting import Drafter
from golden_datasets.masking import Masker
from golden_datasets.readers import golden
from prunebench.errors import ConfigError, InputError, writing
from runners.engine import spending
from runners.engine.options import ModelOptions
from runners.engine.progress import report_skipped
from runners.engine.resources import Resources
from runners.shell import Config


class GoldenOptions(ModelOptions, Source):
    out: Path | None
    mask: bool
    only_validate: bool


def run(config: Config) -> Path | None:
    settings = {"only_validate" if name == "validate" else name: value for name, value in config.items()}
    options = GoldenOptions.of(settings, "golden")
    source = options.model_copy(update={"probes": None})
    survey = source.survey()
    report_skipped(survey.skipped)
    if options.only_validate:
        print(f"{options.name} is valid: {survey.conversations:,} conversations, {survey.probes:,} probes.")
        return None
    out = options.out
    if out is None or out.suffix != ".jsonl":
        raise ConfigError("out must name the file to write, ending in .jsonl; give it as out=golden.jsonl")
    if out.exists():
        raise ConfigError(f"{out} exists and may hold your edits; choose another out=FILE, or delete it")
    resources = Resources(options)
    drafter, masker = (
        Drafter(options.probes or 4, options.seed, resources.writer if resources.answerer else None),
        Masker(),
    )
    spending.require_prices(resources)
    kinds, without = Counter[str](), 0
    out.parent.mkdir(parents=True, exist_ok=True)
    partial = out.with_suffix(".partial")
    try:
        with writing(partial), partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
            for conversation in tqdm(
                source.conversations(), "Drafting", survey.stretches, unit=" conversations", disable=None
            ):
                conversation = masker.conversation(conversation) if options.mask else conversation
                conversation.probes = drafter.draft(conversation)
                kinds.update(probe.kind for probe in conversation.probes)
                without += not conversation.probes
                file.writelines(golden.write(conversation) if conversation.probes else [])
        if not kinds:
            raise InputError(
                f"no probe could be drafted from {options.name}; let a model write them: answerer=local or endpoint"
            )
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)
    print(f"Drafted {kinds.total():,} probes: {', '.join(f'{count} {kind}' for kind, count in kinds.items())}.")
    notes = [f"Dropped {count:,} drafts: {reason}." for reason, count in drafter.dropped.items()]
    notes += [f"Left out {without:,} conversations that gave no probe."] * bool(without)
    notes += [f"Masked {len(values):,} distinct {kind} values." for kind, values in masker.seen.items()]
    notes += [f"Spent {resources.ledger.total}."] * bool(resources.ledger.by_role)
    print("\n".join([*notes, f"The probes are model-labelled, so read them before you rely on them: {out}"]))
    return out
