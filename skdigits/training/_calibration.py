"""Calibrating probabilities, which label smoothing leaves too modest.

This is temperature scaling (Guo et al., 2017) with one more number. Smoothing caps the
logits of sure answers alone, so these need more sharpening than doubtful ones do.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from skdigits.training._observers import Observer, Scores
from skdigits.training._rows import Rows, validation_mask
from skdigits.training._stage import Stage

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


def withhold(stage: Stage, rows: Rows) -> Stage:
    """Keep some rows unseen until the calibration has been measured on them.

    They join for the last quarter of the epochs, so that little is lost.
    """
    n_rows, n_late = len(rows.Y), len(stage.epochs) // 4
    count = min(_SHARE * n_rows, _MOST) / (1 if n_late else 2)
    if count < (_FEWEST if n_late else _FEWEST_FOR_GOOD):
        return stage
    held = validation_mask(rows.Y.argmax(axis=1), count / n_rows, stage.seed)
    rejoin = stage.epochs.stop - n_late
    return replace(stage, withheld=np.flatnonzero(held), rejoin=rejoin)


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


class Calibrator(Observer):
    """Finds the ``calibration``, on rows that the network has not learnt from."""

    def __init__(
        self,
        logits: Callable[[Any], np.ndarray],
        stage: Stage,
        rows: Rows,
        validation: Rows | None,
        smoothing: float,
    ) -> None:
        self.logits, self.stage, self.smoothing = logits, stage, smoothing
        self.rows, self.validation = rows, validation
        self.calibration: Calibration | None = None

    def on_epoch(self, epoch: int, scores: Scores) -> None:
        if self.stage.withheld is not None and epoch + 1 == self.stage.rejoin:
            self.calibration = self._best_for(self.rows.take(self.stage.withheld))

    def on_end(self) -> None:
        if self.calibration is not None:
            return
        usual = Calibration(usual_temperature(self.smoothing))
        if self.validation is not None:
            self.calibration = self._best_for(self.validation)
        elif self.stage.withheld is not None:  # A callback has stopped the fit early.
            self.calibration = self._best_for(self.rows.take(self.stage.withheld))
        elif len(self.rows.Y) >= _FEWEST:
            # Training rows show when a network is unsure with reason, but they flatter
            # one that has learnt them by heart.
            own = self._best_for(self.rows, _FEWEST_FOR_GOOD, bends=(0, 0))
            self.calibration = max(own, usual)
        else:
            self.calibration = usual

    def _best_for(
        self, rows: Rows, most: int = 2 * _MOST, **options: Any
    ) -> Calibration:
        rows = rows.take(slice(None, None, math.ceil(len(rows.Y) / most)))
        usual = usual_temperature(self.smoothing)
        return best_calibration(self.logits(rows.X), rows, usual, **options)
