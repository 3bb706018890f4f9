import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_moons
from sklearn.model_selection import (
    RepeatedStratifiedKFold,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.svm import SVC

from skdigits.comparison import _statistics


def test_corrected_t_test_matches_scikit_learns_worked_example():
    # "Statistical comparison of models using grid search" reports a one-sided 0.227.
    X, y = make_moons(noise=0.352, random_state=1, n_samples=100)
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)
    rbf, linear = (
        cross_val_score(SVC(kernel=kernel), X, y, cv=folds, scoring="roc_auc")
        for kernel in ("rbf", "linear")
    )
    p_value = _statistics.corrected_t_test(rbf, linear, 10 / 90)
    assert p_value / 2 == pytest.approx(0.227, abs=5e-4)


def test_mcnemar_matches_a_published_example():
    # The encyclopaedia example of 161 patients, before and after: exact p = 0.053.
    a = np.repeat([True, True, False, False], [59, 6, 16, 80])
    b = np.repeat([True, False, True, False], [59, 6, 16, 80])
    assert _statistics.mcnemar_test(a, b) == pytest.approx(0.053, abs=6e-4)
    assert _statistics.mcnemar_test(a, a) == 1


def test_holm_matches_a_worked_example():
    assert _statistics.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx(
        [0.03, 0.06, 0.06, 0.02]
    )


def test_wilson_interval_of_a_perfect_score():
    low, high = _statistics.accuracy_interval(20, 20)
    assert (low, high) == pytest.approx((20 / (20 + 1.959964**2), 1))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_lies_between_no_correction_and_bonferroni(p_values):
    adjusted = _statistics.holm(p_values)
    assert (adjusted >= p_values).all()
    assert (adjusted <= len(p_values) * np.array(p_values)).all()
    assert (np.diff(adjusted[np.argsort(p_values, kind="stable")]) >= 0).all()


@given(st.integers(0, 999))
def test_interval_excludes_zero_just_when_the_test_rejects(seed):
    gaps = np.random.default_rng(seed).normal(1.5, 1, 5)
    low, high = _statistics.fold_interval(gaps, 0.25)
    assert (low * high > 0) == (
        _statistics.corrected_t_test(gaps, 0 * gaps, 0.25) < 0.05
    )


def alarm_rates(signal, n_runs=600, unsteady=0.0, k=5):
    """Compare nearest-mean classifiers, each on four features of its own.

    ``unsteady`` is noise on the means, as unstable training would add.
    """
    rng = np.random.default_rng(0)
    y = np.arange(400) % 2
    folds = list(StratifiedKFold(k).split(y[:200], y[:200]))

    def correct(X, train, test):
        means = np.array([X[train][y[train] == label].mean(axis=0) for label in (0, 1)])
        means += rng.normal(0, unsteady, means.shape)
        return ((X[test, None] - means) ** 2).sum(axis=2).argmin(axis=1) == y[test]

    def alarms():
        views = [rng.normal(s * y[:, None], 1, (400, 4)) for s in signal]
        hits = [np.array([correct(X, *fold) for fold in folds]) for X in views]
        scores = [own.mean(axis=1) for own in hits]
        later = [correct(X, slice(200), slice(200, None)) for X in views]
        tests = [
            lambda a, b: _statistics.out_of_fold_test(
                hits[a].ravel(), hits[b].ravel(), scores[a] - scores[b]
            ),
            lambda a, b: _statistics.corrected_t_test(
                scores[a], scores[b], 1 / (k - 1)
            ),
            lambda a, b: _statistics.mcnemar_test(later[a], later[b]),
        ]
        ranked = np.argsort(np.mean(scores, axis=1))[::-1].tolist()
        return [min(_statistics.against_best(ranked, t).values()) < 0.05 for t in tests]

    return np.mean([alarms() for _ in range(n_runs)], axis=0)


@pytest.mark.parametrize("k", [5, 10])
@pytest.mark.parametrize("n_models", [2, 4])
def test_equal_models_are_seldom_called_different(n_models, k):
    # 5%, and two standard errors of the simulation itself.
    assert alarm_rates([0.8] * n_models, k=k).max() <= 0.068


@pytest.mark.parametrize("k", [5, 10])
def test_unstable_training_is_seldom_taken_for_a_difference(k):
    assert alarm_rates([0.8] * 2, unsteady=0.3, k=k)[:2].max() <= 0.068


def test_unequal_models_are_told_apart():
    assert alarm_rates([0.4, 1.5], n_runs=50).min() > 0.8
