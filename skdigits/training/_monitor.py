"""Watching a run of epochs: history, validation, early stopping and divergence."""

import math
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import gen_batches
from tqdm import tqdm

from skdigits.training._backend import Backend
from skdigits.training._images import rows_per_chunk
from skdigits.training._rows import Rows
from skdigits.training._stage import Stage

History = dict[str, list[float]]

# An epoch's loss, as a multiple of the first batch's, at which training has diverged.
_DIVERGED = 1000


class Monitor:
    """Records each epoch of a stage, and decides when the stage ends.

    With ``keep_best``, the stage ends on the weights of its lowest validation loss,
    after ``patience`` epochs without a new one or, for ``None``, after all epochs.
    """

    def __init__(
        self,
        backend: Backend,
        stage: Stage,
        history: History,
        validation: Rows | None,
        *,
        keep_best: bool,
        patience: int | None,
    ) -> None:
        self.backend = backend
        self.stage = stage
        self.history = history
        self.validation = validation
        self.keep_best = keep_best and validation is not None
        self.patience = math.inf if patience is None else patience
        self.best_epoch: int | None = None
        self._best_weights: list[np.ndarray] = []
        self._first_loss = 0.0
        self._bar: tqdm | None = None
        self._clock = time.perf_counter()

    @contextmanager
    def watch(self, rows: Rows, verbose: bool) -> Iterator[Self]:
        """Show progress during the stage, and restore the best weights after it."""
        if verbose:
            self._bar = tqdm(
                desc="training",
                total=len(self.stage.epochs) * len(rows.X),
                unit=" images",
                unit_scale=True,
            )
        try:
            yield self
        finally:
            if self._bar is not None:
                self._bar.close()
        if self._best_weights:
            self.backend.set_weights(self._best_weights)
        if not all(np.isfinite(array).all() for array in self.backend.get_weights()):
            raise ValueError(self._diverged("the weights are no longer finite"))
        # Steps that are too large can also silence every unit, at a harmless loss.
        shares = np.bincount(rows.Y.argmax(axis=1), rows.weights) / len(rows.Y)
        guessing = 1 - shares.max()
        errors = 1 - self.history["accuracy"][-1]
        if len(self.stage.epochs) > 2 and errors > 0.95 * guessing > 0.01:
            warnings.warn(
                f"Training at learning_rate={self.stage.learning_rate:g} ended no "
                "better than guessing. Either it diverged and needs a lower rate, or "
                "it needs a higher one or more epochs.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def start_from(self, loss: float) -> None:
        """Note the loss before the first update, which divergence is judged by."""
        self._first_loss = max(loss, math.log(self.backend.blueprint.n_classes))

    def advance(self, n_rows: int) -> None:
        """Move the progress bar on."""
        if self._bar is not None:
            self._bar.update(n_rows)

    def end_epoch(self, loss: float, accuracy: float, rate: float) -> dict[str, float]:
        """Validate and record an epoch, and return its scores."""
        if not loss < _DIVERGED * self._first_loss:
            raise ValueError(self._diverged(f"the loss reached {loss:.3g}"))
        scores = {"loss": loss, "accuracy": accuracy}
        if self.validation is not None:
            scores["val_loss"], scores["val_accuracy"] = self._validate(self.validation)
        started, self._clock = self._clock, time.perf_counter()
        self._record(scores | {"learning_rate": rate, "seconds": self._clock - started})
        if self.keep_best and (
            self.best_epoch is None
            or scores["val_loss"] < self.history["val_loss"][self.best_epoch]
        ):
            self.best_epoch = len(self.history["loss"]) - 1
            self._best_weights = self.backend.get_weights()
        if self._bar is not None:
            self._bar.set_postfix(epoch=len(self.history["loss"]), **scores)
        return scores

    @property
    def should_stop(self) -> bool:
        """Whether the validation loss has stood still for ``patience`` epochs."""
        if self.best_epoch is None:
            return False
        return len(self.history["loss"]) - 1 - self.best_epoch >= self.patience

    def _validate(self, rows: Rows) -> tuple[float, float]:
        loss = correct = 0.0
        for chunk in gen_batches(len(rows.X), rows_per_chunk(rows.X.shape[1])):
            X, Y, weights = rows.take(chunk)
            losses, predicted = self.backend.evaluate(X.astype(np.float32), Y)
            loss += float(np.sum(weights * losses, dtype=float))
            correct += float(weights[predicted == Y.argmax(axis=1)].sum(dtype=float))
        total = float(rows.weights.sum(dtype=float))
        return loss / total + self.backend.penalty(), correct / total

    def _record(self, values: dict[str, float]) -> None:
        """Append an epoch, keeping all columns the same length."""
        n_epochs = len(self.history.get("loss", ()))
        for name in self.history | values:
            column = self.history.setdefault(name, [math.nan] * n_epochs)
            column.append(values.get(name, math.nan))

    def _diverged(self, symptom: str) -> str:
        return (
            f"Training diverged at learning_rate={self.stage.learning_rate:g}: "
            f"{symptom}. Lower the learning rate."
        )
