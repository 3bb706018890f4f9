"""Finding the printed lines of ruled and grid paper."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

_BINS = 32
# The steepest slope of a line that is looked for: 17 degrees.
_MAX_SLOPE = 0.3


def ruling(ink: np.ndarray, faintest: float) -> np.ndarray:
    """Return the part of ``ink`` that lies in thin lines right across the picture."""
    return np.maximum(_across(ink, faintest), _across(ink.T, faintest).T)


def _across(ink: np.ndarray, faintest: float) -> np.ndarray:
    """Find the lines that run from left to right.

    Every straight path across the picture gets the strength that it keeps nearly all
    the way. A pen stroke ends somewhere, and so gives its path none.
    """
    height, width = ink.shape
    if width < 2 * _BINS:
        return np.zeros_like(ink)
    starts = np.arange(_BINS) * width // _BINS
    binned = np.maximum.reduceat(ink, starts, axis=1)
    # A little slack lets a path follow a page that is not quite flat.
    slack = ndimage.maximum_filter1d(binned, 3, axis=0)
    reach = int(_MAX_SLOPE * width / 2)
    # Off the top or bottom, a path counts as unbroken: a sloping line may leave there.
    padded = np.pad(slack, [(reach, reach), (0, 0)], constant_values=np.inf)
    rises = np.arange(-reach, reach + 1, 2)
    offsets = reach + np.rint(np.outer(rises, np.linspace(-1, 1, _BINS))).astype(int)
    bins = np.arange(_BINS)
    shifted = sliding_window_view(padded.T.copy(), height, axis=1)
    # Counting is cheap, and leaves few paths to be sorted.
    inked = sliding_window_view(faintest < padded.T, height, axis=1)[bins, offsets]
    slope, row = np.nonzero(inked.sum(axis=1, dtype=np.uint8) >= _BINS - _BINS // 6)
    paths = shifted[bins, offsets[slope], row[:, None]]
    ordered = np.sort(paths, axis=1)
    ends = np.minimum(np.maximum(*paths.T[:2]), np.maximum(*paths.T[-2:]))
    kept, typical = np.minimum(ordered[:, _BINS // 6], ends), ordered[:, _BINS // 2 - 1]
    # A true line is about as strong everywhere as at its weakest.
    strength = np.where(kept > 0.4 * typical, typical, kept)
    strength[np.isinf(strength)] = 0  # The path all but misses a very flat picture.
    found = np.zeros(padded.shape, padded.dtype)
    places = (offsets[slope] + row[:, None]) * _BINS + bins
    np.maximum.at(found.ravel(), places.ravel(), strength.repeat(_BINS))
    lines = found[reach : reach + height]
    # What is thick is a stroke of a digit that fills the picture.
    lines = ndimage.white_tophat(lines, (max(height, width) // 25 + 7, 1))
    return lines.repeat(np.diff(starts, append=width), axis=1)
