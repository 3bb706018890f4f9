import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import ndimage

from skdigits import Augmentation
from skdigits.training._warp import sample_bilinear

shapes = st.tuples(st.integers(1, 9), st.integers(1, 9), st.integers(1, 3))


def only(**distortion):
    return Augmentation(**{"rotation": 0, "shift": 0, "zoom": 0} | distortion)


def displacements(augmentation, side=41):
    """Warp an image of its own coordinates, to see where each pixel came from."""
    grid = np.moveaxis(np.indices((side, side)), 0, -1)
    return augmentation.apply(np.repeat([grid], 400, axis=0), random_state=0) - grid


@given(shapes, st.integers(0, 99))
def test_sampling_agrees_with_scipy(shape, seed):
    rng = np.random.default_rng(seed)
    images = rng.random((3, *shape), dtype=np.float32)
    y, x = rng.uniform(-3, 12, (2, 3, shape[0] * shape[1])).astype(np.float32)
    ours = sample_bilinear(images, y, x)
    for i, c in np.ndindex(3, shape[2]):
        plane = images[i, ..., c]
        theirs = ndimage.map_coordinates(plane, [y[i], x[i]], order=1, mode="nearest")
        assert_allclose(ours[i, :, c], theirs, atol=1e-5)


@given(shapes)
def test_no_distortion_changes_nothing(shape):
    images = np.random.default_rng(0).random((2, *shape))
    assert_allclose(only().apply(images), images, atol=1e-6)


@pytest.mark.parametrize(
    ("distortion", "largest"),
    [
        # How far a pixel that lies 10 below the centre moves, in y and in x.
        ({"shift": 0.1}, (4.1, 4.1)),
        ({"zoom": 0.2}, (2, 0)),
        ({"rotation": 30}, (1.34, 5)),
        ({"shear": 30}, (1.34, 5)),
    ],
)
def test_each_distortion_spans_its_stated_range(distortion, largest):
    moved = np.abs(displacements(only(**distortion))[:, 30, 20])
    assert moved.max(axis=0) == pytest.approx(largest, abs=0.1)


def test_shear_leaves_the_middle_row_alone():
    assert np.abs(displacements(only(shear=30))[:, 20]).max() < 1e-4


def test_elastic_distortion_is_smooth_and_has_its_stated_spread():
    moved = displacements(only(elastic=0.03))[:, 8:-8, 8:-8]
    assert moved.std() == pytest.approx(0.03 * 41, rel=0.05)
    assert np.diff(moved, axis=1).std() < 0.2 * moved.std()


def test_bad_range_is_named():
    with pytest.raises(ValueError, match="'zoom' parameter"):
        Augmentation(zoom=2).apply(np.zeros((1, 4)))


def test_images_that_share_a_draw_move_alike_and_keep_their_places():
    images = np.random.default_rng(0).random((1, 9, 9)) * np.arange(1, 8)[:, None, None]
    warped = Augmentation(shared_by=3).apply(images, random_state=0)
    unit = warped / np.arange(1, 8)[:, None, None]
    same = [np.allclose(unit[i], unit[i + 1], atol=1e-5) for i in range(6)]
    assert same == [True, True, False, True, True, False]


def test_channels_first_images_come_back_that_way():
    images = np.random.default_rng(0).random((2, 3, 7, 6))
    assert_allclose(only().apply(images), images, atol=1e-6)
