"""The local reader and judge against a large model's graded answers: python -m benchmarks.answers ANSWERS LOCOMO

ANSWERS has a JSON line for each answer, with its set, setting, conversation, probe, question, references and grade.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import prunebench
from prunebench.scoring.judges import Answered, Exam, Grade
from prunebench.scoring.metrics.answers import JUDGED
from runners.engine.cells import chosen
from runners.engine.options import ModelOptions
from runners.engine.resources import Resources
from runners.shell import compose

KEY = ["conversation", "probe", "cell"]


def read_answers(path: Path) -> pd.DataFrame:
    """With the three scores that each grade stands for. Where there is no reference, only a decline scores."""
    answers = pd.DataFrame(map(json.loads, path.read_text("utf-8").splitlines()))
    answers["cell"] = [chosen(setting).cell.label for setting in answers["setting"]]
    answerable, grade = answers["references"].map(bool), answers["grade"]
    declines = grade.eq("declines") | (~answerable & grade.eq("right"))
    return answers.assign(
        answerable=answerable,
        declines=declines,
        correctness=grade.eq("right").where(answerable, declines).astype(float),
        faithfulness=grade.isin(["right", "partly"]).where(answerable, declines).astype(float),
        answer_relevancy=(~declines).where(answerable, declines).astype(float),
    )


def drifts(answers: pd.DataFrame, data: str) -> Iterator[str]:
    """A Markdown row for each setting and score: the large model's figure, then the local reader's."""
    settings = [*answers.drop_duplicates("cell")["setting"]]
    with TemporaryDirectory() as folder:
        run = prunebench.sweep(data=data, limit=answers["conversation"].nunique(), strategies=settings, out=folder)
        ours = run.cases.merge(answers[KEY], on=KEY)
    means = [table.groupby("cell", sort=False)[list(JUDGED)].mean() for table in (answers, ours)]
    for cell in means[0].index:
        figures = [_figure(table, cell, metric) for metric in JUDGED for table in means]
        yield f"| {answers['set'].iloc[0]} | `{cell}` | {' | '.join(figures)} |"


def _figure(means: pd.DataFrame, cell: str, metric: str) -> str:
    full = means.loc["full", metric]
    return f"{full:.2f}" if cell == "full" else f"{means.loc[cell, metric] / full - 1:+.0%}"


def judge_agreement(answers: pd.DataFrame) -> str:
    config = compose("sweep")
    options = ModelOptions.of({name: config[name] for name in ModelOptions.model_fields}, "benchmark")
    asked = [Answered(Exam(row.question, (), tuple(row.references)), row.answer) for row in answers.itertuples()]
    grades = [
        grade if isinstance(grade, Grade) else Grade("commit", None) for grade in Resources(options).judge.grades(asked)
    ]
    declines = pd.Series([grade.stance == "decline" for grade in grades])
    correct = pd.Series([bool(grade.correct) for grade in grades]).where(answers["answerable"], declines)
    return (
        f"The judge finds {declines[answers['declines']].mean():.1%} of {answers['declines'].sum()} declines, "
        f"takes {declines[~answers['declines']].mean():.1%} of the other answers for one, "
        f"and agrees with {correct.eq(answers['correctness'] == 1).mean():.1%} of {len(answers)} grades."
    )


def main(answers_file: str, locomo: str) -> None:
    answers, data = read_answers(Path(answers_file)), {"demo": "bundled:demo", "locomo": locomo}
    rows = [row for name, own in answers.groupby("set") for row in drifts(own, data[name])]
    header = " | ".join(f"{metric}, {who}" for metric in JUDGED for who in ("large model", "reader"))
    print("\n".join([f"| set | setting | {header} |", *rows]))
    for name, own in [*answers.groupby("set"), ("both", answers)]:
        print(f"{name}: {judge_agreement(own.reset_index())}")


if __name__ == "__main__":
    main(*sys.argv[1:])
