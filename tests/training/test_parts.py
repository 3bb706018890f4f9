"""Splits, batches, schedules and pixel statistics."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skdigits.training._batches import Rows, ShuffledBatches
from skdigits.training._pixels import PixelStatistics
from skdigits.training._rows import validation_mask
from skdigits.training._schedules import Rates


@given(st.lists(st.integers(2, 40), min_size=2, max_size=6), st.floats(0.05, 0.9))
def test_split_takes_its_share_of_each_class_and_leaves_some(counts, fraction):
    labels = np.repeat(np.arange(len(counts)), counts)
    held = np.bincount(labels[validation_mask(labels, fraction, 0)])
    assert ((held >= 1) & (held < counts)).all()
    assert np.abs(held - fraction * np.array(counts)).max() <= 1


@given(st.integers(1, 900), st.integers(1, 500))
def test_an_epoch_visits_each_row_once_in_even_batches(n_rows, batch_size):
    X = np.repeat(np.arange(n_rows, dtype=np.float32)[:, None], 784, axis=1)
    rows = Rows(X, X[:, :2], X[:, 0])
    shuffled = ShuffledBatches(rows, batch_size, seed=0)
    batches = list(shuffled.of_epoch(0))
    sizes = [len(batch.X) for batch in batches]
    assert max(sizes) <= min(batch_size, min(sizes) + (1 if batch_size % 32 else 63))
    assert sorted(np.concatenate([b.weights for b in batches])) == list(range(n_rows))
    assert all((b.X[:, 0] == b.Y[:, 0]).all() for b in batches)


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ("constant", [1, 1, 1, 1]),
        ("linear", [0.5, 1, 0.75, 0.5]),
        ("cosine", [0.5, 1, 0.853553, 0.5]),
        ("exponential", [0.5, 1, 0.316228, 0.1]),
    ],
)
def test_schedule_values(schedule, expected):
    factors = Rates(1, range(1), 10, schedule, 0.2).factors(0)[:8:2]
    assert factors == pytest.approx(expected, abs=1e-6)


@given(st.integers(0, 99), st.floats(-1e3, 1e3), st.floats(0.1, 1e6))
def test_standard_scaling_gives_mean_zero_and_spread_one(seed, offset, scale):
    X = (np.random.default_rng(seed).random((400, 784)) * scale + offset).astype("f")
    factor, shift = PixelStatistics.of(X).scaling("standard")
    scaled = X.astype(float) * factor + shift
    assert (scaled.mean(), scaled.std()) == pytest.approx((0, 1), abs=1e-3)


@given(st.integers(1, 3000), st.sampled_from([1, 7, 32, 128, 384]))
def test_padded_batches_have_one_size_and_keep_their_mean_loss(n_rows, size):
    losses, weights = np.random.default_rng(0).random((2, n_rows))
    batches = ShuffledBatches(Rows(losses[:, None], losses, weights), size, 0)
    for batch in batches.of_epoch(0):
        padded = batch.padded(batches.largest)
        assert len(padded.Y) == batches.largest <= size
        assert np.mean(padded.Y * padded.weights) == pytest.approx(
            np.mean(batch.Y * batch.weights)
        )
