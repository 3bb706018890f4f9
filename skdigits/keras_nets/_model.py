"""A Keras model that can train on the batches which all our networks share."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from skdigits.keras_nets._runtime import keras, tf
from skdigits.training._rows import Rows

#: Pixels, targets, weights, and the factor on the learning rate.
Batch = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@keras.saving.register_keras_serializable("skdigits")
class DigitModel(keras.Model):
    """An ordinary functional model, whose ``fit`` also takes ``make_batches``.

    Left to batch the arrays from scikeras itself, Keras shuffles them the same way
    for every seed, copies them into a new input pipeline each epoch, and traces the
    training step again for the last, shorter batch.
    """

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        *args: Any,
        make_batches: Callable[[Rows], Iterator[Batch]] | None = None,
        step: Callable[..., Any] | None = None,
        **options: Any,
    ) -> Any:
        """Train as Keras does, or by calling ``step`` on ``make_batches(rows)``."""
        if make_batches is None or step is None:
            return super().fit(x, y, *args, **options)
        weights = options.pop("sample_weight").astype(np.float32)
        batches = make_batches(Rows(x, y, weights))
        self.train_function: Any = lambda _: step(*next(batches))
        # Keras's loop, with its callbacks and metrics, now needs only a clock.
        ticks = tf.data.Dataset.range(options["epochs"] * options["steps_per_epoch"])
        try:
            return super().fit(
                ticks, **options | {"batch_size": None, "shuffle": False}
            )
        finally:
            self.train_function = None


def trace_train_step(model: keras.Model) -> Callable[..., Any]:
    """Return Keras's training step as one graph for all batch sizes and rates."""

    def step(X: Any, Y: Any, weights: Any, factor: Any) -> Any:
        # The full rate goes back in place, for callbacks to read and to change.
        rate = model.optimizer.learning_rate
        full = tf.convert_to_tensor(rate)
        rate.assign(full * factor)
        logs = model.train_step(
            (tf.reshape(X, (-1, *model.input_shape[1:])), Y, weights)
        )
        rate.assign(full)
        return logs

    shapes = [(None, None), model.output_shape, (None,), ()]
    return _graph(step, shapes)


def trace_predict(model: keras.Model) -> Callable[..., Any]:
    """Return the model on flat rows, as one graph for all batch sizes."""

    def predict(X: Any) -> Any:
        return model(tf.reshape(X, (-1, *model.input_shape[1:])), training=False)

    return _graph(predict, [(None, None)])


def _graph(function: Callable[..., Any], shapes: list[Any]) -> Callable[..., Any]:
    specs = [tf.TensorSpec(shape, tf.float32) for shape in shapes]
    graph = tf.function(function, autograph=False).get_concrete_function(*specs)
    return lambda *arrays: graph(*map(tf.constant, arrays))
