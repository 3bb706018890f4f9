"""Intervals and tests for the scores of classifiers."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
from scipy import stats

#: Intervals cover 95%, and two models differ if their adjusted p-value is below 5%.
ALPHA = 0.05


def _corrected_error(values: np.ndarray, test_to_train: float) -> float:
    """Return the standard error of a mean over folds that share training rows.

    The second term is the correction of Nadeau and Bengio (2003).
    """
    return math.sqrt((1 / len(values) + test_to_train) * np.var(values, ddof=1))


def fold_interval(scores: np.ndarray, test_to_train: float) -> tuple[float, float]:
    """Return the corrected t interval of a mean score, or NaN for a single fold."""
    if len(scores) < 2:
        return math.nan, math.nan
    quantile = stats.t.ppf(1 - ALPHA / 2, len(scores) - 1)
    margin = quantile * _corrected_error(scores, test_to_train)
    return float(np.mean(scores) - margin), float(np.mean(scores) + margin)


def corrected_t_test(a: np.ndarray, b: np.ndarray, test_to_train: float) -> float:
    """Return the two-sided p-value for two models' scores on the same folds."""
    differences = np.subtract(a, b)
    if len(differences) < 2:
        return math.nan
    mean, error = abs(differences.mean()), _corrected_error(differences, test_to_train)
    if error == 0:
        return float(mean == 0)
    return float(2 * stats.t.sf(mean / error, len(differences) - 1))


def mcnemar_test(a_correct: np.ndarray, b_correct: np.ndarray) -> float:
    """Return McNemar's exact two-sided p-value for two models on the same rows."""
    only_a, only_b = np.sum(a_correct & ~b_correct), np.sum(b_correct & ~a_correct)
    if only_a + only_b == 0:
        return 1.0
    return float(stats.binomtest(int(only_a), int(only_a + only_b)).pvalue)


def accuracy_interval(n_correct: int, n_rows: int) -> tuple[float, float]:
    """Return Wilson's interval, which stays sound next to 100%."""
    low, high = stats.binomtest(n_correct, n_rows).proportion_ci(1 - ALPHA, "wilson")
    return float(low), float(high)


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Adjust p-values by Holm's step-down method.

    >>> holm([0.01, 0.04, 0.03]).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1)
    return adjusted


def against_best(
    results: dict[str, np.ndarray], test: Callable[[np.ndarray, np.ndarray], float]
) -> dict[str, float]:
    """Return each other model's adjusted p-value against that of the highest mean.

    The best is picked after seeing the results, so any pair could have come up.
    Holm's correction therefore counts all pairs.
    """
    if len(results) < 2:
        return {}
    best = max(results, key=lambda name: results[name].mean())
    pairs = list(combinations(results, 2))
    adjusted = holm([test(results[a], results[b]) for a, b in pairs])
    return {
        b if a == best else a: float(p)
        for (a, b), p in zip(pairs, adjusted, strict=True)
        if best in (a, b)
    }
