"""From a classifier's parameters to a compiled Keras model."""

import math
import random
import threading
from typing import Any

import numpy as np

from skdigits.keras_nets._layers import BatchNormalization
from skdigits.keras_nets._model import DigitModel
from skdigits.keras_nets._optimizers import FusedOptimizer
from skdigits.keras_nets._runtime import keras
from skdigits.training._backend import Blueprint
from skdigits.training._rules import as_tuple, per_layer

# Pooling and strides leave an axis alone if it would end up shorter than this.
_SHORTEST_SIDE = 3

# Each layer names its policy, as Keras's global one would otherwise decide.
_POLICIES = {"float32": "float32", "bfloat16": "mixed_bfloat16"}

_python_random_lock = threading.Lock()


def build_model(blueprint: Blueprint) -> DigitModel:
    """Build the model from raw pixels to probabilities, and compile it."""
    settings = blueprint.settings
    convolutional = "filters" in settings
    shape = blueprint.image_shape if convolutional else (blueprint.n_features,)
    pixels = keras.Input(shape, name="pixels")
    x = keras.layers.Rescaling(*blueprint.scaling, name="scaling", dtype="float32")(
        pixels
    )
    if settings["builder"] is not None:
        probabilities = _call_builder(blueprint, x)
    else:
        stack = _Stack(blueprint)
        probabilities = stack.dense(stack.convolutions(x) if convolutional else x)
    model = DigitModel(pixels, probabilities, name="skdigits")
    model.compile(
        optimizer=FusedOptimizer(settings["optimizer"], float(settings["momentum"])),
        loss=keras.losses.CategoricalCrossentropy(
            label_smoothing=float(settings["label_smoothing"])
        ),
        weighted_metrics=[keras.metrics.CategoricalAccuracy("accuracy")],
        jit_compile=False,
    )
    return model


class _Stack:
    """Adds the standard layers, each with a seed of its own."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.settings = settings = blueprint.settings
        self.n_classes = blueprint.n_classes
        self.filters = as_tuple(settings.get("filters", ()))
        self.hidden = as_tuple(settings["hidden_layer_sizes"])
        n_layers = len(self.filters) + len(self.hidden) + 1
        self.alphas = iter(per_layer(settings["alpha"], n_layers))
        self.rng = np.random.default_rng(blueprint.seed)
        self.policy = _POLICIES[settings["precision"]]
        self.norm_before = settings["batch_norm"] == "before_activation"
        self.norm_after = settings["batch_norm"] == "after_activation"

    def convolutions(self, x: Any) -> Any:
        """Add the convolutional blocks, and flatten their output."""
        columns = [
            per_layer(self.settings[name], len(self.filters))
            for name in (
                "filters",
                "kernel_size",
                "strides",
                "pool_size",
                "conv_dropout",
            )
        ]
        blocks = enumerate(zip(*columns, strict=True), start=1)
        for i, (filters, kernel, stride, pool, dropout) in blocks:
            name = f"conv_{i}"
            x = keras.layers.Conv2D(
                filters,
                kernel,
                strides=_shrinkage(x, stride),
                padding="same",
                **self._weights(name, use_bias=not self.norm_before),
            )(x)
            # Pooling first leaves batch norm and ReLU a quarter of the pixels.
            if (window := _shrinkage(x, pool)) != (1, 1):
                x = keras.layers.MaxPooling2D(window, **self._named(f"{name}_pool"))(x)
            x = self._activate(x, name, dropout)
            if i == len(self.filters):
                size = math.prod(x.shape[1:])
                x = keras.layers.Reshape((size,), **self._named("flatten"))(x)
            x = self._normalize(x, name) if self.norm_after else x
        return x

    def dense(self, x: Any) -> Any:
        """Add the dense hidden layers and the softmax."""
        rates = per_layer(self.settings["dropout"], len(self.hidden))
        for i, (units, dropout) in enumerate(zip(self.hidden, rates, strict=True), 1):
            name = f"dense_{i}"
            weights = self._weights(name, use_bias=not self.norm_before)
            x = self._activate(keras.layers.Dense(units, **weights)(x), name, dropout)
            x = self._normalize(x, name) if self.norm_after else x
        weights = self._weights("output", use_bias=True) | {"dtype": "float32"}
        return keras.layers.Dense(self.n_classes, activation="softmax", **weights)(x)

    def _activate(self, x: Any, name: str, dropout: float) -> Any:
        x = self._normalize(x, name) if self.norm_before else x
        x = keras.layers.ReLU(**self._named(f"{name}_relu"))(x)
        if dropout:
            layer = keras.layers.Dropout(
                dropout, seed=self._seed(), **self._named(f"{name}_dropout")
            )
            x = layer(x)
        return x

    def _normalize(self, x: Any, name: str) -> Any:
        momentum = float(self.settings["batch_norm_momentum"])
        return BatchNormalization(momentum=momentum, **self._named(f"{name}_norm"))(x)

    def _weights(self, name: str, use_bias: bool) -> dict[str, Any]:
        alpha = next(self.alphas)
        return self._named(name) | {
            "use_bias": use_bias,
            "kernel_initializer": keras.initializers.GlorotUniform(self._seed()),
            "kernel_regularizer": keras.regularizers.L2(alpha) if alpha else None,
        }

    def _named(self, name: str) -> dict[str, Any]:
        return {"name": name, "dtype": self.policy}

    def _seed(self) -> int:
        return int(self.rng.integers(1, 10**9))


def _shrinkage(x: Any, factor: int) -> tuple[int, ...]:
    """Return ``factor`` for each axis of ``x`` that is long enough for it, else 1."""
    return tuple(factor if n // factor >= _SHORTEST_SIDE else 1 for n in x.shape[1:3])


def _call_builder(blueprint: Blueprint, x: Any) -> Any:
    """Run the user's builder on ``x``, with a seed for layers that have none."""
    # Such layers draw their seeds from Python's global generator.
    with _python_random_lock:
        state = random.getstate()
        random.seed(blueprint.seed)
        try:
            body = blueprint.settings["builder"](
                tuple(x.shape[1:]), blueprint.n_classes
            )
            if not isinstance(body, keras.Model):
                raise TypeError(f"builder must return a keras.Model, not {body!r}.")
            output = body(x)
        finally:
            random.setstate(state)
    if tuple(output.shape[1:]) != (blueprint.n_classes,):
        raise ValueError(
            f"The builder's model has outputs of shape {tuple(output.shape[1:])}; "
            f"expected one probability for each of {blueprint.n_classes} classes."
        )
    probe = np.random.default_rng(0).normal(size=(2, *x.shape[1:])).astype(np.float32)
    answer = np.asarray(body(probe))
    if answer.min() < 0 or not np.allclose(answer.sum(axis=1), 1, atol=0.01):
        raise ValueError(
            "The builder's model does not return probabilities. End it with a softmax."
        )
    return output
