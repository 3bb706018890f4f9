"""LIBSVM's format, which leaves out zeros and so does not state the images' size."""

import math
import os

import numpy as np

from skdigits._images import likeness
from skdigits.datasets._dataset import Dataset
from skdigits.datasets._evidence import row_length
from skdigits.datasets._labels import labels_of_array
from skdigits.datasets._sources import File, check_size, unreadable_as
from skdigits.datasets._table import narrow


def read_libsvm(source: File) -> Dataset:
    """Read the rows, and restore the blank pixels at either end of them."""
    from sklearn.datasets import load_svmlight_file

    with source.open() as stream:
        with unreadable_as("in LIBSVM's format", source):
            rows, y = load_svmlight_file(stream, zero_based=True)
        stream.seek(-1, os.SEEK_END)
        if stream.read() not in b"\r\n":
            raise ValueError(
                f"{source} seems truncated: it ends within row {len(y)}. If that row "
                "is whole, add a line break after it."
            )
    rows.data = narrow(rows.data)
    check_size(source, 2 * math.prod(rows.shape) * rows.data.itemsize)
    from_zero = bool(rows.indices.min() == 0)
    stored = rows.toarray()
    n_seen = stored.shape[1] - (not from_zero)
    side = _side(source, stored, n_seen)
    if not from_zero and n_seen < side * side:
        from_zero = _is_centred_from_zero(stored, side)
    stored = stored[:, int(not from_zero) :]
    X = np.pad(stored, [(0, 0), (0, side * side - stored.shape[1])])
    return Dataset(str(source), X, labels_of_array(source, y))


def _side(source: File, stored: np.ndarray, n_seen: int) -> int:
    """Return the side of the square images, whose last pixels may all be blank."""
    least = math.isqrt(n_seen - 1) + 1
    if not (length := row_length(stored)):
        if least * least == n_seen:
            return least
    else:
        # A few slanted digits may peak one pixel off.
        slack = int(len(stored) < 30)
        sides = np.arange(max(least, length - slack), length + slack + 1)
        if len(sides):
            side = int(sides[likeness(stored)[sides].argmax()])
            above = stored.any(axis=0).argmax() // side
            below = side - math.ceil(n_seen / side)
            if below - above <= side / 4:
                return side
    width = f", in rows of {length}," if length else ""
    raise ValueError(
        f"{source} has {n_seen} pixels{width} which make no square image, and LIBSVM's "
        "format does not state a shape. Read it with scikit-learn's load_svmlight_file"
        "(path, n_features=height * width), and save the images with numpy.savez, as x "
        "of shape (n, height, width) and y."
    )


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
