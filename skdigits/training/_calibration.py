"""Temperature scaling (Guo et al., 2017), which undoes label smoothing's modesty."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from skdigits.training._observers import Observer, Scores
from skdigits.training._rows import Rows, validation_mask
from skdigits.training._stage import Stage

# Fewer rows than this say too little about a temperature.
_FEWEST = 100
# Up to this share of the rows, and this many, are withheld for part of a fit.
_SHARE, _MOST = 0.1, 2000


def withhold(stage: Stage, rows: Rows) -> Stage:
    """Keep some rows unseen until the temperature has been measured on them.

    They join for the last quarter of the epochs, so that little is lost.
    """
    n_rows, n_late = len(rows.Y), len(stage.epochs) // 4
    count = min(_SHARE * n_rows, _MOST) / (1 if n_late else 2)
    if count < 2 * _FEWEST:
        return stage
    held = validation_mask(rows.Y.argmax(axis=1), count / n_rows, stage.seed)
    rejoin = stage.epochs.stop - n_late
    return replace(stage, withheld=np.flatnonzero(held), rejoin=rejoin)


def usual_temperature(smoothing: float) -> float:
    """Return about the temperature that a network needs where it is seldom wrong.

    Smoothing caps the gap between logits near ``log(10 / smoothing)``, for ten classes.
    """
    return min(math.log(10 / smoothing) / 9, 1.0)


def best_temperature(logits: np.ndarray, rows: Rows, usual: float) -> float:
    """Return the temperature of the least log-loss, drawn gently towards ``usual``."""
    logits = logits.astype(float)
    true = logits[np.arange(len(logits)), rows.Y.argmax(axis=1)]

    def cost(log_t: float) -> float:
        t = math.exp(log_t)
        losses = logsumexp(logits / t, axis=1) - true / t
        # Without this term, rows that are all read right would ask for zero.
        return float(rows.weights @ losses) + 8 * (log_t - math.log(usual)) ** 2

    best = minimize_scalar(cost, bounds=(-2.5, 1.5), options={"xatol": 0.005})
    return math.exp(best.x)


class Calibration(Observer):
    """Finds the ``temperature``, on rows that the network has not learnt from."""

    def __init__(
        self,
        logits: Callable[[Any], np.ndarray],
        stage: Stage,
        rows: Rows,
        validation: Rows | None,
        smoothing: float,
    ) -> None:
        self.logits, self.stage = logits, stage
        self.rows, self.validation = rows, validation
        self.smoothing = smoothing
        self.temperature: float | None = None

    @property
    def usual(self) -> float:
        return usual_temperature(self.smoothing)

    def on_epoch(self, epoch: int, scores: Scores) -> None:
        if self.stage.withheld is not None and epoch + 1 == self.stage.rejoin:
            self.temperature = self._best_for(self.rows.take(self.stage.withheld))

    def on_end(self) -> None:
        if self.temperature is not None:
            return
        if self.validation is not None:
            self.temperature = self._best_for(self.validation, 2 * _MOST)
        elif self.stage.withheld is not None:  # A callback has stopped the fit early.
            self.temperature = self._best_for(self.rows.take(self.stage.withheld))
        elif len(self.rows.Y) >= _FEWEST:
            # Training rows show when a network is unsure with reason, but they flatter
            # one that has learnt them by heart.
            self.temperature = max(self._best_for(self.rows, 2 * _FEWEST), self.usual)
        else:
            self.temperature = self.usual

    def _best_for(self, rows: Rows, most: int | None = None) -> float:
        step = math.ceil(len(rows.Y) / most) if most else 1
        rows = rows.take(slice(None, None, step))
        return best_temperature(self.logits(rows.X), rows, self.usual)
