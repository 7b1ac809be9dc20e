"""Fit hybrid's weights on the first five conversations of LoCoMo: python -m benchmarks.fit_hybrid FILE"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.logistic import fit
from golden_datasets import load
from prunebench.models.cache import DiskCache
from strategies import Models, Request
from strategies.hybrid.signals import retrieval_signals


def main(data: str) -> None:
    models = Models(cache=DiskCache(Path(".prunebench/cache")))
    signals, labels, weights = [], [], []
    for conversation in load(data, limit=5):
        for probe in (probe for probe in conversation.probes if probe.evidence):
            history = conversation.history.at(probe.position, probe.question)
            found = retrieval_signals(Request(history, history.query, models))
            signals.append({name: values[:-1] for name, values in found.items()})
            labels.append(np.isin(np.arange(probe.position), probe.evidence))
            # Each probe counts once towards recall, however many messages it cites.
            weights.append(np.where(labels[-1], 1 / len(probe.evidence), 1))
    features = {name: np.concatenate([found[name] for found in signals]) for name in signals[0]}
    fitted = fit(features, np.concatenate(labels), np.concatenate(weights))
    print({name: fitted[name] for name in features})  # a ranking needs no bias


if __name__ == "__main__":
    main(sys.argv[1])
