"""The golden format: JSON Lines, with a line for each conversation's header, each message and each probe."""

import json
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import Field

from golden_datasets.readers.records import Record
from prunebench.errors import ConfigError, InputError
from prunebench.formats import EntryError, read_history
from prunebench.history import History
from prunebench.history.conversations import Conversation, Fact, Instruction, Probe, each_needed
from prunebench.history.messages import Message
from prunebench.validation import Validated

MARK = "prunebench_golden"
VERSION = 2  # it lets several messages state one fact; a conversation with no such fact is written as version 1
MessageId = str | int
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
    evidence: list[MessageId | Annotated[list[MessageId], Field(min_length=1)]] = []  # noqa: RUF012
    answerable: bool = True
    state: list[Text | list[Text]] = []  # noqa: RUF012
    instruction: Instruction | None = None
    labelled_by: str | None = None

    @property
    def facts(self) -> list[list[MessageId]]:
        return [fact if isinstance(fact, list) else [fact] for fact in self.evidence]


def is_header(value: Any) -> bool:
    return isinstance(value, dict) and MARK in value


def read(lines: Sequence[Record]) -> Conversation:
    """`lines` is a header and all up to the next. A probe is asked at the place where its line stands."""
    first = lines[0]
    if isinstance(first.value[MARK], int) and first.value[MARK] > VERSION:
        raise InputError(f"{first.where}: golden format {first.value[MARK]} needs a newer prunebench; upgrade")
    header = _parse(Header, first)
    body = _Body()
    for line in lines[1:]:
        body.add(line)
    history = body.history(header, first.where)
    return Conversation(str(header.conversation), history, body.probes(history))


class _Body:
    """The lines below a header."""

    def __init__(self) -> None:
        self._messages: list[MessageLine] = []
        self._places: list[str] = []  # of the messages, in the file
        self._probes: dict[str, tuple[ProbeLine, int]] = {}  # each with the number of messages above it
        self._entry_of: dict[str, int] = {}  # by a message's id

    def add(self, line: Record) -> None:
        above = len(self._messages)
        if isinstance(line.value, dict) and "probe" in line.value:
            probe = _parse(ProbeLine, line)
            if problem := _probe_problem(probe, self._entry_of, above, str(probe.probe) in self._probes):
                raise InputError(f"{line.where}: {problem}")
            self._probes[str(probe.probe)] = (probe, above)
            return
        message = _parse(MessageLine, line)
        if message.id is not None:
            if str(message.id) in self._entry_of:
                raise InputError(f"{line.where}: field 'id' repeats {message.id}; give each message its own")
            self._entry_of[str(message.id)] = above
        self._messages.append(message)
        self._places.append(line.where)

    def history(self, header: Header, where: str) -> History:
        entries = [line.message for line in self._messages]
        around = {key: getattr(header, key) for key in ("system", "tools") if getattr(header, key)}
        try:
            history = read_history({**around, "messages": entries} if around else entries, header.format)
        except EntryError as error:
            raise InputError(f"{self._places[error.index]}: {error.problem}") from None
        except (InputError, ConfigError) as error:
            raise InputError(f"{where}: {error}") from None
        for message, entry in zip(history.messages, history.entry_of, strict=True):
            message.protected |= self._messages[entry].protected
        return history

    def probes(self, history: History) -> list[Probe]:
        # An entry may hold two messages. This has the first message of each.
        starts = history.entry_of.searchsorted(range(len(self._messages) + 1)).tolist()
        found = []
        for id, (line, above) in self._probes.items():
            facts: set[Fact] = set()
            for names in line.facts:
                entries = sorted({self._entry_of[str(name)] for name in names})
                messages = tuple(index for entry in entries for index in range(starts[entry], starts[entry + 1]))
                facts.update(each_needed(messages) if len(entries) == 1 else [messages])
            probe = Probe(
                id,
                starts[above],
                line.question,
                references=_texts(line.reference),
                facts=tuple(sorted(facts)),
                answerable=line.answerable,
                kind=line.kind,
                state=tuple(filter(None, map(_texts, line.state))),
                instruction=line.instruction,
                labelled_by=line.labelled_by,
            )
            found.append(probe)
        return found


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
    if missing := [name for fact in probe.facts for name in fact if str(name) not in earlier]:
        return f"field 'evidence' names {missing[0]}, which is the id of no message above this line"
    if not probe.answerable and (probe.evidence or probe.reference is not None):
        return "field 'answerable' is false, so the probe can have no reference and no evidence"
    return None


def _texts(value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    values = value if isinstance(value, list) else [value]
    return tuple(text for text in map(str, values) if text.strip())


def write(conversation: Conversation) -> Iterator[str]:
    history = conversation.history
    paired = history.format.name == "pairs"  # written as two messages, since a probe may stand between them

    def entry(message: Message) -> Any:
        return {"role": message.role, "content": message.text} if paired else message.raw

    yield _line(_header_fields(conversation, "openai" if paired else history.format.name))
    waiting = sorted(conversation.probes, key=lambda probe: probe.position)[::-1]
    for number, message in enumerate(history.messages, 1):
        yield _line({"id": f"m{number}", "message": entry(message), "protected": message.protected or None})
        while waiting and waiting[-1].position == number:
            yield _line(_probe_fields(waiting.pop()))


def _header_fields(conversation: Conversation, format: str) -> dict[str, Any]:
    envelope = conversation.history.envelope
    has_alternatives = any(len(fact) > 1 for probe in conversation.probes for fact in probe.certain_facts)
    return {
        MARK: VERSION if has_alternatives else 1,
        "conversation": conversation.id,
        "format": format,
        "system": envelope.system or None,
        "tools": envelope.tools or None,
    }


def _probe_fields(probe: Probe) -> dict[str, Any]:
    def plain(values: Sequence[str]) -> Any:
        return values[0] if len(values) == 1 else list(values) or None

    return {
        "probe": probe.id,
        "kind": probe.kind,
        "question": probe.question,
        "reference": plain(probe.references),
        "evidence": [plain([f"m{index + 1}" for index in fact]) for fact in probe.certain_facts] or None,
        "answerable": None if probe.answerable else False,
        "state": [plain(spellings) for spellings in probe.state] or None,
        "instruction": probe.instruction.model_dump(exclude_defaults=True) if probe.instruction else None,
        "labelled_by": probe.labelled_by,
    }


def _line(fields: dict[str, Any]) -> str:
    return json.dumps({k: v for k, v in fields.items() if v is not None}, ensure_ascii=False, default=str) + "\n"
