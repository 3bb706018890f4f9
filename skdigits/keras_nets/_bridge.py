"""scikeras's classifier, fed with the batches that both engines share."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

from skdigits._images import dense_rows
from skdigits.keras_nets._runtime import keras, tf
from skdigits.training._batches import Rows, ShuffledBatches
from skdigits.training._callbacks import Callback
from skdigits.training._schedules import Rates

# isort: split
# scikeras imports Keras, which the runtime module has to set up first.
from scikeras.wrappers import KerasClassifier


class Encoder:
    """What scikeras expects of an encoder, around one function."""

    def __init__(self, transform: Callable[[Any], Any]) -> None:
        self.transform = transform

    def fit(self, _: Any) -> Self:
        return self


class BatchingClassifier(KerasClassifier):
    """Its encoders turn the arrays that scikeras takes into a stream of batches.

    Left to batch arrays itself, Keras shuffles them the same way for every seed, copies
    them into a new pipeline each epoch, and cannot distort them.
    """

    loader: "BatchLoader"

    @property
    def target_encoder(self) -> Encoder:
        # scikeras's own would renumber the labels of a batch that lacks a class.
        return Encoder(lambda Y: self.loader.take_targets(Y))

    @property
    def feature_encoder(self) -> Encoder:
        return Encoder(lambda X: self.loader.take_pixels(X))


class BatchLoader(keras.callbacks.Callback):
    """Gives Keras's loop our batches, and tells our callback how it goes."""

    def __init__(
        self,
        batches: ShuffledBatches,
        rates: Rates,
        callback: Callback,
        input_shape: tuple[int, ...],
        as_numbers: bool,
    ) -> None:
        super().__init__()
        self.batches, self.rates, self.callback = batches, rates, callback
        self.held: list[Rows] = []
        self._running: list[list[Iterator[Rows]]] = []
        self.first_epoch: int | None = None
        self.scheduler = RateScheduler()
        self.input_shape, self.as_numbers = input_shape, as_numbers

    def take_targets(self, Y: np.ndarray) -> None:
        self.batches = replace(self.batches, rows=self.batches.rows._replace(Y=Y))

    def take_pixels(self, X: Any) -> Any:
        self.batches = replace(self.batches, rows=self.batches.rows._replace(X=X))
        return self._dataset(self._training_batches, self.rates.n_steps).prefetch(2)

    def validation(self, rows: Rows) -> Any:
        """Return the validation rows in batches, which Keras scores by itself."""
        # Keras divides the weighted losses by their number.
        self.held = [rows._replace(weights=rows.weights / rows.weights.mean())]
        starts = range(0, len(rows.Y), size := self.batches.size)
        return self._dataset(
            lambda: (self.held[0].take(slice(i, i + size)) for i in starts), len(starts)
        )

    def let_go(self) -> None:
        """Drop the data, which TensorFlow's and Keras's cycles would keep alive."""
        for running in self._running:
            running.clear()
        del self.batches, self.held, self.callback

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        if self.first_epoch is None:
            self.first_epoch, self._started = epoch, False
        self.scheduler.factors = self.rates.factors(epoch)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.scheduler.restore()
        if not self._started:
            self.callback.on_start(float(logs["loss"]))
            self._started = True
        self.callback.on_batch(self.batches.rows, ())

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        usual = [name for name in _USUAL if name in logs]
        scores = {
            n: shortest(logs[n]) for n in usual + list(logs) if np.ndim(logs[n]) == 0
        }
        logs.update(scores)
        self.callback.on_epoch(
            epoch, scores | {"learning_rate": self.scheduler.mean_rate()}
        )
        if self.callback.should_stop:
            self.model.stop_training = True

    def _training_batches(self) -> Iterator[Rows]:
        # This starts at the first batch, by when a restored backup has named its epoch.
        batches, epochs = self.batches, self.rates.epochs
        for epoch in range(self.first_epoch or epochs.start, epochs.stop):
            rng = np.random.default_rng([batches.seed, epoch, 1])
            for X, Y, weights in batches.of_epoch(epoch):
                yield Rows(
                    batches.distort(X, rng) if batches.distort else X, Y, weights
                )

    def _dataset(self, batches: Callable[[], Iterator[Rows]], count: int) -> Any:
        """Draw batches through a map, as a generator would change glibc's settings."""
        as_numbers, running = self.as_numbers, [batches()]
        self._running.append(running)
        targets = () if as_numbers else self.batches.rows.Y.shape[1:]
        shapes = [(None, *shape) for shape in (self.input_shape, targets, ())]

        def draw(number: np.ndarray) -> tuple[np.ndarray, ...]:
            if number == 0:
                running[:] = [batches()]
            X, Y, weights = next(running[0])
            Y = Y.argmax(axis=1) if as_numbers else Y
            images = dense_rows(X).reshape(-1, *shapes[0][1:])
            return images.astype(np.float32, "C"), Y.astype(np.float32), weights

        def load(number: Any) -> tuple[Any, ...]:
            parts = tf.numpy_function(draw, [number], [tf.float32] * 3)
            return tuple(map(tf.ensure_shape, parts, shapes))

        options = tf.data.Options()
        # There is nothing to tune, and each fit would wait for the tuner to wake.
        options.autotune.enabled = False
        load = tf.autograph.experimental.do_not_convert(load)
        return tf.data.Dataset.range(count).map(load).with_options(options)


_USUAL = ("loss", "accuracy", "val_loss", "val_accuracy")


class RateScheduler(keras.callbacks.Callback):
    """Multiplies the learning rate by the schedule, for the length of each step.

    Between steps the full rate is in place, for other callbacks to read and to change.
    """

    def __init__(self) -> None:
        super().__init__()
        self.factors = np.ones(1)
        self._full: np.ndarray | None = None
        self._rate: Any = None

    def on_train_begin(self, logs: Any = None) -> None:
        rate = self.model.optimizer.learning_rate
        # An optimiser that has a schedule of its own has no variable to set.
        self._rate = rate.value if isinstance(rate, keras.Variable) else None

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if self._rate is not None and self.factors[batch] != 1:
            self._full = self._rate.numpy()
            self._rate.assign(
                self._full * np.float32(self.factors[batch]), read_value=False
            )

    def restore(self) -> None:
        if self._full is not None:
            self._rate.assign(self._full, read_value=False)
            self._full = None

    def mean_rate(self) -> float:
        rate = read_rate(self.model.optimizer)
        return rate if self._rate is None else rate * float(self.factors.mean())


def read_rate(optimizer: keras.Optimizer) -> float:
    """Return an optimiser's present rate."""
    return shortest(optimizer.learning_rate.numpy())


def shortest(value: Any) -> float:
    """Return a float32 by way of its shortest decimal form, so that 0.01 is 0.01."""
    return float(str(np.float32(value)))
