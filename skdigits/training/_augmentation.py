"""Random distortions of training images."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, gen_batches

from skdigits.training import _rules
from skdigits.training._images import ImageShape, flatten, resolve_image_shape

# Elastic distortion pushes the image about at a grid of this many points a side.
_ELASTIC_GRID = 6
# The warp makes a dozen temporaries, which at this size share the cache.
_PIXELS_PER_WARP = 2**15

_RULES = {
    "rotation": _rules.NON_NEGATIVE,
    "shift": _rules.FRACTION,
    "zoom": _rules.FRACTION,
    "shear": _rules.NON_NEGATIVE,
    "elastic": _rules.FRACTION,
}


@dataclass(eq=False, repr=False)
class Augmentation(BaseEstimator):
    """Random distortions, drawn anew for each training image in each epoch.

    All of them compose into one bilinear warp, whose edges are filled from the
    nearest pixel. Validation and prediction always see clean images.

    Parameters
    ----------
    rotation : float, default=10.0
        Largest rotation either way, in degrees.
    shift : float, default=0.1
        Largest shift either way on each axis, as a fraction of that side.
    zoom : float, default=0.1
        Each axis is scaled by its own factor within ``1 - zoom`` and ``1 + zoom``.
    shear : float, default=0.0
        Largest slant either way, in degrees.
    elastic : float, default=0.0
        Standard deviation of a smooth random displacement, as a fraction of the
        side. About 0.03 imitates an unsteady hand.

    Examples
    --------
    >>> from skdigits import Augmentation, ScratchNetClassifier
    >>> net = ScratchNetClassifier(augmentation=Augmentation(shift=0.05))
    >>> net.set_params(augmentation__rotation=15).augmentation
    Augmentation(rotation=15, shift=0.05)
    """

    rotation: float = 10.0
    shift: float = 0.1
    zoom: float = 0.1
    shear: float = 0.0
    elastic: float = 0.0

    def apply(
        self,
        X: Any,
        *,
        image_shape: Sequence[int] | None = None,
        random_state: int | np.random.Generator | None = None,
    ) -> np.ndarray:
        """Return a randomly distorted copy of each image.

        Parameters
        ----------
        X : array-like of shape (n, n_pixels), (n, h, w) or (n, h, w, c)
            The images.
        image_shape : tuple of int, default=None
            Shape of the images in flat rows. ``None`` means square.
        random_state : int or Generator, default=None
            Seed of the distortions.

        Returns
        -------
        ndarray of float32, shaped like X
        """
        _rules.check_parameters(self, _RULES)
        flat, shape = flatten(X)
        flat = check_array(flat, dtype=np.float32)
        shape = shape or resolve_image_shape(image_shape, flat.shape[1])
        rng = np.random.default_rng(random_state)
        warped = np.empty(flat.shape, dtype=np.float32)
        for rows in gen_batches(len(flat), max(1, _PIXELS_PER_WARP // flat.shape[1])):
            y, x = self._source_points(rows.stop - rows.start, shape, rng)
            warped[rows] = sample_bilinear(flat[rows], shape, y, x)
        return warped.reshape(np.shape(X))

    def _source_points(
        self, n_images: int, shape: ImageShape, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw the point of the original that each pixel of the result shows."""
        height, width, _ = shape
        turn, slant, zoom_y, zoom_x, shift_y, shift_x = rng.uniform(
            -1, 1, (6, n_images)
        )
        turn *= np.radians(self.rotation)
        slant = turn + slant * np.radians(self.shear)
        zoom_y, zoom_x = 1 + self.zoom * zoom_y, 1 + self.zoom * zoom_x
        centre_y = (height - 1) / 2 + self.shift * height * shift_y
        centre_x = (width - 1) / 2 + self.shift * width * shift_x
        # Every distortion is a weighted sum of fixed fields, so one matrix product
        # per axis gives all coordinates.
        for_y = [centre_y, zoom_y * np.cos(slant), zoom_x * np.sin(turn)]
        for_x = [centre_x, -zoom_y * np.sin(slant), zoom_x * np.cos(turn)]
        if self.elastic:
            pushes = self.elastic * rng.standard_normal((2, _ELASTIC_GRID**2, n_images))
            for_y.extend(height * pushes[0])
            for_x.extend(width * pushes[1])
        fields = _fields(height, width)[: len(for_y)]
        y, x = np.array([for_y, for_x], dtype=np.float32).mT @ fields
        return y, x


@lru_cache(maxsize=8)
def _fields(height: int, width: int) -> np.ndarray:
    """Return a constant, two ramps and a grid of smooth bumps, one in each row."""

    def bumps(side: int) -> np.ndarray:
        distance = np.linspace(0, 1, side) - np.linspace(0, 1, _ELASTIC_GRID)[:, None]
        bump = np.exp(-((distance * _ELASTIC_GRID) ** 2) / 2)
        return bump / np.linalg.norm(bump, axis=0)

    y, x = np.indices((height, width)).reshape(2, -1)
    affine = [np.ones_like(y), y - (height - 1) / 2, x - (width - 1) / 2]
    return np.vstack([affine, np.kron(bumps(height), bumps(width))]).astype(np.float32)


def sample_bilinear(
    X: np.ndarray, shape: ImageShape, y: np.ndarray, x: np.ndarray
) -> np.ndarray:
    """Read each image of ``X`` at its own points ``(y, x)``, one per pixel."""
    height, width, channels = shape
    y, x = y.clip(0, height - 1), x.clip(0, width - 1)
    top, left = np.floor(y), np.floor(x)
    y -= top
    x -= left
    corner = (top * width + left).astype(np.intp)
    corner += np.arange(len(X))[:, None] * (height * width)
    # A neighbour past the edge has no weight, but it has to exist.
    pixels = np.concatenate(
        [X.reshape(-1, channels), np.zeros((width + 1, channels), X.dtype)]
    )

    def read(offset: int) -> np.ndarray:
        return pixels[offset:].take(corner, axis=0, mode="clip")

    def blend(start: np.ndarray, end: np.ndarray, share: np.ndarray) -> np.ndarray:
        end -= start
        end *= share[..., None]
        end += start
        return end

    upper = blend(read(0), read(1), x)
    lower = blend(read(width), read(width + 1), x)
    return blend(upper, lower, y).reshape(X.shape)
