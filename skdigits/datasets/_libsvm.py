"""LIBSVM's format, which leaves out zeros and so does not state the images' size."""

import math

import numpy as np

from skdigits._images import likeness, square_side
from skdigits.datasets._dataset import Dataset
from skdigits.datasets._labels import labels_of_array
from skdigits.datasets._sources import File, check_size, unreadable_as
from skdigits.datasets._table import narrow

# Up to this share of an image's height may be blank in every image, at the bottom.
_BLANK_BOTTOM = 0.5


def read_libsvm(source: File) -> Dataset:
    """Read the rows, and restore the blank pixels at either end of them."""
    from sklearn.datasets import load_svmlight_file

    with source.open() as stream, unreadable_as("in LIBSVM's format", source):
        rows, y = load_svmlight_file(stream, zero_based=True)
    rows.data = narrow(rows.data)
    last = rows.shape[1] - 1
    check_size(source, 2 * math.prod(rows.shape) * rows.data.itemsize)
    from_zero = bool(rows.indices.min() == 0)
    stored = rows.toarray()
    if not (side := square_side(last + from_zero)):
        least = math.isqrt(last) + 1
        sides = np.arange(least, min(int(least / _BLANK_BOTTOM**0.5) + 1, last + 1))
        side = int(sides[likeness(stored)[sides].argmax()]) if len(sides) else least
        from_zero = from_zero or _is_centred_from_zero(stored, side)
    stored = stored[:, int(not from_zero) :]
    X = np.pad(stored, [(0, 0), (0, side * side - stored.shape[1])])
    return Dataset(str(source), X, labels_of_array(source, y))


def _is_centred_from_zero(stored: np.ndarray, side: int) -> bool:
    """Whether the ink is better centred with pixels counted from 0 than from 1.

    LIBSVM counts from 1 and scikit-learn from 0, and a blank corner hides which.
    """
    ink = abs(stored.sum(axis=0, dtype=float))

    def off_centre(first: int) -> float:
        across = (np.arange(len(ink)) - first) % side
        # Halfway between the true middle and MNIST's, which is half a pixel further.
        return abs(float(ink @ (across - (side / 2 - 0.25))))

    return off_centre(0) < off_centre(1)
