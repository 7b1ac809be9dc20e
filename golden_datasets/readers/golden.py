"""The golden format: JSON Lines, with a line for each conversation's header, each message and each probe."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import Field

from golden_datasets.readers.records import Record
from prunebench.errors import ConfigError, InputError
from prunebench.formats import EntryError, read_history
from prunebench.history.conversations import Conversation, Instruction, Probe
from prunebench.history.messages import Message
from prunebench.validation import Validated

MARK = "prunebench_golden"
VERSION = 1
Text = str | int | float


class Header(Validated):
    prunebench_golden: int
    conversation: str | int
    format: str | None = None
    system: str | None = None
    tools: list[Any] | None = None


class MessageLine(Validated):
    id: str | int | None = None
    message: dict[str, Any]
    protected: bool = False


class ProbeLine(Validated):
    probe: str | int
    kind: str = "question"
    question: str | None = Field(None, min_length=1)
    reference: Text | list[Text] | None = None
    evidence: list[str | int] = []  # noqa: RUF012
    answerable: bool = True
    state: list[Text | list[Text]] = []  # noqa: RUF012
    instruction: Instruction | None = None
    labelled_by: str | None = None


def is_header(value: Any) -> bool:
    return isinstance(value, dict) and MARK in value


def read(lines: Sequence[Record]) -> Conversation:
    """`lines` is a header and all up to the next. A probe is asked at the place where its line stands."""
    first = lines[0]
    if isinstance(first.value[MARK], int) and first.value[MARK] > VERSION:
        raise InputError(f"{first.where}: golden format {first.value[MARK]} needs a newer prunebench; upgrade")
    header = _parse(Header, first)
    messages: list[tuple[MessageLine, Record]] = []
    probes: dict[str, tuple[ProbeLine, Record, int]] = {}
    entry_of: dict[str, int] = {}
    for line in lines[1:]:
        if isinstance(line.value, dict) and "probe" in line.value:
            probe = _parse(ProbeLine, line)
            if problem := _probe_problem(probe, entry_of, len(messages), str(probe.probe) in probes):
                raise InputError(f"{line.where}: {problem}")
            probes[str(probe.probe)] = (probe, line, len(messages))
        else:
            message = _parse(MessageLine, line)
            if message.id is not None and entry_of.setdefault(str(message.id), len(messages)) != len(messages):
                raise InputError(f"{line.where}: field 'id' repeats {message.id}; give each message its own")
            messages.append((message, line))
    entries = [message.message for message, _ in messages]
    around = {key: value for key in ("system", "tools") if (value := getattr(header, key))}
    try:
        history = read_history({**around, "messages": entries} if around else entries, header.format)
    except EntryError as error:
        raise InputError(f"{messages[error.index][1].where}: {error.problem}") from None
    except (InputError, ConfigError) as error:
        raise InputError(f"{first.where}: {error}") from None
    for parsed, entry in zip(history.messages, history.entry_of, strict=True):
        parsed.protected |= messages[entry][0].protected
    starts = history.entry_of.searchsorted(range(len(entries) + 1)).tolist()
    conversation = Conversation(str(header.conversation), history)
    for id, (probe, _, position) in probes.items():
        cited = {entry_of[str(name)] for name in probe.evidence}
        conversation.probes.append(
            Probe(
                id,
                starts[position],
                probe.question,
                references=_texts(probe.reference),
                evidence=tuple(sorted(index for entry in cited for index in range(starts[entry], starts[entry + 1]))),
                answerable=probe.answerable,
                kind=probe.kind,
                state=tuple(filter(None, map(_texts, probe.state))),
                instruction=probe.instruction,
                labelled_by=probe.labelled_by,
            )
        )
    return conversation


def _parse(kind: type[Validated], line: Record) -> Any:
    try:
        if line.problem or not isinstance(line.value, dict):
            raise ConfigError(line.problem or "expected an object: a header, a message or a probe")
        return kind.of(line.value, "line")
    except ConfigError as error:
        problem = str(error).removeprefix("line: ").replace("line parameter", "field")
        raise InputError(f"{line.where}: {problem}") from None


def _probe_problem(probe: ProbeLine, earlier: dict[str, int], position: int, repeated: bool) -> str | None:
    if repeated:
        return f"field 'probe' repeats {probe.probe}; give each probe its own id"
    if not position:
        return "a probe is asked where its line stands, so put it below the messages that it asks about"
    if missing := [name for name in probe.evidence if str(name) not in earlier]:
        return f"field 'evidence' names {missing[0]}, which is the id of no message above this line"
    if not probe.answerable and (probe.evidence or probe.reference is not None):
        return "field 'answerable' is false, so the probe can have no reference and no evidence"
    return None


def _texts(value: Any) -> tuple[str, ...]:
    values = value if isinstance(value, list) else [] if value is None else [value]
    return tuple(text for text in map(str, values) if text.strip())


def write(conversation: Conversation) -> Iterator[str]:
    history = conversation.history
    paired = history.format.name == "pairs"  # written as two messages, since a probe may stand between them

    def entry(message: Message) -> Any:
        return {"role": message.role, "content": message.text} if paired else message.raw

    header = {MARK: VERSION, "conversation": conversation.id, "format": "openai" if paired else history.format.name}
    yield _line({**header, "system": history.envelope.system or None, "tools": history.envelope.tools or None})
    waiting = sorted(conversation.probes, key=lambda probe: probe.position)[::-1]
    for number, message in enumerate(history.messages, 1):
        yield _line({"id": f"m{number}", "message": entry(message), "protected": message.protected or None})
        while waiting and waiting[-1].position == number:
            yield _line(_probe_fields(waiting.pop()))


def _probe_fields(probe: Probe) -> dict[str, Any]:
    def plain(values: Sequence[str]) -> Any:
        return values[0] if len(values) == 1 else list(values) or None

    return {
        "probe": probe.id,
        "kind": probe.kind,
        "question": probe.question,
        "reference": plain(probe.references),
        "evidence": [f"m{index + 1}" for index in probe.evidence] or None,
        "answerable": None if probe.answerable else False,
        "state": [plain(spellings) for spellings in probe.state] or None,
        "instruction": probe.instruction.model_dump(exclude_defaults=True) if probe.instruction else None,
        "labelled_by": probe.labelled_by,
    }


def _line(fields: dict[str, Any]) -> str:
    return json.dumps({k: v for k, v in fields.items() if v is not None}, ensure_ascii=False, default=str) + "\n"
