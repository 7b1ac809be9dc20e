"""The regression behind every fitted weight."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit


def fit(features: dict[str, np.ndarray], labels: np.ndarray, weights: np.ndarray | None = None) -> dict[str, float]:
    """Logistic regression with a light ridge. Labels may be shares from 0 to 1."""
    matrix = np.column_stack([np.ones(len(labels)), *features.values()])
    counts = np.ones(len(labels)) if weights is None else weights

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits, ridge = matrix @ coefficients, np.append(0, coefficients[1:]) * 0.2
        value = counts @ (np.logaddexp(0, logits) - labels * logits) + ridge @ coefficients / 2
        return float(value), matrix.T @ (counts * (expit(logits) - labels)) + ridge

    best = minimize(loss, np.zeros(matrix.shape[1]), jac=True, method="L-BFGS-B").x
    return {name: round(float(value), 2) for name, value in zip(["bias", *features], best, strict=True)}
