"""Draft a golden set from logs, or validate one."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from golden_datasets import Source
from golden_datasets.drafting import Drafter
from golden_datasets.masking import Masker
from golden_datasets.readers import golden
from prunebench import status
from prunebench.errors import ConfigError, InputError, writing
from prunebench.history.conversations import Conversation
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
        status.show(f"{options.name} is valid: {survey.conversations:,} conversations, {survey.probes:,} probes.")
        return None
    out = options.out
    if out is None or out.suffix != ".jsonl":
        raise ConfigError("out must name the file to write, ending in .jsonl; give it as out=golden.jsonl")
    if out.exists():
        raise ConfigError(f"{out} exists and may hold your edits; choose another out=FILE, or delete it")
    resources = Resources(options)
    drafter = Drafter(options.probes or 4, options.seed, resources.writer if resources.answerer else None)
    masker = Masker()
    spending.require_prices(resources)
    conversations = tqdm(source.conversations(), "Drafting", survey.stretches, unit=" conversations", disable=None)
    written = _write(map(masker.conversation, conversations) if options.mask else conversations, drafter, out)
    if not written.kinds:
        raise InputError(
            f"no probe could be drafted from {options.name}; let a model write them: answerer=local or endpoint"
        )
    status.show("\n".join(_notes(written, drafter, masker, resources)))
    status.show(f"The probes are model-labelled, so read them before you rely on them: {out}")
    return out


@dataclass
class _Written:
    kinds: Counter[str] = field(default_factory=Counter)  # of probe
    left_out: int = 0  # conversations


def _write(conversations: Iterable[Conversation], drafter: Drafter, out: Path) -> _Written:
    """The file appears only when it is whole, and has a probe."""
    written, partial = _Written(), out.with_suffix(".partial")
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        with writing(partial), partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
            for conversation in conversations:
                conversation.probes = drafter.draft(conversation)
                written.kinds.update(probe.kind for probe in conversation.probes)
                if conversation.probes:
                    file.writelines(golden.write(conversation))
                else:
                    written.left_out += 1
        if written.kinds:
            partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)
    return written


def _notes(written: _Written, drafter: Drafter, masker: Masker, resources: Resources) -> Iterator[str]:
    kinds = ", ".join(f"{count} {kind}" for kind, count in written.kinds.items())
    yield f"Drafted {written.kinds.total():,} probes: {kinds}."
    for reason, count in drafter.dropped.items():
        yield f"Dropped {count:,} drafts: {reason}."
    if written.left_out:
        yield f"Left out {written.left_out:,} conversations that gave no probe."
    for kind, values in masker.seen.items():
        yield f"Masked {len(values):,} distinct {kind} values."
    if resources.ledger.by_role:
        yield f"Spent {resources.ledger.total}."
