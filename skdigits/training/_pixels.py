"""The scale of a set of images, and whether other images share it."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skdigits._images import WHITES, chunks, dense_rows

# With fewer columns, rows are features and not images, and may hold anything.
_FEWEST_PIXELS = 36
_SAMPLE = 256


@dataclass(frozen=True)
class PixelStatistics:
    """A few numbers that describe all pixels of a set of images together.

    ``corners`` is the mean of the images' corners, which shows the paper.
    """

    low: float
    high: float
    mean: float
    std: float
    corners: float | None = None

    @classmethod
    def of(cls, X: Any) -> Self:
        """Measure the rows of ``X`` in bounded memory."""
        low, high = float(X.min()), float(X.max())
        span = high - low or 1.0
        total = squares = 0.0
        for chunk in chunks(X):
            # Within [0, 1], float32 sums neither overflow nor cancel.
            unit = chunk.astype(np.float32)
            if low or span > 2**16:
                unit -= low
            unit *= np.float32(1 / span)
            total += float(np.einsum("ij->i", unit).sum(dtype=float))
            squares += float(np.vecdot(unit, unit).sum(dtype=float))
        mean = total / math.prod(X.shape)
        std = math.sqrt(max(squares / math.prod(X.shape) - mean**2, 0.0))
        corners = float(_corners(_sample(X)).mean())
        return cls(low, high, low + span * mean, span * std, corners)

    @classmethod
    def of_ranges(cls, lows: np.ndarray, highs: np.ndarray) -> Self:
        """Estimate the statistics of digits from the columns' ranges alone."""
        low, high = float(lows.min()), float(highs.max())
        # Ink never reaches some pixels, and covers about a quarter of an image.
        quiet = highs - lows <= np.quantile(highs - lows, 0.05)
        paper = float((lows + highs)[quiet].mean() / 2)
        return cls(
            low, high, paper + (low + high - 2 * paper) / 4, (high - low) / 3, paper
        )

    def scaling(self, method: str | None) -> tuple[float, float]:
        """Return the ``factor`` and ``offset`` of ``factor * pixel + offset``."""
        if method is None:
            return 1.0, 0.0
        spread = self.std if method == "standard" else self.high - self.low
        factor = 1.0 / (spread or 1.0)
        return factor, -self.mean * factor

    @property
    def is_centred(self) -> bool:
        """Whether the pixels were standardised, or otherwise centred on zero."""
        return self.low < 0 and abs(self.mean) < 0.1 * self.std

    def difference(self, X: Any) -> str | None:
        """Say how ``X`` is plainly on another scale or of the other polarity, if it is.

        Faint, noisy, occluded and blank images are fair, so each test asks for a
        change that none of those makes.
        """
        if X.shape[1] < _FEWEST_PIXELS or not self.std:
            return None
        X = _sample(X)
        peaks, floors = X.max(axis=1).astype(float), X.min(axis=1).astype(float)
        inked = peaks > floors
        if not inked.any():
            return None
        X, peaks, floors = X[inked], peaks[inked], floors[inked]
        if self._is_dwarfed_by(X, peaks, floors) or self._dwarfs(X, peaks):
            own, trained = (
                _scale(floors.min(), peaks.max()),
                _scale(self.low, self.high),
            )
            return f"pixels on the scale {own}, but the model was trained on {trained}"
        if self._is_opposed_by(X):
            ways = ["dark ink on light", "light ink on dark"]
            own, trained = ways if self._unit(self.mean) < 0.5 else ways[::-1]
            return (
                f"{own}, but the model was trained on the opposite polarity, {trained}"
            )
        return None

    def _unit(self, value: Any) -> Any:
        return (value - self.low) / (self.high - self.low)

    @property
    def _paper(self) -> int | None:
        """0 or 1, if these are images of ink on paper at that end of the range."""
        brightness = self._unit(self.mean)
        end = round(brightness)
        plain = self.corners is None or abs(self._unit(self.corners) - end) < 0.15
        # Ink and paper lie at both ends, whereas a feature's extremes are rare.
        two_toned = self.std > 0.15 * (self.high - self.low)
        return end if plain and two_toned and abs(brightness - end) < 0.45 else None

    def _is_dwarfed_by(
        self, X: np.ndarray, peaks: np.ndarray, floors: np.ndarray
    ) -> bool:
        raw = floors.min() >= 0
        if self.is_centred and raw and len(X) >= 10:
            return True
        # A scaler gives a few huge values where training saw little ink, but most of
        # what stands out from the paper is then still moderate.
        limit = self.mean + 8 * self.std
        if not (self.is_centred and raw):
            limit = max(limit, 2 * self.high)
        if peaks.max() <= limit:
            return False
        far = float(np.mean(limit < X))
        return far > max(0.03, float(np.mean(self.mean + 1.2 * self.std < X)) - far)

    def _dwarfs(self, X: np.ndarray, peaks: np.ndarray) -> bool:
        if self._paper is None:
            return False
        if self._paper == 0 and self._unit(X.mean(dtype=float)) < -0.25:
            return True  # Such as -1 to 1, for 0 to 1.
        top = peaks.max()
        if self.high > 100 * np.median(abs(peaks)) and self.low >= 0:
            # A speck of the least grey is a blank image, and not one from 0 to 1.
            return bool(len(X) > 1 or (X % 1).any() or X.mean() > 0.04)
        # Faint images end anywhere, but those of a smaller scale right at its white.
        return bool(
            top in WHITES
            and 10 * top < self.high
            and np.mean(peaks == top) > 0.9
            and (len(X) >= 5 or top == 1)
        )

    def _is_opposed_by(self, X: np.ndarray) -> bool:
        paper = self._paper
        if paper is None or abs(self._unit(X.mean(dtype=float)) - paper) < 0.55:
            return False
        side = math.isqrt(X.shape[1])
        margins = np.hstack([X[:, ::side], X[:, side - 1 :: side]])
        ink_like = [
            np.mean(abs(self._unit(part.astype(float)) - paper) > 0.85)
            for part in (_corners(X), margins)
        ]
        return bool(ink_like[0] > 0.9 and ink_like[1] > 0.75)


def _sample(X: Any) -> np.ndarray:
    return dense_rows(X[:: math.ceil(X.shape[0] / _SAMPLE)])


def _corners(X: np.ndarray) -> np.ndarray:
    """Return the corners of square images, or pixels near those of other images."""
    side = math.isqrt(X.shape[1])
    return X[:, [0, side - 1, -side, -1]]


def _scale(low: float, high: float) -> str:
    """Name a range: a usual one, if it is near. Few images reach its very top."""
    white = next((white for white in WHITES if 0.7 * white < high <= white), None)
    if white and 0 <= low < 0.2 * white:
        return f"0-{white}"
    return f"{low:.3g} to {high:.3g}"
