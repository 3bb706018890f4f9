"""Rows and columns that show only in how the writing is aligned."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import ndimage

from skdigits.reading._flattening import Flattening
from skdigits.reading._ink import Line

# Rows lie apart by at least this share of the height of their writing.
_ROW_GAP = 0.8
# Between two columns, at most this share as many rows have writing as on either side.
_VALLEY = 0.3
_SLOPES = np.linspace(-0.25, 0.25, 51)


class Words(NamedTuple):
    """The ends, the middle and the height of runs of writing, on a flattened sheet."""

    left: np.ndarray
    right: np.ndarray
    y: np.ndarray
    height: np.ndarray

    @classmethod
    def of(cls, lines: Sequence[Line], flattening: Flattening) -> Self:
        ends = flattening.flat(ends_of(lines))
        heights = np.array([line.height for line in lines])
        return cls(ends[:, 0, 0], ends[:, 1, 0], ends[..., 1].mean(axis=1), heights)

    @property
    def x(self) -> np.ndarray:
        return (self.left + self.right) / 2

    def only(self, chosen: np.ndarray) -> "Words":
        return Words(*(field[chosen] for field in self))


def ends_of(lines: Sequence[Line]) -> np.ndarray:
    """Return both ends of each line, as ``(n, 2, 2)``."""
    ends = [[(x, line.y_at(x)) for x in (line.left, line.right)] for line in lines]
    return np.reshape(ends, (-1, 2, 2))


def row_borders(words: Words) -> np.ndarray:
    """Return the heights between the rows that the words stand in."""
    height = np.median(words.height)
    step, top = height / 10, words.y.min() - height
    places = ((words.y - top) / step).astype(int)
    counts = np.bincount(places, minlength=places.max() + 10).astype(float)
    density = ndimage.gaussian_filter1d(counts, 2.8, mode="constant")
    rises = np.diff(density, prepend=0, append=0) > 0
    heights = density * (rises[:-1] & ~rises[1:])
    is_peak = heights == ndimage.maximum_filter1d(heights, 2 * int(10 * _ROW_GAP) + 1)
    peaks = top + step * np.flatnonzero(is_peak & (heights > 0))
    peaks = peaks[np.diff(peaks, prepend=-np.inf) > _ROW_GAP * height]
    return (peaks[1:] + peaks[:-1]) / 2


def column_borders(words: Words, rows: np.ndarray, narrowest: float) -> np.ndarray:
    """Return the gaps that run down between words in these ``rows``.

    A gap is at least ``narrowest`` heights wide, and has two rows or more on each side.
    """
    height = np.median(words.height)
    step, start = height / 8, words.left.min()
    lefts, rights = ((ends - start) / step for ends in (words.left, words.right))
    _, rows = np.unique(rows, return_inverse=True)
    covered = np.zeros((rows.max() + 1, int(rights.max()) + 2), bool)
    for row, left, right in zip(rows, lefts, rights, strict=True):
        covered[row, int(left) : int(right) + 1] = True
    counts = ndimage.maximum_filter1d(
        covered, max(1, round(8 * narrowest)), axis=1
    ).sum(0)
    return start + step * np.array(_valleys(counts), float)


def _valleys(counts: np.ndarray) -> list[float]:
    """Return the middle of each dip that is deep against the peaks on both sides."""
    found: list[float] = []
    bottom: list[int] = []
    peak, low = 0, np.inf
    for i, count in enumerate(counts.tolist()):
        if bottom and count >= 2 and low <= _VALLEY * min(peak, count):
            found.append(float(np.median(bottom)) + 0.5)
            peak, low, bottom = count, np.inf, []
        elif count > peak:
            peak, low, bottom = count, np.inf, []
        elif peak >= 2 and count <= low:
            low, bottom = count, [*bottom, i] if count == low else [i]
    return found


def levelled(lines: Sequence[Line], guides: Sequence[np.ndarray]) -> Flattening:
    """Return the coordinates that align words best, helped by any ruled ``guides``."""
    ends = ends_of(lines)
    middles, height = ends.mean(axis=1), np.median([line.height for line in lines])
    slope = _sharpest(middles[:, 1], middles[:, 0], height / 3, 0.0)
    lean = _sharpest(middles[:, 0], middles[:, 1], height / 2, -slope)
    flattening = Flattening.around(ends.reshape(-1, 2), (lean, slope))
    if len(guides) > 2:
        flattening = flattening.fitted(1, guides, height / 10)
    for _ in range(2):
        words = Words.of(lines, flattening)
        rows = np.searchsorted(row_borders(words), words.y)
        groups = [middles[rows == row] for row in np.unique(rows)]
        flattening = flattening.fitted(1, [*groups, *guides], height / 4)
    return flattening


def _sharpest(
    across: np.ndarray, along: np.ndarray, blur: float, usual: float
) -> float:
    """Return the slope at which points crowd into the narrowest bands."""
    sharpness = []
    for slope in usual + _SLOPES:
        places = (across - slope * along) / blur * 3
        counts = np.bincount((places - places.min()).astype(int)).astype(float)
        sharpness.append(
            (ndimage.gaussian_filter1d(counts, 2, mode="constant") ** 2).sum()
        )
    # Steep diagonals line up too, so a slope has to earn its steepness.
    return float(usual + _SLOPES[np.argmax(sharpness * (1 - 3 * _SLOPES**2))])
