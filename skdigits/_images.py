"""The geometry of rows of pixels."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import scipy
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: Images as rows of pixels.
Pixels: TypeAlias = "np.ndarray | csr_array"
#: Height, width and channels.
ImageShape = tuple[int, int, int]

#: The values that stand for full ink, on the scales that pixels usually come in.
WHITES = (1, 16, 255, 4095, 65535)

# A megabyte of float32 stays in the cache between one pass over it and the next.
_PIXELS_PER_CHUNK = 2**18
_MOST_CHANNELS = 4
#: With fewer columns, rows are features and not images, and may hold anything.
FEWEST_PIXELS = 36
#: Matrix products are up to a third quicker on a multiple of this many images.
VECTOR = 16


def square_side(count: int) -> int:
    """Return the side of a square of ``count`` pixels, or 0 if they make none."""
    side = math.isqrt(max(count, 0))
    return side if side * side == count else 0


def is_square(count: int) -> bool:
    """Whether ``count`` pixels make a square image."""
    return square_side(count) > 0


def size_difference(n_pixels: int, n_trained: int) -> str | None:
    """Say how images differ in size from the training images, if they do."""
    given, trained = (
        f"{side}x{side}" if (side := square_side(n)) else f"{n} pixels"
        for n in (n_pixels, n_trained)
    )
    return (
        None
        if given == trained
        else f"images of {given}, but the model was trained on {trained}"
    )


def white_above(value: float) -> float:
    """Return the least of the usual whites that ``value`` does not exceed."""
    return next((white for white in WHITES if value <= white), value)


def rows_per_chunk(n_columns: int) -> int:
    """Return how many rows of this width are worked on at a time."""
    return max(1, _PIXELS_PER_CHUNK // n_columns)


def even_cuts(n_rows: int, n_parts: int, unit: int = 1) -> np.ndarray:
    """Return the edges of parts that are as even as whole ``unit``s of rows allow.

    >>> even_cuts(100, 3).tolist(), even_cuts(100, 3, 16).tolist()
    ([0, 33, 66, 100], [0, 32, 64, 100])
    """
    unit = unit if n_rows >= 2 * unit * n_parts else 1
    n_units = -(-n_rows // unit)
    return np.minimum(np.arange(n_parts + 1) * n_units // n_parts * unit, n_rows)


def dense_rows(X: Pixels) -> np.ndarray:
    """Return a few rows as an array, if they are sparse."""
    return X if isinstance(X, np.ndarray) else X.toarray()


def chunks(X: Pixels, size: int | None = None) -> Iterator[np.ndarray]:
    """Yield the rows of ``X`` as arrays, a bounded number at a time."""
    size = size or rows_per_chunk(X.shape[1])
    for start in range(0, X.shape[0], size):
        yield dense_rows(X[start : start + size])


def likeness(X: np.ndarray) -> np.ndarray:
    """Return how well pixels correlate with those 0, 1, 2, ... columns further on.

    In images it peaks at the length of a pixel row, where one lies below the other.
    """
    sample = X[:: math.ceil(X.size / 2**18)].astype(float)
    sample -= sample.mean(axis=1, keepdims=True)
    power = (abs(scipy.fft.rfft(sample, 2 * X.shape[1])) ** 2).sum(axis=0)
    products = scipy.fft.irfft(power)[: X.shape[1]]
    return products / (products[0] or 1)


def is_channels_first(shape: Sequence[int]) -> bool:
    """Whether a stack of images is ``(n, c, h, w)``, as PyTorch keeps them."""
    return len(shape) == 4 and shape[1] <= _MOST_CHANNELS < min(shape[2:])


def flatten(X: ArrayLike) -> tuple[Any, ImageShape | None]:
    """Turn a stack of images into rows, and return the images' shape too.

    Anything else comes back as it is, with ``None`` for a shape.
    """
    if isinstance(X, list | tuple) and X and np.ndim(X[0]) >= 2:
        X = np.asarray(X)
    if getattr(X, "ndim", 2) not in (3, 4):
        return X, None
    images = np.asarray(X)
    if is_channels_first(images.shape):
        images = np.moveaxis(images, 1, 3)
    height, width, channels = (*images.shape[1:], 1)[:3]
    rows = images.reshape(len(images), height * width * channels)
    return rows, (height, width, channels)


def channels_last_order(shape: ImageShape) -> np.ndarray:
    """Return the order of columns that turns channels-first rows into channels-last."""
    return np.arange(math.prod(shape)).reshape(shape[2], -1).T.ravel()


def border_weights(shape: ImageShape) -> np.ndarray:
    """Return the weights that make a row's mean that of its image's border."""
    is_border = np.ones(shape, np.float32)
    is_border[1:-1, 1:-1] = 0
    return is_border.ravel() / is_border.sum()


def resolve_image_shape(requested: Sequence[int] | None, n_columns: int) -> ImageShape:
    """Work out the shape of the images that rows of ``n_columns`` hold.

    >>> resolve_image_shape(None, 784), resolve_image_shape((1, -1), 5)
    ((28, 28, 1), (1, 5, 1))
    """
    if requested is None:
        if not (side := square_side(n_columns)):
            raise ValueError(
                f"X has {n_columns} columns, which is not a square image. If one "
                "column is the label, drop it; otherwise pass "
                "image_shape=(height, width)."
            )
        return side, side, 1
    if is_channels_first((1, *requested)):
        requested = (*requested[1:], requested[0])
    try:
        height, width, channels = np.empty(n_columns).reshape((*requested, 1)[:3]).shape
    except ValueError:
        raise ValueError(
            f"X has {n_columns} columns, which does not fit "
            f"image_shape={tuple(requested)}."
        ) from None
    return height, width, channels
