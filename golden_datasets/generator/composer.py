"""One conversation from a domain's material: everyday scenes, with the scenes that probes ask about set among them."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

from golden_datasets.generator.script import Line, Scope
from prunebench.errors import require
from prunebench.formats import read_history
from prunebench.history.conversations import Conversation, Instruction, Probe, each_needed

Material = dict[str, Any]
THIRDS = ((0.0, 0.33), (0.33, 0.66), (0.66, 0.97))
# Where each part of a probe's material goes. A kind that is not here has its evidence in each third by turns.
PLACES = {
    "early_fact": [(0.0, 0.15)],
    "instruction": [(0.0, 0.6)],
    "old_topic": [(0.1, 0.6)],
    "two_facts": [(0.0, 0.3), (0.65, 0.97)],
    "corrected": [(0.0, 0.4), (0.45, 0.97)],
    "follow_up": [(0.75, 1.0)],
}
ATTEMPTS = 6  # at wording a scene so that it repeats no message
SCENES_A_DAY = 4


@dataclass
class Scene:
    lines: list[Line]
    place: float = 0.0
    probe: str | None = None

    @property
    def characters(self) -> int:
        return sum(len(line.text) for line in self.lines)


@cache
def material_of(domain: str) -> Material:
    text = (Path(__file__).with_name("material") / f"{domain}.yaml").read_text("utf-8")
    return dict(require("yaml", "bench").safe_load(text))


def compose(domain: str, id: str, seed: int, length: float, kinds: Sequence[str] | None = None) -> Conversation:
    """`length` runs from 0 to 1, over the domain's range of sizes. Above 1, everyday scenes come up again."""
    material, draw = material_of(domain), random.Random(f"{seed} {id}")
    scope = Scope(draw, {**material["values"], **material["cast"]}, {})
    scope.fill("".join(f"<{name}>" for name in material["cast"]))
    probes, planted = _plant(material, scope, draw, kinds)
    system = Line({"role": "system", "content": scope.fill(material["system"])}, False)
    opening = Scene([system, *scope.perform(material["opening"])], place=-1)
    shortest, longest = material["characters"]
    characters = shortest * (longest / shortest) ** length
    room = characters - sum(scene.characters for scene in (opening, *planted))
    everyday = list(_everyday(material, scope, draw, room, math.ceil(max(1, length))))
    for index, scene in enumerate(everyday):
        scene.place = (index + 0.5) / len(everyday)
    scenes = sorted([opening, *everyday, *planted], key=lambda scene: scene.place)
    if "first_day" in material:
        _spread_over_days(scenes, material["first_day"], draw)
    return _as_a_conversation(id, scenes, probes)


def _as_a_conversation(id: str, scenes: list[Scene], probes: dict[str, Probe]) -> Conversation:
    """Each probe gets its evidence, and its place: after its scene for a follow-up, and else at the end."""
    entries: list[dict[str, Any]] = []
    for scene in scenes:
        if scene.probe:
            probe = probes[scene.probe]
            cited = [len(entries) + offset for offset, line in enumerate(scene.lines) if line.evidence]
            position = len(entries) + len(scene.lines) if probe.kind == "follow_up" else 0
            probes[scene.probe] = replace(probe, facts=probe.facts + each_needed(cited), position=position)
        entries += [line.entry for line in scene.lines]
    asked = [replace(probe, position=probe.position or len(entries)) for probe in probes.values()]
    return Conversation(id, read_history(entries, "openai"), asked)


def _plant(
    material: Material, scope: Scope, draw: random.Random, kinds: Sequence[str] | None
) -> tuple[dict[str, Probe], list[Scene]]:
    probes, scenes, thirds = {}, [], cycle(draw.sample(THIRDS, 3))
    for kind in kinds or material["probes"]:
        choices = material["probes"][kind]
        for number, written in enumerate([draw.choice(choices)] if kinds else choices, 1):
            own, name = scope.scene(written.get("values", {})), f"{kind}-{number}"
            parts = written.get("parts", [])
            for part, span in zip(parts, PLACES.get(kind) or [next(thirds), (0.0, 0.97)], strict=False):
                scenes.append(Scene(own.perform(part), draw.uniform(*span), name))
            probes[name] = Probe(
                name,
                0,
                own.fill(written["question"]),
                references=(own.fill(written["reference"]),) if "reference" in written else (),
                answerable=bool(parts),
                kind=kind,
                instruction=Instruction(**written["check"]) if "check" in written else None,
                labelled_by="generator",
            )
    return probes, scenes


def _everyday(material: Material, scope: Scope, draw: random.Random, room: float, times: int) -> Iterator[Scene]:
    """Each scene is played `times` at most for each row of its table, and never twice running."""
    waiting = [(scene["script"], row) for scene in material["scenes"] for row in _rows(scene["table"])] * times
    draw.shuffle(waiting)
    said: set[str] = set()
    played: list[str] = []
    while room > 0 and waiting:
        script, row = waiting.pop(_first_not_among(waiting, played[-3:]))
        scene = _freshly_worded(script, row, scope, said)
        said.update(line.text for line in scene.lines)
        played.append(script)
        room -= scene.characters
        yield scene


def _first_not_among(waiting: list[tuple[str, dict[str, str]]], scripts: list[str]) -> int:
    return next((index for index, (script, _) in enumerate(waiting) if script not in scripts), 0)


def _freshly_worded(script: str, row: dict[str, str], scope: Scope, said: set[str]) -> Scene:
    wordings = [scope.scene(row).perform(script) for _ in range(ATTEMPTS)]
    return Scene(min(wordings, key=lambda lines: sum(line.text in said for line in lines)))


def _rows(table: str) -> list[dict[str, str]]:
    header, *rows = ([cell.strip() for cell in line.split(" ; ")] for line in table.strip().splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


def _spread_over_days(scenes: list[Scene], first_day: datetime, draw: random.Random) -> None:
    day = now = first_day
    for number, scene in enumerate(scenes, 1):
        for line in scene.lines:
            now += timedelta(seconds=draw.randint(5, 70))
            line.entry["timestamp"] = now.isoformat()
        if number % SCENES_A_DAY == 0:
            day += timedelta(days=draw.randint(1, 3))
            now = day + timedelta(minutes=draw.randint(0, 600))
