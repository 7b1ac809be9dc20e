"""Fit the local judge's weights on the tuning halves: python -m benchmarks.fit_judge BEGIN MTRAG NQ301"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.logistic import fit
from golden_datasets.readers.labelled import Labelled, read_labelled
from prunebench.models.cache import DiskCache
from prunebench.models.cross_encoder import DEFAULT_ENTAILMENT, CrossEncoder
from prunebench.models.seq2seq import Seq2Seq
from prunebench.scoring.judges import Answered
from prunebench.scoring.judges.agreement import plain_agreement
from prunebench.scoring.judges.local import LocalJudge
from prunebench.scoring.judges.support import claims_of


def tuning_half(path: str, metric: str) -> list[Labelled]:
    return [item for item in read_labelled(Path(path))[0] if item.metric == metric and not item.held_out]


def fit_support(judge: LocalJudge, begin: list[Labelled], mtrag: list[Labelled]) -> dict[str, float]:
    """Each claim takes its answer's label, and each answer counts once. MTRAG rates from 1 to 4."""
    claims, labels, weights = [], [], []
    for item, label in [*((i, i.label) for i in begin), *((i, (i.label - 1) / 3) for i in mtrag)]:
        found = claims_of(item.answered.answer)
        claims += [Answered(item.answered.exam, claim) for claim in found]
        labels += [label] * len(found)
        weights += [1 / len(found) for _ in found]
    return fit(judge.support_features(claims), np.array(labels), np.array(weights))


def fit_agreement(judge: LocalJudge, items: list[Labelled]) -> dict[str, float]:
    """An answer needs to agree with one reference alone, so it is paired with its closest."""
    rows, labels = [], []
    for item in items:
        exam, answer = item.answered
        plain = {(exam.question, answer, r): plain_agreement(exam.question, answer, r) for r in exam.references}
        if (cases := [case for case, value in plain.items() if value is None]) and not any(plain.values()):
            features = judge.agreement_features(cases)
            closest = int(np.argmax(features["matches"] + features["matches_as_asked"] + features["follows"]))
            rows.append({name: values[closest] for name, values in features.items()})
            labels.append(item.label)
    return fit({name: np.array([row[name] for row in rows]) for name in rows[0]}, np.array(labels))


def main(begin: str, mtrag: str, nq301: str) -> None:
    cache = DiskCache(Path(".prunebench/cache"))
    judge = LocalJudge(CrossEncoder(cache, DEFAULT_ENTAILMENT), CrossEncoder(cache), Seq2Seq(cache))
    print(
        "support.WEIGHTS =", fit_support(judge, tuning_half(begin, "faithfulness"), tuning_half(mtrag, "faithfulness"))
    )
    print("agreement.WEIGHTS =", fit_agreement(judge, tuning_half(nq301, "correctness")))


if __name__ == "__main__":
    main(*sys.argv[1:])
