"""What values say about themselves: whether they are images, labels or ids."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from skdigits._images import is_square, likeness, square_side, white_above
from skdigits.datasets._table import Table

# Labels that are numbers stay below this, unless they repeat. EMNIST has 62 classes.
_FEW = 64


def counts_up(values: np.ndarray) -> bool:
    """Whether values mostly rise in ones, as the index of joined tables does too."""
    return len(values) > 1 and bool(np.mean(np.diff(values) == 1) > 0.7)


def all_differ(table: Table, column: int) -> bool:
    """Whether no two cells of a column are the same."""
    return len(set(table.cells(column))) == len(table)


def identifies_rows(table: Table, column: int) -> bool:
    """Whether a column holds file names, or too many distinct values for classes."""
    values = table.values(column)
    if np.isnan(values).mean() > 0.5:
        sample = pd.Series(table.cells(column)[:100])
        if sample.str.contains(r"\w\.[A-Za-z]\w{1,3}$").mean() > 0.5:
            return True
        many = len(table) > _FEW or sample.str.contains(r"\d").all()
    elif (values % 1 == 0).all():
        many = len(table) > (10 if counts_up(values) else _FEW) or values.max() >= 100
    else:
        return False
    return bool(many) and all_differ(table, column)


def holds_classes(table: Table, column: int) -> bool:
    """Whether a column could be the label. A few bad cells are reported later."""
    values = table.values(column)
    if table.missing(column).all() or identifies_rows(table, column):
        return False
    numbers = values[np.isfinite(values)]
    if len(numbers) < len(values) / 2:
        return True
    repeats = len(np.unique(numbers)) <= len(numbers) / 2
    return bool(np.mean(numbers % 1 == 0) > 0.8 and (repeats or numbers.max() < _FEW))


def stands_out(table: Table, pixels: Sequence[int]) -> bool:
    """Whether the first of ``pixels`` is rather a label, being so unlike the others."""
    first, near, far, opposite = (table.values(pixels[i]) for i in (0, 1, 2, -1))
    if not _small_and_whole(first).all():
        return False
    unlike = first != near
    enough = unlike.sum() >= 3 or (unlike.all() and first.max() > 1)
    if enough and unlike.mean() >= max(0.4, 4 * np.mean(near != far)):
        return True
    # Ink may reach a corner, but is then stronger further in.
    outdoes = np.mean(first > np.maximum(near, opposite)) > 0.3
    if (
        outdoes
        and len(set(first)) > 3 * len(set(opposite))
        and np.mean(first != opposite) > 0.7
    ):
        return True
    # On grainy or light paper the pixels vary too, but not in small whole numbers.
    return len(set(first)) > 2 and bool(_small_and_whole(near).mean() < 0.1)


def _small_and_whole(values: np.ndarray) -> np.ndarray:
    return np.isin(values, range(_FEW))


def one_hot_rows(block: np.ndarray) -> np.ndarray:
    """Mark the rows that have one high value, among equal low ones."""
    low = np.median(block.min(axis=1))
    high = np.median(block.max(axis=1))
    n_low, n_high = (block == low).sum(axis=1), (block == high).sum(axis=1)
    return (n_high == 1) & (n_low == block.shape[1] - 1) & (-1 <= low < high <= 1)


def row_length(X: np.ndarray) -> int | None:
    """Return the number of pixels in a row of the images, if their values show it."""
    like = likeness(X)
    lags = np.arange(3, X.shape[1] // 3)
    peaks = lags[(like[lags] > like[lags - 1]) & (like[lags] >= like[lags + 1])]
    length = int(peaks[like[peaks].argmax()]) if len(peaks) else 0
    return length if length and min(like[1], like[length]) >= 0.25 else None


def unfilled_row_length(X: np.ndarray) -> int | None:
    """Return the images' row length, if their pixels make no whole number of rows."""
    count = X.shape[1]
    if is_square(count) or count < 48:
        return None
    if not (length := row_length(X)):
        # Few images are a pixel short of a square.
        return (square_side(count + 1) or None) if count > 200 else None
    # A few slanted digits may peak one pixel off.
    near_square = abs(count - length**2) < length
    slack = 0 if near_square or len(X) >= 30 else 1
    fits = any(count % n == 0 for n in range(length - slack, length + slack + 1))
    return None if fits else length


def summary_row(X: np.ndarray) -> int | None:
    """Find a row that sums or averages the others, as spreadsheets add one."""
    if len(X) < 3:
        return None
    peaks = X.max(axis=1)
    white = max(white_above(float(np.median(peaks))), 1)
    if X.dtype != np.uint8 or white < 255:
        for row in np.flatnonzero(peaks > 1.5 * white)[:100].tolist():
            if X.min(initial=0) >= 0 and np.mean(X[row] > 1.5 * white) > 0.1:
                return row
    # Looking at a few inked columns first saves summing them all.
    for row in (len(X) - 1, 0):
        inked = np.flatnonzero(X[row])
        if len(inked) and all(_sums_up(X[:, c], row) for c in (inked[:8], slice(None))):
            return row
    return None


def _sums_up(X: np.ndarray, row: int) -> bool:
    values = X[row].astype(float)
    total = X.sum(axis=0, dtype=float) - values
    rounding = 0.501 if X.max() > 1 and (values % 1 == 0).all() else 0.006
    if np.allclose(values, total, rtol=1e-4):
        return True
    is_mean = np.allclose(values, total / (len(X) - 1), rtol=0, atol=rounding)
    return is_mean and (
        X.shape[1] <= 8 or not np.allclose(values, X[1], atol=4 * rounding)
    )
