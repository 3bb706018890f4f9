"""Fitting an augmentation to the training rows: are they images, and how scaled?"""

import math

import numpy as np

from skdigits._images import ImageShape, Pixels, dense_rows
from skdigits.training._augmentation import Augmentation
from skdigits.training._batches import Distortion
from skdigits.training._warp import RangeWarp

_SAMPLE = 500


def distortion_for(
    augmentation: Augmentation, X: Pixels, shape: ImageShape
) -> Distortion:
    """Return the function that distorts batches of ``X``."""
    warp, sample = augmentation.warp_for(shape), _sample(X)
    if sample.min() >= 0 or abs(sample.mean(axis=0)).max() > 0.5 * sample.std():
        return warp
    # A scaler has centred each column by itself, so a value means something else once
    # it has moved. The warp therefore sees each column within its own range.
    low = np.ravel(dense_rows(X.min(axis=0))).astype(np.float32)
    span = np.ravel(dense_rows(X.max(axis=0))).astype(np.float32) - low
    return RangeWarp(warp, low, span)


def check_is_image(X: Pixels, shape: ImageShape) -> None:
    """Refuse columns whose neighbours have no more in common than any two have."""
    sample = _sample(X)
    spread = sample.std(axis=0)
    if len(sample) < 30 or min(shape[:2]) < 4:
        return
    varies = (spread > 0).reshape(shape)
    z = ((sample - sample.mean(axis=0)) / np.where(spread > 0, spread, 1)).reshape(
        -1, *shape
    )

    def correlations(down: int, across: int) -> np.ndarray:
        products = (z * np.roll(z, (down, across), axis=(1, 2))).mean(axis=0)
        return products[varies & np.roll(varies, (down, across), axis=(0, 1))]

    near = [correlations(0, 1), correlations(1, 0)]
    far = correlations(shape[0] // 2, shape[1] // 2)
    if not all(map(len, (*near, far))) or min(map(np.mean, near)) > far.mean() + 0.15:
        return
    # Noise on a scale of pixels shows no structure at all, for an image or against.
    if sample.min() < 0 or np.mean(near[0] ** 2) > 2 / len(sample):
        raise ValueError(
            f"Augmentation would warp the {X.shape[1]} columns of X as images of "
            f"{shape[0]}x{shape[1]}, but these columns are no image: neighbours do not "
            "resemble each other, as after PCA. Set augmentation=None, or leave out "
            "the step that mixes the pixels. If they are images, pass their "
            "image_shape."
        )


def _sample(X: Pixels) -> np.ndarray:
    return dense_rows(X[:: math.ceil(X.shape[0] / _SAMPLE)]).astype(np.float32)
