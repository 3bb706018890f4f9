"""Calibrating probabilities, which label smoothing leaves too modest.

This is temperature scaling (Guo et al., 2017) with one more number. Smoothing caps the
logits of sure answers alone, so these need more sharpening than doubtful ones do. That
halves the calibration error where many answers are in doubt, as on Fashion-MNIST.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from skdigits._images import Pixels
from skdigits.training._batches import Rows, ShuffledBatches, WithholdingBatches
from skdigits.training._callbacks import Callback, Scores
from skdigits.training._rows import validation_mask

# Up to this share of the rows, and this many, are withheld for part of a fit.
_SHARE, _MOST = 0.1, 2000
# Fewer rows than this say too little. Rows that never join have to say more.
_FEWEST, _FEWEST_FOR_GOOD = 64, 200
# Above a bend of -2, calibration keeps the order of the classes.
_BENDS = (-1.8, 4.0)


class Calibration(NamedTuple):
    """The logits ``z`` become ``(z + bend * softmax(z)) / temperature``."""

    temperature: float = 1.0
    bend: float = 0.0

    def apply(self, z: np.ndarray) -> np.ndarray:
        """Return the calibrated logits."""
        return (
            z + self.bend * softmax(z, axis=1) if self.bend else z
        ) / self.temperature


def withhold(batches: ShuffledBatches, epochs: range) -> ShuffledBatches:
    """Keep some rows unseen until the calibration has been measured on them.

    They join for the last quarter of the epochs, so that little is lost.
    """
    labels, n_late = batches.rows.Y.argmax(axis=1), len(epochs) // 4
    count = min(_SHARE * len(labels), _MOST) / (1 if n_late else 2)
    if count < (_FEWEST if n_late else _FEWEST_FOR_GOOD):
        return batches
    held = np.flatnonzero(validation_mask(labels, count / len(labels), batches.seed))
    return WithholdingBatches(
        **vars(batches), withheld=held, rejoin=epochs.stop - n_late
    )


def usual_temperature(smoothing: float) -> float:
    """Return about the temperature that a network needs where it is seldom wrong.

    Smoothing caps the gap between logits near ``log(10 / smoothing)``, for ten classes.
    """
    return min(math.log(10 / smoothing) / 9, 1.0)


def best_calibration(
    z: np.ndarray, rows: Rows, usual: float, bends: tuple[float, float] = _BENDS
) -> Calibration:
    """Return the calibration of the least log-loss, drawn gently towards ``usual``."""
    z, weights = z.astype(float), rows.weights[:, None]
    q = softmax(z, axis=1)

    def cost(point: np.ndarray) -> tuple[float, np.ndarray]:
        log_t, bend = point
        logits = (z + bend * q) / math.exp(log_t)
        log_p = log_softmax(logits, axis=1)
        delta = weights * (np.exp(log_p) - rows.Y)
        slopes = [-(delta * logits).sum(), (delta * q).sum() / math.exp(log_t)]
        # Without this pull, rows that are all read right would ask for certainty.
        away, pull = point - [math.log(usual), 0], np.array([8, 0.5])
        loss = -(weights * rows.Y * log_p).sum() + pull @ away**2
        return loss, slopes + 2 * pull * away

    bounds = [(-2.5, 1.5), bends]
    best = minimize(cost, [math.log(usual), 0], jac=True, bounds=bounds, tol=1e-6)
    return Calibration(math.exp(best.x[0]), float(best.x[1]))


class Calibrator(Callback):
    """Finds the ``calibration``, on rows that the network has not learnt from."""

    def __init__(
        self,
        logits: Callable[[Pixels], np.ndarray],
        batches: ShuffledBatches,
        validation: Rows | None,
        smoothing: float,
    ) -> None:
        self.logits, self.smoothing = logits, smoothing
        self.rows, self.unseen, self.rejoin = batches.rows, validation, None
        if isinstance(batches, WithholdingBatches):
            self.unseen, self.rejoin = self.rows.take(batches.withheld), batches.rejoin
        self.calibration: Calibration | None = None

    def on_epoch(self, epoch: int, scores: Scores) -> None:
        if self.unseen is not None and epoch + 1 == self.rejoin:
            self.calibration = self._best_for(self.unseen)

    def on_end(self) -> None:
        if self.calibration is not None:
            return
        self.calibration = Calibration(usual_temperature(self.smoothing))
        if self.unseen is not None:
            self.calibration = self._best_for(self.unseen)
        elif len(self.rows.Y) >= _FEWEST:
            # Training rows show when a network is unsure with reason, but they flatter
            # one that has learnt them by heart.
            flattered = self._best_for(self.rows, _FEWEST_FOR_GOOD, bends=(0, 0))
            self.calibration = max(flattered, self.calibration)

    def _best_for(
        self, rows: Rows, most: int = 2 * _MOST, bends: tuple[float, float] = _BENDS
    ) -> Calibration:
        rows = rows.take(slice(None, None, math.ceil(len(rows.Y) / most)))
        return best_calibration(
            self.logits(rows.X), rows, usual_temperature(self.smoothing), bends
        )
