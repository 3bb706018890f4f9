from itertools import groupby, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax

from skdigits.reading._ctc import CTCLoss, best_path

texts = st.lists(st.lists(st.integers(1, 2), max_size=3), min_size=1, max_size=3)


def problem(texts, seed):
    Y = np.array([text + [0] * (3 - len(text)) for text in texts])
    return np.random.default_rng(seed).normal(size=(len(texts), 3, 5, 1)), Y


@given(texts, st.integers(0, 99))
def test_loss_sums_all_paths_that_give_the_text(texts, seed):
    z, Y = problem(texts, seed)
    for p, text, loss in zip(
        softmax(z[..., 0], axis=1), texts, CTCLoss().value(z, Y), strict=True
    ):
        paths = product(range(3), repeat=5)
        giving = (path for path in paths if [s for s, _ in groupby(path) if s] == text)
        assert np.exp(-loss) == pytest.approx(
            sum(p[path, range(5)].prod() for path in giving)
        )


@given(texts, st.integers(0, 99))
def test_delta_matches_finite_differences(texts, seed):
    z, Y = problem(texts, seed)
    loss, nudge = CTCLoss(), 1e-6 * np.random.default_rng(seed).normal(size=z.shape)
    change = (loss.value(z + nudge, Y) - loss.value(z - nudge, Y)) / 2
    assert_allclose((loss.delta(z, Y) * nudge).sum(axis=(1, 2, 3)), change, atol=1e-12)


def test_text_that_cannot_fit_teaches_nothing():
    assert not CTCLoss().delta(np.zeros((1, 3, 2, 1)), np.array([[1, 1]])).any()


def test_best_path_drops_repeats_and_then_blanks():
    symbols, steps = best_path(np.eye(3)[[0, 1, 1, 0, 1, 2, 2]])
    assert (symbols.tolist(), steps.tolist()) == ([1, 1, 2], [1, 4, 5])
