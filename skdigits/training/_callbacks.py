"""What watches a run of epochs: history, progress, divergence and early stopping."""

import itertools
import math
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from skdigits._images import Pixels
from skdigits.training._batches import Rows
from skdigits.training._schedules import Rates

Scores = dict[str, float]
History = dict[str, list[float]]
Weights = dict[str, np.ndarray]

# An epoch's loss, as a multiple of the first batch's, at which training has diverged.
_DIVERGED = 1000
_PROBED = 256


class Callback:
    """Hears of training as it runs. Each method does nothing until it is overridden."""

    should_stop = False

    def on_start(self, loss: float) -> None:
        """Hear of the loss of the first batch."""

    def on_batch(self, batch: Rows, outputs: Sequence[np.ndarray]) -> None:
        """Hear that a batch is done. The NumPy engine gives its shards' outputs."""

    def on_epoch(self, epoch: int, scores: Scores) -> None:
        """Hear of an epoch's scores, to which a callback may add."""

    def on_end(self) -> None:
        """Hear that training has ended without an error."""


class CallbackList(Callback):
    """Passes everything on to several callbacks, in their order."""

    def __init__(self, callbacks: Sequence[Callback]) -> None:
        self.callbacks = callbacks
        self._counters = [
            o for o in callbacks if type(o).on_batch is not Callback.on_batch
        ]

    def on_start(self, loss: float) -> None:
        for callback in self.callbacks:
            callback.on_start(loss)

    def on_batch(self, batch: Rows, outputs: Sequence[np.ndarray]) -> None:
        for callback in self._counters:
            callback.on_batch(batch, outputs)

    def on_epoch(self, epoch: int, scores: Scores) -> None:
        for callback in self.callbacks:
            callback.on_epoch(epoch, scores)
        self.should_stop = any(callback.should_stop for callback in self.callbacks)

    def on_end(self) -> None:
        for callback in self.callbacks:
            callback.on_end()


class HistoryRecorder(Callback):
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


class ProgressBar(Callback):
    """Shows a bar that counts batches, for the length of a ``with`` block."""

    def __init__(self, n_steps: int, shown: bool = True) -> None:
        from tqdm import tqdm

        self.bar = tqdm(
            desc="training", total=n_steps, unit=" batches", disable=not shown
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.bar.close()

    def on_batch(self, batch: Rows, outputs: Sequence[np.ndarray]) -> None:
        self.bar.update()

    def on_epoch(self, epoch: int, scores: Scores) -> None:
        self.bar.set_postfix({"epoch": epoch + 1, **scores})


class MedianLoss(Callback):
    """Scores each epoch by its median loss, on a sample of its batches."""

    def __init__(self, loss: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        self.loss, self._turns = loss, itertools.cycle(range(8))
        self.medians: list[float] = []
        self._values: list[np.ndarray] = []

    def on_batch(self, batch: Rows, outputs: Sequence[np.ndarray]) -> None:
        if not next(self._turns) or not self._values:
            targets = np.split(
                batch.Y, np.cumsum([len(z) for z in outputs[:-1]], dtype=int)
            )
            self._values += map(self.loss, outputs, targets)

    def on_epoch(self, epoch: int, scores: Scores) -> None:
        scores["loss"] = float(np.median(np.concatenate(self._values)))
        self.medians.append(scores["loss"])
        self._values.clear()


class DivergenceCheck(Callback):
    """Raises if training diverges, and warns if it ends no better than guessing."""

    def __init__(
        self,
        rates: Rates,
        rows: Rows,
        get_weights: Callable[[], Weights],
        logits: Callable[[Pixels], np.ndarray],
    ) -> None:
        self.rates, self.rows = rates, rows
        self.get_weights, self.logits = get_weights, logits
        self._first_loss = math.inf
        self._loss, self._accuracy = 0.0, 1.0

    def on_start(self, loss: float) -> None:
        self._first_loss = max(loss, math.log(self.rows.Y.shape[1]))

    def on_epoch(self, epoch: int, scores: Scores) -> None:
        self._loss, self._accuracy = scores["loss"], scores["accuracy"]
        self._check(self._loss)

    def on_end(self) -> None:
        if not all(np.isfinite(array).all() for array in self.get_weights().values()):
            raise self._diverged("the weights are no longer finite")
        if self._loss > self._first_loss:
            # On JAX and PyTorch, Keras clips probabilities, which caps its loss at 16.
            X, Y, _ = self.rows.take(slice(_PROBED))
            z = self.logits(X)
            self._check(float(np.mean(z.max(axis=1) - (Y * z).sum(axis=1))))
        # Steps that are too large can also silence every unit, at a harmless loss.
        _, Y, weights = self.rows
        guessing = 1 - np.bincount(Y.argmax(axis=1), weights).max() / len(Y)
        if len(self.rates.epochs) > 2 and 1 - self._accuracy > 0.95 * guessing > 0.01:
            from sklearn.exceptions import ConvergenceWarning

            warnings.warn(
                f"Training at learning_rate={self.rates.peak:g} ended no "
                "better than guessing. Either it diverged and needs a lower rate, or "
                "it needs a higher one or more epochs.",
                ConvergenceWarning,
                stacklevel=6,
            )

    def _check(self, loss: float) -> None:
        if not loss < _DIVERGED * self._first_loss:
            raise self._diverged(f"the loss reached {loss:.3g}")

    def _diverged(self, symptom: str) -> ValueError:
        return ValueError(
            f"Training diverged at learning_rate={self.rates.peak:g}: "
            f"{symptom}. Lower the learning rate."
        )


class EarlyStopping(Callback):
    """Ends on the weights of the lowest validation loss.

    It stops after ``patience`` epochs without a new one or, for ``None``, never.
    """

    def __init__(
        self,
        get_weights: Callable[[], Weights],
        set_weights: Callable[[Weights], None],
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
