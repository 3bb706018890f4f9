"""Trains a Keras model through scikeras, and runs it."""

import gc
import itertools
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from skdigits._images import ImageShape, Pixels, chunks, rows_per_chunk
from skdigits.keras_nets._bridge import BatchingClassifier, BatchLoader
from skdigits.keras_nets._layers import batch_norms_in, weights_by_name
from skdigits.keras_nets._model import Models, compile_parameters
from skdigits.keras_nets._runtime import seeded, standard_settings
from skdigits.training._batches import Rows, ShuffledBatches
from skdigits.training._calibration import Calibration
from skdigits.training._callbacks import Callback, Weights
from skdigits.training._engine import Engine, EngineConfig
from skdigits.training._schedules import Rates

# Keras models and traced graphs are cycles of references, which Python is slow to
# collect, as it cannot see their size. A full collection costs a third of a small fit.
_collect_now = itertools.cycle([False, False, False, True])


class KerasEngine(Engine):
    """Holds a scikeras classifier for the length of each run of epochs."""

    def __init__(self, config: EngineConfig) -> None:
        super().__init__(config)
        if next(_collect_now):
            gc.collect()
        #: The user's callbacks for the next run of epochs.
        self.callbacks: Sequence[Any] = ()
        #: The estimator's list of callbacks, and the copies of them that run.
        self.copied_callbacks: tuple[Any, list[Any]] = None, []
        # JAX takes the weights out of a model for the length of a prediction.
        self._predicting = threading.Lock()
        self._build()

    @standard_settings()
    def _build(self) -> None:
        def build(compile_kwargs: dict[str, Any]) -> Any:
            self.models = Models(self.config, compile_kwargs)
            return self.models.trainer

        self._views: dict[Any, Any] = {}
        n_pixels = int(np.prod(self.config.architecture.input_shape))
        # No random_state: scikeras would seed the whole process with it.
        wrapper = BatchingClassifier(build, **compile_parameters(self.config.settings))
        wrapper.initialize(np.zeros((2, n_pixels)), np.eye(2))

    @standard_settings()
    def learn(
        self,
        batches: ShuffledBatches,
        rates: Rates,
        callback: Callback,
        validation: Rows | None = None,
    ) -> None:
        model = self.models.trainer
        if self.models.has_own_schedule:
            rates = rates._replace(schedule="constant")
        else:
            model.optimizer.learning_rate = rates.peak
        loader = BatchLoader(self.models, batches, rates, callback)
        callbacks = loader.around(self.callbacks)
        wrapper = BatchingClassifier(
            model, callbacks=callbacks, verbose=0, shuffle=False
        )
        wrapper.loader = loader
        try:
            with seeded(batches.seed + rates.epochs.start):
                wrapper.fit(
                    batches.rows.X,
                    batches.rows.Y,
                    epochs=len(rates.epochs),
                    initial_epoch=rates.epochs.start,
                    steps_per_epoch=rates.n_batches,
                    validation_data=validation and loader.validation(validation),
                )
        finally:
            loader.close()
            self.callbacks = ()
        if loader.first_epoch != rates.epochs.start:
            # A model that a backup has restored would start every later fit there too.
            state = self.get_weights(with_state=True)
            self._build()
            self.set_weights(state)

    def run(self, X: Pixels, *, hidden: bool = False) -> np.ndarray:
        size = 2 ** (rows_per_chunk(X.shape[1]).bit_length() - 1)
        with self._predicting:
            if self.config.settings["precision"] != "float32":
                return self._in_float32().run(X, hidden=hidden)
            build = self.models.hidden if hidden else self.models.logits
            model = self._view(hidden, build)
            return np.concatenate([_predict(model, chunk) for chunk in chunks(X, size)])

    def _in_float32(self) -> "KerasEngine":
        """Return a twin with the present weights, which predicts as an export does."""
        settings = self.config.settings | {"precision": "float32"}
        config = replace(self.config, settings=settings)
        twin = self._view("twin", lambda: KerasEngine(config))
        twin.set_weights(self.get_weights())
        return twin

    def plain_model(self, calibration: Calibration, planes: ImageShape | None) -> Any:
        """Return the Keras model from pixels to calibrated probabilities.

        Its flat rows hold one channel after another, if ``planes`` gives their shape.
        """
        return self._view(
            ("model", calibration), lambda: self.models.calibrated(calibration, planes)
        )

    def get_weights(self, *, with_state: bool = False) -> Weights:
        variables = self._variables(with_state)
        return {name: np.array(v.numpy()) for name, v in variables.items()}

    def set_weights(self, weights: Weights) -> None:
        for name, variable in self._variables("state 0" in weights).items():
            variable.assign(weights[name].copy())  # JAX may share the array's memory.

    @property
    def momenta(self) -> dict[str, float]:
        if self.models.body is None:
            return super().momenta
        return {
            self._name_of(statistic): norm.momentum
            for norm in batch_norms_in(self.models.body)
            for statistic in (norm.moving_mean, norm.moving_variance)
        }

    @property
    def output_weights(self) -> list[str]:
        if self.models.body is None:
            return super().output_weights
        *_, last = (layer for layer in self.models.body.layers if layer.weights)
        return list(map(self._name_of, last.weights))

    def _name_of(self, weight: Any) -> str:
        return next(name for name, w in self._variables(False).items() if w is weight)

    def _variables(self, with_state: bool) -> dict[str, Any]:
        model = self.models.trainer
        if self.models.body is None:
            named = weights_by_name(model)
        else:
            named = {f"builder/{i}": w for i, w in enumerate(model.weights)}
        # The dropout layers' seeds, and the optimiser's step count and running sums.
        weights = set(map(id, model.weights))
        seeds = [v for a in model.layers for v in a.variables if id(v) not in weights]
        state = [*seeds, *model.optimizer.variables] if with_state else []
        return named | {f"state {i}": variable for i, variable in enumerate(state)}

    def _view(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self._views:
            with standard_settings():
                self._views[key] = make()
        return self._views[key]


def _predict(model: Any, X: np.ndarray) -> np.ndarray:
    """Run a model on flat rows, without their order showing in the result.

    In float32, a row's last bits depend on its place in the batch. So the rows run in
    the order of their bytes, and equal ones run once.
    """
    X = np.ascontiguousarray(X, np.float32)
    keys = X.view(np.dtype((np.void, X[0].nbytes))).ravel()
    _, distinct, original = np.unique(keys, return_index=True, return_inverse=True)
    # XLA compiles anew for each size of batch, so the sizes are powers of two. One is
    # left out, as oneDNN's convolution takes twenty times as long for it as for two.
    size = max(2, 2 ** (len(distinct) - 1).bit_length())
    images = X[np.resize(distinct, size)].reshape(size, *model.input_shape[1:])
    return model.predict_on_batch(images)[original].astype(np.float32, copy=False)
