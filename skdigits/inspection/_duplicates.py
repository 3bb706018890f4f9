"""Copies of images, exact or shifted by a pixel, in time that grows with the rows."""

from itertools import product

import numpy as np
import pandas as pd

from skdigits._images import chunks

# The unshifted window comes first, so that an exact copy is called one.
_SHIFTS = sorted(product((-1, 0, 1), repeat=2), key=any)


def duplicates(images: np.ndarray, test: np.ndarray | None) -> pd.DataFrame:
    """Pair each image and each test image with the first image that it copies.

    A shift loses or wraps an edge, so images match if the inside of one is a window of
    the other. Windows are compared by a hash, which is a sum with random weights.
    """
    hashes = _hashes(images)
    pairs = [_matches(hashes, hashes).query("row < other").assign(in_test=False)]
    if test is not None:
        pairs.append(_matches(hashes, _hashes(test)).assign(in_test=True))
    return pd.concat(pairs, ignore_index=True)[["row", "other", "in_test", "shifted"]]


def _matches(rows: np.ndarray, others: np.ndarray) -> pd.DataFrame:
    """Return, for each of ``others``, the first of ``rows`` that it matches."""
    keys, first = np.unique(rows[:, 0], return_index=True)
    found = pd.Index(keys).get_indexer(others.ravel()).reshape(others.shape)
    candidates = np.where(found < 0, len(rows), first[found])
    (other,) = np.nonzero(candidates.min(axis=1) < len(rows))
    shift = candidates[other].argmin(axis=1)
    row = candidates[other, shift]
    return pd.DataFrame({"row": row, "other": other, "shifted": shift > 0})


def _hashes(images: np.ndarray) -> np.ndarray:
    """Return a number for each of an image's nine windows."""
    _, height, width, channels = images.shape
    rng = np.random.default_rng(0)
    inside = rng.integers(
        2**64, size=(height - 2, width - 2, channels), dtype=np.uint64
    )
    weights = [
        np.pad(inside, [(1 + y, 1 - y), (1 + x, 1 - x), (0, 0)]) for y, x in _SHIFTS
    ]
    matrix = np.reshape(weights, (len(weights), -1))
    # Integers wrap around exactly, whichever rows come together.
    rows = images.reshape(len(images), -1)
    bits = ((chunk.astype(np.float32) + 0).view(np.uint32) for chunk in chunks(rows))
    return np.vstack(
        [np.einsum("ij,kj->ik", b.astype(np.uint64), matrix) for b in bits]
    )
