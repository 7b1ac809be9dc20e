"""Fit the local judge's weights on the tuning halves: python -m benchmarks.fit_judge BEGIN MTRAG NQ301"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.logistic import fit
from golden_datasets.readers.labelled import Labelled, read_labelled
from prunebench.models.cache import DiskCache
from prunebench.models.cross_encoder import DEFAULT_ENTAILMENT, CrossEncoder
from prunebench.scoring.judges import Answered, agreement, support
from prunebench.scoring.judges.agreement import Pair, plain_agreement


def tuning_half(path: str, metric: str) -> list[Labelled]:
    return [item for item in read_labelled(Path(path))[0] if item.metric == metric and not item.held_out]


def fit_support(entailment: CrossEncoder, begin: list[Labelled], mtrag: list[Labelled]) -> dict[str, float]:
    """Each claim takes its answer's label, and each answer counts once. MTRAG rates from 1 to 4."""
    claims, labels, weights = [], [], []
    for item, label in [*((i, i.label) for i in begin), *((i, (i.label - 1) / 3) for i in mtrag)]:
        found = support.claims_of(item.answered.answer)
        claims += [Answered(item.answered.exam, claim) for claim in found]
        labels += [label] * len(found)
        weights += [1 / len(found) for _ in found]
    features = support.features(entailment, claims)
    weighed = {name: values for name, values in features.items() if name in support.WEIGHTS}
    return fit(weighed, np.array(labels), np.array(weights))


def fit_agreement(reranker: CrossEncoder, items: list[Labelled]) -> dict[str, float]:
    """An answer needs to agree with one reference alone, so it is paired with its closest."""
    rows, labels = [], []
    for item in items:
        exam, answer = item.answered
        pairs = [Pair(exam.question, answer, reference) for reference in exam.references]
        is_plainly_right = any(plain and plain.chance for plain in map(plain_agreement, pairs))
        if (unclear := [pair for pair in pairs if not plain_agreement(pair)]) and not is_plainly_right:
            features = agreement.features(reranker, unclear)
            closest = int(np.argmax(features["matches"] + features["matches_as_asked"]))
            rows.append({name: values[closest] for name, values in features.items()})
            labels.append(item.label)
    return fit({name: np.array([row[name] for row in rows]) for name in rows[0]}, np.array(labels))


def main(begin: str, mtrag: str, nq301: str) -> None:
    cache = DiskCache(Path(".prunebench/cache"))
    print("agreement.WEIGHTS =", fit_agreement(CrossEncoder(cache), tuning_half(nq301, "correctness")))
    supported = tuning_half(begin, "faithfulness"), tuning_half(mtrag, "faithfulness")
    print("support.WEIGHTS =", fit_support(CrossEncoder(cache, DEFAULT_ENTAILMENT), *supported))


if __name__ == "__main__":
    main(*sys.argv[1:])
