"""scikeras's classifier, fed with the batches that both engines share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from skdigits._images import dense_rows
from skdigits.keras_nets._model import Models, shortest
from skdigits.keras_nets._runtime import KerasClassifier, feed, keras
from skdigits.training._batches import Rows, ShuffledBatches
from skdigits.training._callbacks import Callback
from skdigits.training._schedules import Rates

_USUAL_SCORES = ("loss", "accuracy", "val_loss", "val_accuracy")


class Encoder(NamedTuple):
    """What scikeras expects of an encoder, around one function."""

    transform: Callable[[Any], Any]

    def fit(self, _: Any) -> "Encoder":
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


class BatchStream(keras.utils.PyDataset):
    """Batches in their order, which start anew whenever Keras asks for the first."""

    def __init__(self, start: Callable[[], Iterator[Any]], count: int) -> None:
        super().__init__()
        self.start, self.count, self.batch = start, count, None

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, number: int) -> Any:
        if number == 0:
            self.running = self.start()
        # Keras may fetch ahead, past the last batch that it will use.
        self.batch = next(self.running, self.batch)
        return self.batch

    def close(self) -> None:
        """Drop the data, which Keras's cycles of references would keep alive."""
        self.start, self.running = lambda: iter(()), iter(())


class BatchLoader(keras.callbacks.Callback):
    """Gives Keras's loop our batches and rates, and tells our callback how it goes.

    The schedule multiplies the learning rate only for the length of a step. The user's
    callbacks find the full rate in place, to read and to change.
    """

    def __init__(
        self, models: Models, batches: ShuffledBatches, rates: Rates, callback: Callback
    ) -> None:
        super().__init__()
        self.batches, self.rates, self.callback = batches, rates, callback
        self.input_shape = models.trainer.input_shape[1:]
        self.as_numbers = models.wants_class_numbers
        self.streams: list[BatchStream] = []
        self.first_epoch: int | None = None
        self.full_rate: np.ndarray | None = None
        self.started = False

    def around(self, others: Sequence[Any]) -> list[Any]:
        """Return all callbacks of a fit, given the user's."""
        self.is_alone = not others
        last = keras.callbacks.LambdaCallback(on_train_batch_begin=self._scale_rate)
        return [self, *others, last]

    def take_targets(self, Y: np.ndarray) -> None:
        self.batches = replace(self.batches, rows=self.batches.rows._replace(Y=Y))

    def take_pixels(self, X: Any) -> Any:
        self.batches = replace(self.batches, rows=self.batches.rows._replace(X=X))
        return self._stream(self._training_batches, self.rates.n_steps)

    def validation(self, rows: Rows) -> Any:
        """Return the validation rows in batches, which Keras scores by itself."""
        # Keras divides the weighted losses by their number.
        rows = rows._replace(weights=rows.weights / rows.weights.mean())
        starts = range(0, len(rows.Y), size := self.batches.size)
        return self._stream(
            lambda: (rows.take(slice(i, i + size)) for i in starts), len(starts)
        )

    def close(self) -> None:
        for stream in self.streams:
            stream.close()
        self._restore_rate()
        del self.batches, self.callback

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        if self.first_epoch is None:
            self.first_epoch = epoch
        self.factors = self.rates.factors(epoch)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if not self.is_alone or batch == self.rates.n_batches - 1:
            self._restore_rate()
        if not self.started:
            self.callback.on_start(float(logs["loss"]))
            self.started = True
        self.callback.on_batch(self.batches.rows, ())

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        names = [name for name in _USUAL_SCORES if name in logs] + list(logs)
        scores = {n: shortest(logs[n]) for n in names if np.ndim(logs[n]) == 0}
        logs.update(scores)
        rate = shortest(self.model.optimizer.learning_rate) * float(self.factors.mean())
        self.callback.on_epoch(epoch, scores | {"learning_rate": rate})
        if self.callback.should_stop:
            self.model.stop_training = True

    def _scale_rate(self, batch: int, logs: Any = None) -> None:
        if self.factors[batch] != 1 or self.full_rate is not None:
            rate = self.model.optimizer.learning_rate
            if self.full_rate is None:
                self.full_rate = rate.numpy().copy()
            rate.assign(self.full_rate * np.float32(self.factors[batch]))

    def _restore_rate(self) -> None:
        if self.full_rate is not None:
            self.model.optimizer.learning_rate.assign(self.full_rate)
            self.full_rate = None

    def _training_batches(self) -> Iterator[Rows]:
        # By the first step, a restored backup has named its epoch.
        batches, epochs = self.batches, self.rates.epochs
        size = batches.largest
        for epoch in range(self.first_epoch or epochs.start, epochs.stop):
            rng = np.random.default_rng([batches.seed, epoch, 1])
            for batch in batches.of_epoch(epoch):
                # Keras compiles its step anew for each size of batch.
                X, Y, weights = batch.padded(size)
                X = batches.distort(X, rng) if batches.distort else X
                yield Rows(X, Y, weights)

    def _stream(self, batches: Callable[[], Iterator[Rows]], count: int) -> Any:
        self.streams.append(BatchStream(lambda: map(self._arrays, batches()), count))
        return feed(self.streams[-1])

    def _arrays(self, rows: Rows) -> tuple[np.ndarray, ...]:
        images = dense_rows(rows.X).reshape(-1, *self.input_shape)
        Y = rows.Y.argmax(axis=1) if self.as_numbers else rows.Y
        return tuple(a.astype(np.float32, "C") for a in (images, Y, rows.weights))
