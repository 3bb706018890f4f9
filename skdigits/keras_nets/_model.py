"""The function from which scikeras builds and compiles a model, and its products."""

import copy
from typing import Any

import numpy as np

from skdigits._images import ImageShape
from skdigits.keras_nets._layers import (
    add,
    call_builder,
    scaled_input,
    times,
    translate,
    up_to_last_weights,
)
from skdigits.keras_nets._muon import Muon
from skdigits.keras_nets._runtime import keras
from skdigits.training._calibration import Calibration
from skdigits.training._engine import EngineConfig

# Each makes its optimiser from the classifier's momentum.
_OPTIMIZERS = {
    "sgd": lambda momentum: keras.optimizers.SGD(momentum=momentum),
    "rmsprop": lambda _: keras.optimizers.RMSprop(),
    "adam": lambda _: keras.optimizers.Adam(),
    "muon": Muon.with_momentum,
}


def compile_parameters(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the scikeras parameters that say how to compile."""
    optimizer = settings["optimizer"]
    return {
        "optimizer": _OPTIMIZERS[optimizer](float(settings["momentum"]))
        if isinstance(optimizer, str)
        # The estimator's own object never learns anything.
        else type(optimizer).from_config(copy.deepcopy(optimizer.get_config())),
        "loss": keras.losses.CategoricalCrossentropy(
            label_smoothing=float(settings["label_smoothing"])
        ),
        "compile__auto_scale_loss": False,
    }


class Models:
    """The compiled ``trainer``, and other views of its layers."""

    def __init__(self, config: EngineConfig, compile_kwargs: dict[str, Any]) -> None:
        self.config = config
        network, settings, seed = config.architecture, config.settings, config.seed
        self.pixels, self._scaled = scaled_input(network)
        self.body = None
        if settings["builder"] is None:
            self._logits = translate(network, self._scaled, seed, settings["precision"])
            probabilities = _softmax(self._logits)
        else:
            self.body, probabilities = call_builder(
                settings["builder"], self._scaled, network.shapes[-1][0], seed
            )
            tiny = float(np.finfo(np.float32).tiny)
            self._logits = keras.ops.log(keras.ops.clip(probabilities, tiny, 1))
        self.is_own_compile = self.body is not None and self.body.compiled
        self._options = compile_kwargs | (
            _compile_of(self.body) if self.is_own_compile else {}
        )
        self.trainer = self._compile(self._model(probabilities))
        self.trainer.optimizer.build(self.trainer.trainable_variables)
        is_named = isinstance(settings["optimizer"], str) and not self.is_own_compile
        rate = self.trainer.optimizer.learning_rate
        #: The rate of an optimiser that the user made, or ``None`` for a named one.
        self.own_rate = None if is_named else shortest(rate)
        self.has_own_schedule = not isinstance(rate, keras.Variable)

    @property
    def wants_class_numbers(self) -> bool:
        """Whether the loss is one of Keras's sparse ones."""
        loss = self._options["loss"]
        name = getattr(loss, "name", getattr(loss, "__name__", loss))
        return "sparse" in str(name).lower()

    def logits(self) -> Any:
        return self._model(self._logits)

    def hidden(self) -> Any:
        if self.body is None:
            return self._model(self.trainer.get_layer("output").input)
        features = up_to_last_weights(self.body)(self._scaled)
        return self._model(keras.layers.Flatten(dtype="float32")(features))

    def calibrated(self, calibration: Calibration, planes: ImageShape | None) -> Any:
        """Return the model from pixels to calibrated probabilities."""
        model, z = self.trainer, self._logits
        if calibration.bend:
            z = add(z, times(keras.ops.softmax(z), calibration.bend))
        if calibration != Calibration():
            probabilities = _softmax(times(z, 1 / calibration.temperature))
            model = self._compile(self._model(probabilities))
        if planes is None:
            return model
        rows = keras.Input(self.pixels.shape[1:], name="planes", dtype="float32")
        stacked = keras.ops.reshape(rows, (-1, planes[2], *planes[:2]))
        in_order = keras.layers.Flatten("channels_first", dtype="float32")(stacked)
        return self._compile(keras.Model(rows, model(in_order), dtype="float32"))

    def _model(self, output: keras.KerasTensor) -> Any:
        return keras.Model(self.pixels, output, name="skdigits", dtype="float32")

    def _compile(self, model: keras.Model) -> Any:
        kind = "Sparse" * self.wants_class_numbers + "CategoricalAccuracy"
        accuracy = getattr(keras.metrics, kind)("accuracy")
        model.compile(**self._options | {"weighted_metrics": [accuracy]})
        return model


def shortest(value: Any) -> float:
    """Return a float32 by way of its shortest decimal form, so that 0.01 is 0.01."""
    return float(str(np.float32(float(value))))


def _softmax(z: keras.KerasTensor) -> Any:
    return keras.layers.Activation("softmax", name="probabilities", dtype="float32")(z)


def _compile_of(body: keras.Model) -> dict[str, Any]:
    """Return what a builder has compiled its model with."""
    if body.loss is None or body.optimizer is None:
        raise ValueError("The builder compiles without a loss or an optimizer.")
    return {
        "optimizer": body.optimizer,
        "loss": body.loss,
        "metrics": [metric for metric in body.metrics if metric.name != "loss"] or None,
        "run_eagerly": body.run_eagerly,
        "jit_compile": body.jit_compile,
    }
