"""Scores of an answer, with the guard against the trap that saying nothing is perfectly faithful."""

import json
import re
from collections.abc import Sequence

from prunebench.errors import Unscored
from prunebench.history.conversations import Instruction, Probe
from prunebench.history.text import mentions
from prunebench.scoring.judges import Answered, Judge, Score
from prunebench.scoring.metrics.abstention import abstains

JUDGED = ("faithfulness", "answer_relevancy", "correctness")
Marks = dict[str, Score | Unscored]


def applicable(probe: Probe) -> list[str]:
    if probe.instruction:
        return ["instruction_followed"]
    if probe.kind == "tool_step":  # a tool call is right or wrong, but it makes no claims
        return ["correctness"] if probe.references else []
    known = bool(probe.references) or not probe.answerable
    return ["faithfulness", "answer_relevancy", *(["correctness"] if known else []), "abstention_rate"]


def score_answers(judge: Judge, answers: Sequence[tuple[Probe, Answered]]) -> list[Marks]:
    marks = [_without_judge(probe, answered.answer) for probe, answered in answers]
    for metric in JUDGED:
        waiting = [i for i, (probe, _) in enumerate(answers) if metric in applicable(probe) and metric not in marks[i]]
        distinct = list({answers[index][1]: None for index in waiting})
        scores = dict(zip(distinct, getattr(judge, metric)(distinct), strict=True))
        for index in waiting:
            marks[index][metric] = scores[answers[index][1]]
    return marks


def _without_judge(probe: Probe, answer: str) -> Marks:
    if probe.instruction:
        broken = breach(probe.instruction, answer)
        return {"instruction_followed": Score(float(not broken), broken or "")}
    if probe.kind == "tool_step":
        return {}
    abstained = abstains(answer)
    marks: Marks = {"abstention_rate": Score(float(abstained))}
    if abstained:
        right = not probe.answerable or any(map(abstains, probe.references))
        score = Score(1.0, "rightly gives no answer") if right else Score(0.0, "gives no answer, though there is one")
        marks |= {metric: score for metric in applicable(probe) if metric in JUDGED}
    elif not probe.answerable:
        marks["correctness"] = Score(0.0, "answers a question that the history does not answer")
    return marks


def breach(instruction: Instruction, answer: str) -> str | None:
    if instruction.valid_json:
        try:
            if not isinstance(json.loads(re.sub(r"^\s*```(?:json)?|```\s*$", "", answer)), dict | list):
                return "is not a JSON object or list"
        except (ValueError, RecursionError):
            return "is not valid JSON"
    if instruction.max_words is not None and len(answer.split()) > instruction.max_words:
        return f"has {len(answer.split())} words, over the limit of {instruction.max_words}"
    return next((f'mentions "{item}"' for item in instruction.forbidden if mentions(answer.casefold(), item)), None)
