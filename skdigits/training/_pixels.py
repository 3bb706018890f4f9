"""The scale of a set of images, and whether each of some other images shares it."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skdigits._images import (
    FEWEST_PIXELS,
    WHITES,
    ImageShape,
    Pixels,
    border_weights,
    chunks,
    dense_rows,
)
from skdigits.architecture._architecture import ImageScaling

# A network misreads ink of less than this share of the faintest that it has seen,
_FAINT = 0.6
# and paper that is further than this share of the range from any that it has seen.
_OTHER_PAPER = 0.08
# Ink on paper spreads over more than this share of its range. A speck or a feature's
# rare extremes do not.
_TWO_TONED = 0.12
# An image's paper is the mean of its two sides, to within this many times their spread.
_GRAIN = 3


@dataclass(frozen=True)
class PixelStatistics:
    """A few numbers that describe all pixels of a set of images together.

    ``faintest`` is the least contrast of an image. ``paper`` is the darkest and the
    lightest paper, or ``None`` if the rows are not ink on paper.
    """

    low: float
    high: float
    mean: float
    std: float
    faintest: float = 0.0
    paper: tuple[float, float] | None = None

    @classmethod
    def of(cls, X: Pixels, shape: ImageShape | None = None) -> Self:
        """Measure the rows of ``X`` in bounded memory."""
        rows = np.hstack([_measure(chunk, shape) for chunk in chunks(X)])
        floors, peaks, means, stds, papers, grains = rows
        low, high = float(floors.min()), float(peaks.max())
        std = math.sqrt(np.mean(stds**2) + means.var())
        inked = stds > _TWO_TONED * (peaks - floors)
        if std <= _TWO_TONED * (high - low) or not inked.any():
            return cls(low, high, float(means.mean()), std)
        usual = float(np.median(papers))
        paper = (
            float((papers + _GRAIN * grains)[inked].min(initial=usual)),
            float((papers - _GRAIN * grains)[inked].max(initial=usual)),
        )
        faintest = float((peaks - floors)[inked].min())
        return cls(low, high, float(means.mean()), std, faintest, paper)

    @classmethod
    def of_ranges(cls, lows: np.ndarray, highs: np.ndarray) -> Self:
        """Estimate the statistics of digits from the columns' ranges alone."""
        low, high = float(lows.min()), float(highs.max())
        # Ink never reaches some pixels, and covers about a quarter of an image.
        quiet = highs - lows <= np.quantile(highs - lows, 0.05)
        paper = float((lows + highs)[quiet].mean() / 2)
        mean = paper + (low + high - 2 * paper) / 4
        return cls(low, high, mean, (high - low) / 3).on_paper(paper)

    def on_paper(self, paper: float) -> Self:
        """Estimate what no image is at hand to tell, from the paper's mean alone."""
        span = self.high - self.low
        is_plain = min(paper - self.low, self.high - paper) < _OTHER_PAPER * span
        if not is_plain or self.std <= _TWO_TONED * span:
            return self
        margin = _OTHER_PAPER * span
        return replace(self, faintest=span / 2, paper=(paper - margin, paper + margin))

    def scaling(self, method: str | None) -> tuple[float, float]:
        """Return the ``factor`` and ``offset`` of ``factor * pixel + offset``."""
        if method is None:
            return 1.0, 0.0
        spread = self.high - self.low if method == "range" else self.std
        factor = 1.0 / (spread or 1.0)
        return factor, -self.mean * factor

    def difference(self, X: Pixels, shape: ImageShape | None = None) -> str | None:
        """Say which rows are on another scale or other paper, if any are.

        Each row is judged by itself. Blank, noisy and occluded images are fair.
        """
        if X.shape[1] < FEWEST_PIXELS or not self.std:
            return None
        verdicts = np.hstack([self._judge(chunk, shape) for chunk in chunks(X)])
        if not (n_wrong := len(wrong := np.flatnonzero(verdicts))):
            return None
        place = f"{n_wrong:,} of {X.shape[0]:,} rows, from row {wrong[0]} on"
        examples = dense_rows(X[wrong[:256]])
        _, _, means, _, papers, _ = _measure(examples, shape).mean(axis=1)
        if self.paper and (papers > means) != (self.paper[0] > self.mean):
            ways = ["dark ink on light", "light ink on dark"]
            given, trained = ways if papers > means else ways[::-1]
            return (
                f"{given} ({place}), but the model was trained on the opposite "
                f"polarity, {trained}"
            )
        given = _scale(float(examples.min()), float(examples.max()))
        return (
            f"pixels on the scale {given}, but the model was trained on "
            f"{_scale(self.low, self.high)} ({place})"
        )

    def _judge(self, X: np.ndarray, shape: ImageShape | None) -> np.ndarray:
        """Mark the rows that differ."""
        floors, peaks = X.min(axis=1).astype(float), X.max(axis=1).astype(float)
        # Columns that were centred are negative somewhere in each row.
        is_centred = self.low < 0 and abs(self.mean) < 0.1 * self.std
        wrong = is_centred & (floors >= 0)
        # A scaler gives a few huge values where training saw little ink, but most of
        # what stands out from the paper is then still moderate.
        limit = max(self.mean + 8 * self.std, 2 * self.high)
        if (huge := peaks > limit).any():
            far = np.mean(X[huge] > limit, axis=1)
            moderate = np.mean(X[huge] > self.mean + 1.2 * self.std, axis=1) - far
            wrong[huge] |= far > np.maximum(0.03, moderate)
        if (faint := peaks - floors < _FAINT * self.faintest).any():
            is_speck = X[faint].std(axis=1) <= _TWO_TONED * (peaks - floors)[faint]
            wrong[faint] |= ~is_speck
        if self.paper is not None:
            papers, grains = _paper(X, shape)
            slack = _GRAIN * grains + _OTHER_PAPER * (self.high - self.low)
            wrong |= (papers < self.paper[0] - slack) | (papers > self.paper[1] + slack)
        return wrong & (peaks > floors)


def is_ink_on_paper(X: Pixels, shape: ImageShape) -> bool:
    """Whether nearly all images show plainly which is the ink, and agree on that."""
    sample = dense_rows(X[:: math.ceil(X.shape[0] / 1000)]).astype(float)
    sample = sample[np.ptp(sample, axis=1) > 0]
    if X.shape[1] < FEWEST_PIXELS or not len(sample):
        return False
    z = (sample - sample.mean(axis=1, keepdims=True)) / sample.std(
        axis=1, keepdims=True
    )
    skews = (z * z * z).mean(axis=1)
    polarity = ImageScaling.skew_weight * skews - z @ border_weights(shape)
    sign = np.sign(np.median(polarity))
    return bool(np.mean((sign * polarity > 0) & (sign * skews > 0)) > 0.9)


def _measure(X: np.ndarray, shape: ImageShape | None) -> np.ndarray:
    """Return each row's floor, peak, mean, spread, paper and grain."""
    floors, peaks = X.min(axis=1).astype(float), X.max(axis=1).astype(float)
    low, span = floors.min(), np.ptp([floors, peaks]) or 1.0
    unit = X.astype(np.float32, copy=False)
    if low or not 2**-16 < span < 2**16:
        # Within [0, 1], float32 sums neither overflow nor cancel.
        unit = ((X - low) / span).astype(np.float32)
    else:
        span = 1.0
    means = np.einsum("ij->i", unit).astype(float) / X.shape[1]
    squares = np.vecdot(unit, unit).astype(float) / X.shape[1]
    stds = np.sqrt(np.maximum(squares - means**2, 0))
    return np.array([floors, peaks, low + span * means, span * stds, *_paper(X, shape)])


def _paper(X: np.ndarray, shape: ImageShape | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the spread of each image's first and last column."""
    _, width, channels = shape or (0, math.isqrt(X.shape[1]), 1)
    x = np.arange(X.shape[1]) // channels % width
    sides = X.T[(x == 0) | (x == width - 1)].astype(float)
    return sides.mean(axis=0), sides.std(axis=0)


def _scale(low: float, high: float) -> str:
    """Name a range: a usual one, if it is near. Few images reach its very top."""
    white = next((white for white in WHITES if 0.7 * white < high <= white), None)
    if white and 0 <= low < 0.02 * white:
        return f"0-{white}"
    return f"{low:.3g} to {high:.3g}"
