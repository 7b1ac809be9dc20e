"""A cheap language model decides which turns stay, and three guards check it."""

import json
import threading
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from prunebench.errors import BudgetError, ConfigError, SpendCapReached, Unscored
from prunebench.history.pruned import Pruned
from prunebench.history.text import mentions, passages, terms
from prunebench.models.endpoint import BadReply, Endpoint
from prunebench.models.toolkit import Model, Models
from strategies.llm_prompt import plan
from strategies.llm_prompt.critical_fields import FieldValue, carriers
from strategies.parts.base import Request, Strategy
from strategies.parts.selection import Ranking, best_first, newest_first, recent_turns, select
from strategies.parts.traffic import Axes, Traffic
from strategies.parts.turn_texts import droppable_turns, prefetch_turns, turn_cosines, turn_text

TURN_QUESTION = "Context: {turn}\n\nQuestion: {goal}\n\nDoes the context answer the question? yes or no"
GOAL_CHARACTERS = 400  # so that the question fits a small model's window
MARKER_TOKENS = 24  # for the line that says that turns were removed
_log_lock = threading.Lock()


@dataclass
class Choice:
    turns: list[int]
    scores: dict[int, float]
    rationales: dict[int, str] = field(default_factory=dict)
    summary: str = ""


class GuardFailed(Exception):
    pass


class LlmPrompt(Strategy):
    name = "llm_prompt"
    does = "asks a small model which turns to keep"
    asks_model_every_request = True

    max_turns: int = Field(6, ge=1)  # finished turns
    max_tokens: int = Field(4000, ge=1)
    critical_fields: tuple[str, ...] = ()
    activate_above: float = Field(0.7, ge=0, le=1)
    style: Literal["plan", "per_turn"] = "per_turn"
    prompt: str | None = None
    on_state_loss: Literal["fallback", "inject"] = "fallback"
    review_rate: float = Field(0, ge=0, le=1)
    shortlist: int = Field(10, ge=1)  # per_turn asks about this many turns, or max_turns if that is more
    excerpt: int = Field(1000, ge=100)  # the characters of a turn that per_turn shows the model
    audit_log: str | None = None  # for production; a sweep writes its own to the run folder

    @classmethod
    def default_grid(cls, traffic: Traffic) -> list[Axes]:
        return [{"max_turns": [1, 2, 3], "shortlist": 3, "excerpt": 120, "max_tokens": traffic.budgets(0.5)[-1]}]

    @classmethod
    def misfit(cls, traffic: Traffic) -> str | None:
        if not traffic.runs_a_language_model:
            return "answerer=none runs no language model"
        return traffic.against_choosing_turns or traffic.against_retrieval

    def why_dropped(self, score: float | None) -> str:
        return f"its turn was not among the {self.max_turns} that the pruning model rated highest"

    def uses(self, models: Models) -> list[Model]:
        if self.style == "per_turn":
            if self.prompt:
                raise ConfigError("llm_prompt: prompt= is the template of style=plan; set style=plan")
            return [models.pruner, models.embedder]
        if not isinstance(models.pruner, Endpoint):
            raise ConfigError("llm_prompt: style=plan needs a model that can write JSON; set pruner=endpoint")
        plan.template(self.prompt)
        return [models.pruner]

    def prefetch(self, requests: Sequence[Request]) -> None:
        if self.style != "per_turn" or not requests:
            return
        active, prompts = list(filter(self._activates, requests)), list[str]()
        prefetch_turns(active)
        for request in active:
            with suppress(BudgetError):
                self._require_room(request)
                prompts += self._questions(request).values()
        requests[0].models.pruner.yes_probabilities(prompts)

    def _activates(self, request: Request) -> bool:
        return bool(
            request.tokens > self.activate_above * self.max_tokens
            or droppable_turns(request.history).sum() > self.activate_above * self.max_turns
        )

    def _require_room(self, request: Request) -> None:
        """A BudgetError should cost no model call."""
        select(request.history, Ranking(max_tokens=self.max_tokens), request.models.tokenizer)

    def _questions(self, request: Request) -> dict[int, str]:
        """What per_turn asks about each turn of the shortlist."""
        history, goal = request.history, request.query[:GOAL_CHARACTERS]
        shortlist = best_first(turn_cosines(request), droppable_turns(history))[: max(self.shortlist, self.max_turns)]
        return {
            turn: TURN_QUESTION.format(turn=_excerpt(turn_text(history, turn), goal, self.excerpt), goal=goal)
            for turn in shortlist.tolist()
        }

    def prune(self, request: Request) -> Pruned:
        history, tokenizer = request.history, request.models.tokenizer
        if not self._activates(request):
            return select(history, Ranking(np.arange(len(history))), tokenizer)
        self._require_room(request)
        turns = np.flatnonzero(droppable_turns(history)).tolist()
        values = {name: found for name in self.critical_fields if (found := carriers(history, name))}
        latest = {name: found[-1] for name, found in values.items()}
        audit: dict[str, Any] = {"goal": request.query, "critical_values": self._spelled(latest), "guards": []}
        try:
            choice = self._choose(request, turns, values, audit["guards"])
            audit |= {"scores": choice.scores, "rationales": choice.rationales}
            pruned = self._guarded(request, choice, latest, audit["guards"])
        except SpendCapReached:
            raise
        except (GuardFailed, Unscored) as failure:
            pruned = replace(self._fall_back(request, latest), fallback=str(failure))
        survives = np.logical_or.reduceat(pruned.kept & ~history.has("protected"), history.turn_starts)
        audit |= {"dropped_turns": [turn for turn in turns if not survives[turn]], "fallback": pruned.fallback}
        draw = zlib.crc32(f"{len(history)} {request.query}".encode(errors="replace")) / 2**32
        pruned.audit = audit | {"review": draw < self.review_rate}
        self._log(pruned.audit)
        return pruned

    def _spelled(self, latest: dict[str, FieldValue]) -> dict[str, str | None]:
        return {name: latest[name].value if name in latest else None for name in self.critical_fields}

    def _choose(
        self, request: Request, turns: list[int], values: dict[str, list[FieldValue]], guards: list[str]
    ) -> Choice:
        if not turns:
            return Choice([], {})
        if self.style == "plan":
            return self._plan(request, turns, guards)
        history, questions = request.history, self._questions(request)
        scores = dict(zip(questions, request.models.pruner.yes_probabilities([*questions.values()]), strict=True))
        # Latest values first: an earlier value of a field stays only while there are turns to spare.
        critical = [found[-1] for found in values.values()] + [v for found in values.values() for v in found[::-1]]
        wanted = [int(history.turn_of[v.message]) for v in critical] + sorted(scores, key=lambda t: (-scores[t], -t))
        return Choice(self._fitting(request, [turn for turn in dict.fromkeys(wanted) if turn in turns]), scores)

    def _fitting(self, request: Request, wanted: list[int]) -> list[int]:
        """Of these turns, in their order, each that there is still room for."""
        history, tokenizer = request.history, request.models.tokenizer
        unprotected_sizes = np.where(history.has("protected"), 0, tokenizer.of_messages(history))
        sizes = np.add.reduceat(unprotected_sizes, history.turn_starts)
        required = select(history, Ranking(np.flatnonzero(recent_turns(history, 0))), tokenizer)
        room = self.max_tokens - required.tokens(tokenizer) - MARKER_TOKENS
        kept: list[int] = []
        for turn in wanted:
            if len(kept) < self.max_turns and sizes[turn] <= room:
                kept.append(turn)
                room -= sizes[turn]
        return kept

    def _plan(self, request: Request, turns: list[int], guards: list[str]) -> Choice:
        history, model = request.history, request.models.pruner
        assert isinstance(model, Endpoint)
        prompt = plan.fill(
            plan.template(self.prompt), history, turns, request.query, self.max_turns, self.critical_fields
        )

        def keep(reply: plan.Plan) -> list[int]:
            return plan.turns_to_keep(reply, history, turns, self.max_turns)

        correction = ""
        for _ in range(2):
            try:
                reply = model.structured(prompt + correction, plan.Plan, check=keep, attempts=1)
                scored = reply.scored_turns
                choice = Choice(
                    keep(reply), {t.turn_index: t.relevance_score for t in scored}, summary=reply.dropped_summary
                )
            except BadReply as error:
                guards.append(f"schema: {error}")
                correction = f"\n\nYour last reply was rejected: {error}. Reply again, with the JSON object alone."
            else:
                guards.append("schema: passed")
                return replace(choice, rationales={t.turn_index: t.retention_rationale for t in scored})
        raise GuardFailed("schema: no usable plan in two attempts")

    def _guarded(self, request: Request, choice: Choice, latest: dict[str, FieldValue], guards: list[str]) -> Pruned:
        history, tokenizer = request.history, request.models.tokenizer

        def fail(problem: str) -> GuardFailed:
            guards.append(problem)
            return GuardFailed(problem)

        scores = np.array([choice.scores.get(turn, np.nan) for turn in range(len(history.turn_starts))])
        chosen = np.isin(history.turn_of, choice.turns) | recent_turns(history, 0)
        pruned = select(history, Ranking(np.flatnonzero(chosen), scores[history.turn_of]), tokenizer)
        lost = _lost_values(pruned, latest)
        if lost and self.on_state_loss == "fallback":
            raise fail(f"state: lost {', '.join(lost)}")
        guards.append(f"state: injected {', '.join(lost)}" if lost else "state: passed")
        if not pruned.kept.all():
            marker = " ".join(filter(None, ["[Earlier turns were removed.]", choice.summary[:300], _state_line(lost)]))
            pruned = pruned.inserting(history.format.say(marker), before=int(np.argmin(pruned.kept)))
        if len(choice.turns) > self.max_turns:
            raise fail(f"budget: more than max_turns={self.max_turns} turns")
        if pruned.tokens(tokenizer) > self.max_tokens:
            raise fail(f"budget: more than max_tokens={self.max_tokens} tokens")
        guards.append("budget: passed")
        return pruned

    def _fall_back(self, request: Request, latest: dict[str, FieldValue]) -> Pruned:
        """Protected messages, the latest critical values, and the last turns that fit."""
        history, tokenizer = request.history, request.models.tokenizer
        sources = np.zeros(len(history), dtype=bool)
        sources[[value.message for value in latest.values()]] = True
        candidates = newest_first(history)
        spent = len(set(history.turn_of[sources & ~recent_turns(history, self.max_turns)]))
        candidates = candidates[recent_turns(history, max(0, self.max_turns - spent))[candidates]]
        ranking = Ranking(candidates, max_tokens=self.max_tokens, contiguous=True)
        try:
            return select(history, replace(ranking, always=sources), tokenizer)
        except BudgetError:
            line = history.format.say(_state_line(latest))
            pruned = select(history, replace(ranking, reserved_tokens=tokenizer.of_message(line)), tokenizer)
            return pruned.inserting(line, before=int(np.argmin(pruned.kept)))

    def _log(self, audit: dict[str, Any]) -> None:
        if self.audit_log:
            path = Path(self.audit_log).expanduser()
            for target in [path, path.with_suffix(".review.jsonl")] if audit["review"] else [path]:
                with _log_lock, target.open("a", encoding="utf-8") as file:
                    file.write(json.dumps(audit) + "\n")


def _excerpt(text: str, goal: str, size: int) -> str:
    """The first passage among those that share most words with the goal."""
    if len(text) <= size:
        return text
    wanted = set(terms(goal))
    return max(_passages(text, size), key=lambda each: len(wanted & each[1]), default=("", frozenset()))[0]


@lru_cache(maxsize=256)
def _passages(text: str, size: int) -> list[tuple[str, frozenset[str]]]:
    return [(passage, frozenset(terms(passage))) for passage in passages(text, size)]


def _lost_values(pruned: Pruned, latest: dict[str, FieldValue]) -> dict[str, FieldValue]:
    if not latest:
        return {}
    text = "\n".join(message.content for message in pruned.messages).casefold()
    return {name: found for name, found in latest.items() if not mentions(text, found.value)}


def _state_line(values: dict[str, FieldValue]) -> str:
    return " ".join(f"The {name} is {found.value}." for name, found in values.items())
