"""The mathematics of augmentation: one bilinear warp for all distortions."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
from scipy import sparse

from skdigits._images import ImageShape

# Elastic distortion pushes the image about at a grid of this many points a side.
_ELASTIC_GRID = 6
# The warp makes a dozen temporaries, which at this size share the cache.
_PIXELS_PER_WARP = 2**15


@dataclass(frozen=True)
class Warp:
    """The settings of an :class:`~skdigits.Augmentation`, for images of a ``shape``."""

    shape: ImageShape
    rotation: float
    shift: float
    zoom: float
    shear: float
    elastic: float
    shared_by: int

    def __call__(self, X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Distort flat rows that are known to be sound, as those of a batch are."""
        shape = self.shape
        size, n_pixels = min(self.shared_by, len(X)), shape[0] * shape[1]
        n_draws = -(-len(X) // size)
        if spare := n_draws * size - len(X):
            X = np.concatenate([X, X[:spare]])
        # The images that share a draw become the channels of one image.
        groups = X.reshape(n_draws, size, n_pixels, -1).swapaxes(1, 2)
        # In memory the batch comes last, as the NumPy engine wants it.
        warped = np.empty((n_pixels, shape[2], n_draws, size), np.float32)
        step = max(1, _PIXELS_PER_WARP // n_pixels)
        for start in range(0, n_draws, step):
            images = groups[start : start + step].astype(np.float32, order="C")
            y, x = self._source_points(len(images), rng)
            values = sample_bilinear(images.reshape(len(y), *shape[:2], -1), y, x)
            by_pixel = values.reshape(images.shape).transpose(1, 3, 0, 2)
            warped[:, :, start : start + step] = by_pixel
        return warped.reshape(X.shape[::-1]).T[: len(X) - spare]

    def _source_points(
        self, n_images: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw the point of the original that each pixel of the result shows."""
        height, width, _ = self.shape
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


def sample_bilinear(images: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Read each of ``(n, h, w, c)`` images at its own points ``(y, x)``.

    A point blends its four neighbours, so all is one product with a sparse matrix.
    """
    n_images, height, width, channels = images.shape
    y, x = y.clip(0, height - 1), x.clip(0, width - 1)
    # A point on the last row or column blends from the one before.
    top, left = (
        np.floor(y).clip(0, max(height - 2, 0)),
        np.floor(x).clip(0, max(width - 2, 0)),
    )
    down, across = (y - top).ravel(), (x - left).ravel()
    corner = (top * width + left).astype(np.int32)
    corner += np.arange(n_images, dtype=np.int32)[:, None] * (height * width)
    right, below = int(width > 1), width * (height > 1)
    columns = np.empty((y.size, 4), np.int32)
    for i, offset in enumerate((0, right, below, below + right)):
        np.add(corner.ravel(), offset, out=columns[:, i])
    up, back = 1 - down, 1 - across
    shares = np.empty((y.size, 4), np.float32)
    for i, (a, b) in enumerate(product((up, down), (back, across))):
        np.multiply(a, b, out=shares[:, i])
    starts = np.arange(0, shares.size + 1, 4, dtype=np.int32)
    blend = sparse.csr_array(
        (shares.ravel(), columns.ravel(), starts), (y.size, n_images * height * width)
    )
    return (blend @ images.reshape(-1, channels)).reshape(*y.shape, channels)


@dataclass(frozen=True)
class RangeWarp:
    """A warp of columns that each have a range, from ``low`` over a ``span``."""

    warp: Warp
    low: np.ndarray
    span: np.ndarray

    def __call__(self, X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        unit = (X - self.low) / np.where(self.span > 0, self.span, 1)
        return self.warp(unit, rng) * self.span + self.low
