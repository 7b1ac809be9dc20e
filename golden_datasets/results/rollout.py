"""Both sides of a comparison, from the log of a hook with a holdout."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from golden_datasets.readers import records
from golden_datasets.readers.notes import Notes
from golden_datasets.readers.usage import recorded
from golden_datasets.results.logs import totals_of
from prunebench.billing.price_list import PriceList
from prunebench.billing.recorded import RecordedBill
from prunebench.deciding.sides import Side
from prunebench.errors import InputError
from prunebench.history.conversations import Step
from prunebench.rollout_log import FORMAT_VERSION, MARK, LogLine
from prunebench.validation import first_fault


@dataclass
class _Conversation:
    first: LogLine
    sums: Counter[str] = field(default_factory=Counter)
    user_turns: int = 0  # in its last request
    sides: set[str] = field(default_factory=set)


@dataclass
class RolloutLog:
    control: Side
    treated: Side
    settings: list[str]
    notes: list[str]
    shadow_share: float | None  # of the tokens that the setting would have sent, where it ran in shadow


def read_rollout(path: Path, prices: PriceList) -> RolloutLog:
    notes, conversations = Notes(), dict[str, _Conversation]()
    settings: Counter[str] = Counter()
    models: defaultdict[str, set[str]] = defaultdict(set)
    shadow: Counter[str] = Counter()
    for line in _lines(path, notes):
        settings[line.setting] += 1
        if line.side == "shadow":
            shadow.update(_sizes(line))
        elif line.holdout in (0, 1):
            notes.add("a request made with no holdout was left out, since its side was not drawn")
        else:
            models[line.side].add(line.model or "")
            _add(conversations.setdefault(line.conversation, _Conversation(line)), line, prices, notes)
    if not settings:
        raise InputError(f"{path} holds no line of a hook's log; give the file that log= names")
    control, treated = _sides(conversations, models, notes)
    if conversations and not any(each.sums["with_usage"] for each in conversations.values()):
        raise InputError(f"{path} records no usage; with the Agents SDK, also give the run hooks=pruning")
    share = shadow["pruned"] / shadow["whole"] if shadow["whole"] else None
    return RolloutLog(control, treated, list(settings), notes.lines(), share)


def _sizes(line: LogLine) -> dict[str, int]:
    whole = line.tokens or 0
    return {"whole": whole, "pruned": line.tokens_pruned or whole}


def _sides(conversations: dict[str, _Conversation], models: dict[str, set[str]], notes: Notes) -> tuple[Side, Side]:
    sides = {name: Side(name, [], models=models[name] - {""}) for name in ("control", "treated")}
    for id, each in conversations.items():
        if len(each.sides) > 1:
            notes.add("a conversation that changed sides, as when holdout= is changed, was left out")
        else:
            sides[each.first.side].totals.append(totals_of(id, each.sums)._replace(first_tokens=each.first.tokens or 0))
    return sides["control"], sides["treated"]


def _add(conversation: _Conversation, line: LogLine, prices: PriceList, notes: Notes) -> None:
    conversation.sides.add(line.side)
    conversation.first = min(conversation.first, line, key=lambda each: each.time)
    if not line.model:
        notes.add("a request names no model, so it has the default prices; set prices.model to its own")
    if line.fell_back:
        notes.add("pruning failed, and the whole history was sent")
    if not (usage := recorded(line.usage)):
        notes.add(f"a request on the {line.side} side failed or has no usage")
        return
    if line.caches_for_an_hour and not usage.written_for_an_hour:
        usage = usage._replace(written_for_an_hour=usage.written)
    notes.unknown.update(f"the usage field {name}" for name in usage.unknown_fields)
    sums: dict[str, float] = {
        "cost": RecordedBill([Step(0, 1, line.time, line.model, usage)], prices).paid.dollars,
        "steps": 1,
        "with_usage": 1,
        "rereads": line.rereads,
        "failed_calls": line.failed_calls,
        "user_turns": max(0, line.user_turns - conversation.user_turns),
    }
    conversation.sums.update(sums)
    conversation.user_turns = line.user_turns


def _lines(path: Path, notes: Notes) -> Iterator[LogLine]:
    if not path.exists():
        raise InputError(f"{path} does not exist; give the file that a hook's log= names, or a folder of them")
    for file in [path] if path.is_file() else filter(records.may_be_a_log, records.files_in(path)):
        for record in records.read_file(file, {}, has_lines=True):
            if not isinstance(record.value, dict) or MARK not in record.value:
                notes.add("lines that are no hook's, or are cut short, were skipped", record.where)
                continue
            try:
                line = LogLine.model_validate(record.value)
            except ValidationError as error:
                raise InputError(f"{record.where}: {first_fault(error)}; remove that line, or upgrade") from None
            if line.prunebench_log > FORMAT_VERSION:
                raise InputError(f"{record.where} was written by a newer prunebench; upgrade")
            yield line
