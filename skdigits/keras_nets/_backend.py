"""Trains a Keras model through scikeras, and runs it."""

import gc
import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from skdigits.keras_nets._builders import build_model
from skdigits.keras_nets._model import Batch, trace_predict, trace_train_step
from skdigits.keras_nets._runtime import keras
from skdigits.training._backend import Backend, Blueprint
from skdigits.training._monitor import Monitor
from skdigits.training._rows import Rows
from skdigits.training._stage import Stage

# isort: split
# scikeras imports Keras, which the runtime module has to set up first.
from scikeras.wrappers import KerasClassifier

# Keras models and traced graphs are cycles of references, which Python is slow to
# collect, as it cannot see their size. A full collection costs a third of a small fit.
_collect_now = itertools.cycle([False, False, False, True])


class KerasBackend(Backend):
    """Holds the model, and hands it to a ``KerasClassifier`` for each stage."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        if next(_collect_now):
            gc.collect()
        self.model = build_model(blueprint)
        self.model.optimizer.build(self.model.trainable_variables)

    @cached_property
    def _step(self) -> Callable[..., Any]:
        return trace_train_step(self.model)

    @cached_property
    def _predict(self) -> Callable[..., Any]:
        return trace_predict(self.model)

    def train(
        self,
        rows: Rows,
        stage: Stage,
        monitor: Monitor,
        callbacks: Sequence[Any] = (),
        **extras: Any,
    ) -> None:
        def make_batches(rows: Rows) -> Iterator[Batch]:
            for epoch in stage.epochs:
                for block, steps in stage.blocks(rows, epoch):
                    monitor.advance(len(block.X))
                    for batch, factor in steps:
                        yield *block.take(batch), np.array(factor, dtype=np.float32)

        self.model.optimizer.learning_rate = stage.learning_rate
        reporter = _Reporter(rows, stage, monitor)
        # No random_state: scikeras would seed the whole process with it.
        wrapper = KerasClassifier(
            self.model,
            batch_size=stage.batch_size,
            callbacks=[reporter, *callbacks],
            verbose=0,
        )
        try:
            wrapper.fit(
                rows.X,
                rows.Y,
                sample_weight=rows.weights,
                epochs=len(stage.epochs),
                initial_epoch=stage.epochs.start,
                steps_per_epoch=stage.n_batches(rows),
                make_batches=make_batches,
                step=self._step,
            )
        finally:
            # A callback that kept the model would be copied with it by every clone.
            for callback in callbacks:
                if isinstance(callback, keras.callbacks.Callback):
                    callback.set_model(None)
            # Keras's objects refer to each other, and would keep the rows alive.
            del reporter.rows, reporter.monitor

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        # A row's last bits depend on its place in the batch. Sorting the rows by
        # their bytes keeps the caller's order from showing in the result.
        keys = X.view(np.dtype((np.void, X[0].nbytes))).ravel()
        _, distinct, original = np.unique(keys, return_index=True, return_inverse=True)
        if len(distinct) == 1:
            # oneDNN's convolution takes twenty times as long for one image as for two.
            distinct = distinct.repeat(2)
        return self._predict(X[distinct]).numpy()[original]

    def evaluate(self, X: np.ndarray, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        proba = self._predict(X).numpy()
        log_proba = np.log(proba.clip(min=np.finfo(np.float32).tiny))
        return -(self.smooth(Y) * log_proba).sum(axis=1), proba.argmax(axis=1)

    def penalty(self) -> float:
        weights = self.model.trainable_weights
        return sum(float(w.regularizer(w)) for w in weights if w.regularizer)

    def weight_names(self) -> list[str]:
        layers = self.model.layers
        return [f"{layer.name}/{w.name}" for layer in layers for w in layer.weights]

    def get_weights(self) -> list[np.ndarray]:
        return self.model.get_weights()

    def set_weights(self, weights: list[np.ndarray]) -> None:
        self.model.set_weights(weights)

    def _variables(self) -> list[Any]:
        """Return the weights, the dropout layers' seeds and the optimiser's state."""
        layers = [v for layer in self.model.layers for v in layer.variables]
        return [*layers, *self.model.optimizer.variables]

    def get_state(self) -> list[np.ndarray]:
        return [np.array(variable.numpy()) for variable in self._variables()]

    def set_state(self, state: list[np.ndarray]) -> None:
        for variable, value in zip(self._variables(), state, strict=True):
            variable.assign(value)

    def layers(self) -> list[tuple[str, tuple[int, ...], int]]:
        return [
            (layer.name, tuple(layer.output.shape[1:]), layer.count_params())
            for layer in self.model.layers[2:]
        ]


class _Reporter(keras.callbacks.Callback):
    """Reports to the monitor, and shows its validation scores to later callbacks."""

    def __init__(self, rows: Rows, stage: Stage, monitor: Monitor) -> None:
        super().__init__()
        self.rows, self.stage, self.monitor = rows, stage, monitor
        self.started = False

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if not self.started:
            self.monitor.start_from(float(logs["loss"]))
            self.started = True

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        # By way of its shortest decimal form, float32's 0.01 is 0.01 again.
        rate = float(str(self.model.optimizer.learning_rate.numpy()))
        rate *= float(self.stage.factors(self.rows, epoch).mean())
        logs.update(self.monitor.end_epoch(logs["loss"], logs["accuracy"], rate))
        if self.monitor.should_stop:
            self.model.stop_training = True
