"""The geometry and the scale of rows of pixels."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

#: Height, width and channels.
ImageShape = tuple[int, int, int]

# A megabyte of float32 stays in the cache between one pass over it and the next.
_PIXELS_PER_CHUNK = 2**18


def rows_per_chunk(n_columns: int) -> int:
    """Return how many rows of this width are worked on at a time."""
    return max(1, _PIXELS_PER_CHUNK // n_columns)


def chunks(X: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the rows of ``X`` as float32, a bounded number at a time."""
    for rows in gen_batches(len(X), rows_per_chunk(X.shape[1])):
        yield X[rows].astype(np.float32, order="C", copy=False)


def flatten(X: Any) -> tuple[Any, ImageShape | None]:
    """Turn a stack of images into rows, and return the images' shape too.

    Anything else comes back as it is, with ``None`` for a shape.
    """
    if isinstance(X, list | tuple) and X and np.ndim(X[0]) >= 2:
        X = np.asarray(X)
    if getattr(X, "ndim", 2) not in (3, 4):
        return X, None
    images = np.asarray(X)
    height, width, channels = (*images.shape[1:], 1)[:3]
    return images.reshape(len(images), height * width * channels), (
        height,
        width,
        channels,
    )


def resolve_image_shape(requested: Sequence[int] | None, n_columns: int) -> ImageShape:
    """Work out the shape of the images that rows of ``n_columns`` hold.

    >>> resolve_image_shape(None, 784), resolve_image_shape((1, -1), 5)
    ((28, 28, 1), (1, 5, 1))
    """
    if requested is None:
        side = math.isqrt(n_columns)
        if side * side != n_columns:
            raise ValueError(
                f"X has {n_columns} columns, which is not a square image. If one "
                "column is the label, drop it; otherwise pass "
                "image_shape=(height, width)."
            )
        return side, side, 1
    try:
        height, width, channels = np.empty(n_columns).reshape((*requested, 1)[:3]).shape
    except ValueError:
        raise ValueError(
            f"X has {n_columns} columns, which does not fit "
            f"image_shape={tuple(requested)}."
        ) from None
    return height, width, channels


@dataclass(frozen=True)
class PixelStatistics:
    """Four numbers that describe all pixels of a set of images together."""

    low: float
    high: float
    mean: float
    std: float

    @classmethod
    def of(cls, X: np.ndarray) -> "PixelStatistics":
        """Measure the rows of ``X`` in bounded memory."""
        low, high = float(X.min()), float(X.max())
        span = high - low or 1.0
        total = squares = 0.0
        for chunk in chunks(X):
            # Within [0, 1], float32 sums neither overflow nor cancel.
            unit = chunk - low
            unit /= span
            total += float(np.einsum("ij->i", unit).sum(dtype=float))
            squares += float(np.einsum("ij,ij->i", unit, unit).sum(dtype=float))
        mean = total / X.size
        variance = max(squares / X.size - mean**2, 0.0)
        return cls(low, high, low + span * mean, span * math.sqrt(variance))

    def scaling(self, method: str | None) -> tuple[float, float]:
        """Return the ``factor`` and ``offset`` of ``factor * pixel + offset``."""
        if method is None:
            return 1.0, 0.0
        spread = self.std if method == "standard" else self.high - self.low
        factor = 1.0 / (spread or 1.0)
        return factor, -self.mean * factor
