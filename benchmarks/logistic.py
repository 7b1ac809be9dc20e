"""The regression behind every fitted weight."""

import numpy as np
from sklearn.linear_model import LogisticRegression


def fit(features: dict[str, np.ndarray], labels: np.ndarray, weights: np.ndarray | None = None) -> dict[str, float]:
    """Logistic regression with a light ridge. A label between 0 and 1 counts as that share of a yes."""
    matrix = np.column_stack(list(features.values()))
    counts = np.ones(len(labels)) if weights is None else weights
    model = LogisticRegression(C=5, max_iter=1000, tol=1e-7).fit(
        np.vstack([matrix, matrix]), np.repeat([1, 0], len(labels)), np.append(counts * labels, counts * (1 - labels))
    )
    found = zip(["bias", *features], [*model.intercept_, *model.coef_[0]], strict=True)
    return {name: round(float(value), 2) for name, value in found}
