"""What watches a run of epochs: history, progress, divergence and early stopping."""

import math
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skdigits.training._rows import Rows
from skdigits.training._stage import Stage

Scores = dict[str, float]
History = dict[str, list[float]]

# An epoch's loss, as a multiple of the first batch's, at which training has diverged.
_DIVERGED = 1000


class Observer:
    """Hears of a stage as it runs. Each method does nothing until it is overridden."""

    should_stop = False

    def on_start(self, loss: float) -> None:
        """Hear of the loss of the first batch."""

    def on_batch(self) -> None:
        """Hear that a batch is done."""

    def on_epoch(self, epoch: int, scores: Scores) -> None:
        """Hear of an epoch's scores."""

    def on_end(self) -> None:
        """Hear that the stage has ended without an error."""


class Together(Observer):
    """Passes everything on to several observers, in their order."""

    def __init__(self, observers: Sequence[Observer]) -> None:
        self.observers = observers
        self._counters = [
            o for o in observers if type(o).on_batch is not Observer.on_batch
        ]

    def on_start(self, loss: float) -> None:
        for observer in self.observers:
            observer.on_start(loss)

    def on_batch(self) -> None:
        for observer in self._counters:
            observer.on_batch()

    def on_epoch(self, epoch: int, scores: Scores) -> None:
        for observer in self.observers:
            observer.on_epoch(epoch, scores)
        self.should_stop = any(observer.should_stop for observer in self.observers)

    def on_end(self) -> None:
        for observer in self.observers:
            observer.on_end()


class Recorder(Observer):
    """Adds each epoch to a history, whose columns all stay the same length."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._clock = time.perf_counter()

    def on_epoch(self, epoch: int, scores: Scores) -> None:
        started, self._clock = self._clock, time.perf_counter()
        values = scores | {"seconds": self._clock - started}
        for name in self.history | values:
            column = self.history.setdefault(name, [])
            # A fit that resumes from a backup knows nothing of the epochs before.
            column += [math.nan] * (epoch - len(column)) + [values.get(name, math.nan)]


class Progress(Observer):
    """Moves a tqdm bar that counts batches."""

    def __init__(self, bar: Any) -> None:
        self.bar = bar

    def on_batch(self) -> None:
        self.bar.update()

    def on_epoch(self, epoch: int, scores: Scores) -> None:
        self.bar.set_postfix(epoch=epoch + 1, **scores)


class Sanity(Observer):
    """Raises if training diverges, and warns if it ends no better than guessing."""

    def __init__(
        self, stage: Stage, rows: Rows, get_weights: Callable[[], dict[str, np.ndarray]]
    ) -> None:
        self.stage, self.rows, self.get_weights = stage, rows, get_weights
        self._limit = math.inf
        self._accuracy = 1.0

    def on_start(self, loss: float) -> None:
        self._limit = _DIVERGED * max(loss, math.log(self.rows.Y.shape[1]))

    def on_epoch(self, epoch: int, scores: Scores) -> None:
        if not scores["loss"] < self._limit:
            raise self._diverged(f"the loss reached {scores['loss']:.3g}")
        self._accuracy = scores["accuracy"]

    def on_end(self) -> None:
        if not all(np.isfinite(array).all() for array in self.get_weights().values()):
            raise self._diverged("the weights are no longer finite")
        # Steps that are too large can also silence every unit, at a harmless loss.
        _, Y, weights = self.rows
        guessing = 1 - np.bincount(Y.argmax(axis=1), weights).max() / len(Y)
        if len(self.stage.epochs) > 2 and 1 - self._accuracy > 0.95 * guessing > 0.01:
            warnings.warn(
                f"Training at learning_rate={self.stage.learning_rate:g} ended no "
                "better than guessing. Either it diverged and needs a lower rate, or "
                "it needs a higher one or more epochs.",
                ConvergenceWarning,
                stacklevel=6,
            )

    def _diverged(self, symptom: str) -> ValueError:
        return ValueError(
            f"Training diverged at learning_rate={self.stage.learning_rate:g}: "
            f"{symptom}. Lower the learning rate."
        )


class EarlyStopping(Observer):
    """Ends on the weights of the lowest validation loss.

    It stops after ``patience`` epochs without a new one or, for ``None``, never.
    """

    def __init__(
        self,
        get_weights: Callable[[], Any],
        set_weights: Callable[[Any], None],
        patience: int | None,
    ) -> None:
        self.get_weights, self.set_weights = get_weights, set_weights
        self.patience = math.inf if patience is None else patience
        self.best_epoch: int | None = None
        self._best_loss = math.inf

    def on_epoch(self, epoch: int, scores: Scores) -> None:
        if self.best_epoch is None or scores["val_loss"] < self._best_loss:
            self.best_epoch, self._best_loss = epoch, scores["val_loss"]
            self._best_weights = self.get_weights()
        self.should_stop = epoch - self.best_epoch >= self.patience

    def on_end(self) -> None:
        if self.best_epoch is not None:
            self.set_weights(self._best_weights)
