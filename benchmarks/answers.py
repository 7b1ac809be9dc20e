"""The local reader against a large model's graded answers: python -m benchmarks.answers ANSWERS LOCOMO

ANSWERS has a JSON line for each answer, with its set, setting, conversation, probe, question, references and grade.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import prunebench
from prunebench.scoring.metrics.answers import JUDGED
from runners.engine.cells import chosen

KEY = ["conversation", "probe", "cell"]


def read_answers(path: Path) -> pd.DataFrame:
    """With the three scores that each grade stands for. Where there is no reference, only a decline scores."""
    answers = pd.DataFrame(map(json.loads, path.read_text("utf-8").splitlines()))
    answers["cell"] = [chosen(setting).cell.label for setting in answers["setting"]]
    answerable, grade = answers["references"].map(bool), answers["grade"]
    declines = grade.eq("declines") | (~answerable & grade.eq("right"))
    return answers.assign(
        correctness=grade.map({"right": 1, "partly": 0.5}).fillna(0).where(answerable, declines).astype(float),
        faithfulness=grade.ne("wrong").where(answerable, declines).astype(float),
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


def main(answers_file: str, locomo: str) -> None:
    answers, data = read_answers(Path(answers_file)), {"demo": "bundled:demo", "locomo": locomo}
    rows = [row for name, own in answers.groupby("set") for row in drifts(own, data[name])]
    header = " | ".join(f"{metric}, {who}" for metric in JUDGED for who in ("large model", "reader"))
    print("\n".join([f"| set | setting | {header} |", *rows]))


if __name__ == "__main__":
    main(*sys.argv[1:])
