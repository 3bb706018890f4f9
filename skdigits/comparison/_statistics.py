"""Intervals and tests for the scores of classifiers."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
from scipy import stats

#: Intervals cover 95%, and two models differ if their adjusted p-value is below 5%.
ALPHA = 0.05
# Folds share training rows, so their spread understates the variance. In simulations,
# this much more keeps false alarms near ALPHA even where training is unstable.
_ALLOWANCE = 1.25


def _corrected_variance(values: np.ndarray, test_to_train: float) -> float:
    """Return the variance of a mean over folds that share training rows.

    The second term is the correction of Nadeau and Bengio (2003).
    """
    return (1 / len(values) + test_to_train) * float(np.var(values, ddof=1))


def fold_interval(
    scores: np.ndarray, test_to_train: float, n_rows: int | None = None
) -> tuple[float, float]:
    """Return the corrected t interval of a mean score, or NaN for a single fold.

    For a share of ``n_rows`` images, it is never narrower than their number allows.
    """
    if len(scores) < 2:
        return math.nan, math.nan
    mean, quantile = float(np.mean(scores)), stats.t.ppf(1 - ALPHA / 2, len(scores) - 1)
    margin = float(quantile) * math.sqrt(_corrected_variance(scores, test_to_train))
    if n_rows is None:
        return mean - margin, mean + margin
    low, high = accuracy_interval(round(max(mean, 0) * n_rows), n_rows)
    return min(low, mean - margin), min(max(high, mean + margin), 1.0)


def corrected_t_test(
    a: np.ndarray, b: np.ndarray, test_to_train: float, least_variance: float = 0.0
) -> float:
    """Return the two-sided p-value for two models' scores on the same folds."""
    gaps = np.subtract(a, b)
    if len(gaps) < 2:
        return math.nan
    variance = max(_corrected_variance(gaps, test_to_train), least_variance)
    if math.sqrt(variance) <= 1e-9 * abs(gaps.mean()):
        # Equal gaps show their sign and no more, which is the sign test.
        return 2.0 ** (1 - len(gaps)) if gaps.any() else 1.0
    return float(2 * stats.t.sf(abs(gaps.mean()) / math.sqrt(variance), len(gaps) - 1))


def image_variance(a_correct: np.ndarray, b_correct: np.ndarray, n_rows: int) -> float:
    """Return the variance that the choice of images gives a gap in accuracy."""
    return float(np.mean(a_correct != b_correct)) / n_rows


def out_of_fold_test(
    a_correct: np.ndarray, b_correct: np.ndarray, gaps: np.ndarray
) -> float:
    """Return the two-sided p-value for two accuracies, where each row was tested once.

    The variance comes from the images, as in Bayle et al. (2020), which takes far fewer
    folds than their own spread does. If the folds' ``gaps`` vary by more than that,
    as unstable training makes them, the excess counts too, with Satterthwaite's degrees
    of freedom. The result is never below McNemar's exact test.
    """
    exact = mcnemar_test(a_correct, b_correct)
    by_images = image_variance(a_correct, b_correct, len(a_correct))
    by_folds = _ALLOWANCE * float(np.var(gaps, ddof=1)) / len(gaps)
    if by_folds <= by_images:
        return exact
    freedom = (len(gaps) - 1) * (by_folds / (by_folds - by_images)) ** 2
    return max(
        exact, float(2 * stats.t.sf(abs(gaps.mean()) / math.sqrt(by_folds), freedom))
    )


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
    names: Sequence[str], test: Callable[[str, str], float]
) -> dict[str, float]:
    """Return each other model's adjusted p-value against the first, which is the best.

    The best is picked after seeing the results, so any pair could have come up.
    Holm's correction therefore counts all pairs.
    """
    pairs = list(combinations(names, 2))
    adjusted = holm([test(a, b) for a, b in pairs]).tolist() if pairs else []
    return {b: p for (a, b), p in zip(pairs, adjusted, strict=True) if a == names[0]}
