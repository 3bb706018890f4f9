"""From a list of layers, or a user's builder, to a plain Keras model."""

import math
import random
import threading
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from skdigits import architecture
from skdigits._images import border_weights
from skdigits.architecture import Architecture
from skdigits.architecture._architecture import ImageScaling
from skdigits.keras_nets._runtime import keras

_POLICIES = {"float32": "float32", "bfloat16": "mixed_bfloat16"}
_AFFINE = "--affine"

_python_random_lock = threading.Lock()


def _keras_layer(layer: Any, seed: Callable[[], int], **shared: Any) -> Any:
    """Return Keras's counterpart of a layer. ``shared`` is its name and dtype."""
    layers = keras.layers
    match layer:
        case _ if hasattr(layer, "forward"):
            pass  # A user's subclass has its own mathematics.
        case architecture.Dense():
            return layers.Dense(layer.units, **_weighted(layer, seed()), **shared)
        case architecture.Convolution():
            shape = layer.filters, *layer.window, layer.padding
            return layers.Conv2D(*shape, **_weighted(layer, seed()), **shared)
        case architecture.MaxPooling():
            return layers.MaxPooling2D(layer.window, **shared)
        case architecture.AveragePooling():
            return layers.AveragePooling2D(layer.window, **shared)
        case architecture.GlobalAveragePooling():
            return layers.GlobalAveragePooling2D(**shared)
        case architecture.BatchNorm():
            return partial(_batch_norm, layer, **shared)
        case architecture.LayerNorm():
            return layers.LayerNormalization(epsilon=layer.epsilon, **shared)
        case architecture.Residual():
            return layers.Add(**shared)
        case architecture.Activation(function="leaky_relu"):
            return layers.ReLU(negative_slope=layer.leak, **shared)
        case architecture.Activation(function="relu"):
            return layers.ReLU(**shared)
        case architecture.Activation(function=str(function)):
            return layers.Activation(function, **shared)
        case architecture.Dropout():
            return layers.Dropout(layer.rate, seed=seed(), **shared)
        case architecture.Flatten():
            return layers.Flatten(**shared)
    raise ValueError(
        f"{layer} is written in NumPy, which Keras cannot run. Use a scratch "
        "classifier, or a builder with Keras's own layers."
    )


def _weighted(layer: Any, seed: int) -> dict[str, Any]:
    penalty = keras.regularizers.L2(layer.alpha) if layer.alpha else None
    return {
        "use_bias": layer.bias,
        "kernel_initializer": keras.initializers.GlorotUniform(seed),
        "kernel_regularizer": penalty,
    }


def _batch_norm(layer: Any, x: keras.KerasTensor, name: str, dtype: str) -> Any:
    norm = partial(keras.layers.BatchNormalization, -1, layer.momentum, layer.epsilon)
    if layer.momentum < 1:
        return norm(name=name, dtype=dtype)(x)
    # Keras freezes the statistics only with gamma and beta, so those get a layer apart.
    x = norm(center=False, scale=False, trainable=False, name=name, dtype=dtype)(x)
    equation = "nc,c->nc" if x.ndim == 2 else "nhwc,c->nhwc"
    return keras.layers.EinsumDense(
        equation, x.shape[1:], None, "c", "ones", name=name + _AFFINE, dtype=dtype
    )(x)


def weights_by_name(model: keras.Model) -> dict[str, Any]:
    """Return a translated model's variables, under the architecture's names."""
    named: dict[str, Any] = {}
    for layer in model.layers:
        stem, is_affine, _ = layer.name.partition(_AFFINE)
        roles = ["gamma", "beta"] if is_affine else [w.name for w in layer.weights]
        named |= {f"{stem}/{r}": w for r, w in zip(roles, layer.weights, strict=True)}
    return named


def scaled_input(network: Architecture) -> tuple[Any, Any]:
    """Return the model's input, and the same once it is scaled."""
    pixels = keras.Input(network.input_shape, name="pixels", dtype="float32")
    if isinstance(network.scaling, ImageScaling):
        return pixels, _scale_each(pixels, network.scaling)
    scaling = keras.layers.Rescaling(*network.scaling, name="scaling", dtype="float32")
    return pixels, scaling(pixels)


def _scale_each(pixels: keras.KerasTensor, scaling: ImageScaling) -> Any:
    """Scale each image as :class:`ImageScaling` describes."""
    ops, mean = keras.ops, partial(keras.ops.mean, axis=1, keepdims=True)
    x = ops.reshape(pixels, (-1, math.prod(scaling.shape)))
    centred = add(x, times(level := mean(x), -1))
    squares = ops.square(centred)
    floor = times(ops.abs(level), scaling.epsilon, plus=1e-12)
    factor = ops.reciprocal(add(ops.sqrt(mean(squares)), floor))
    skew = multiply(mean(multiply(squares, centred)), factor, factor)
    # The centred pixels sum to nought, so the border's sum is minus that of the rest.
    inside = ops.reshape(centred, (-1, *scaling.shape))[:, 1:-1, 1:-1]
    total = ops.expand_dims(ops.sum(inside, axis=(1, 2, 3)), 1)
    minus_border = times(total, float(border_weights(scaling.shape).max()))
    sign = ops.sign(add(times(skew, scaling.skew_weight), minus_border))
    scaled = multiply(centred, multiply(factor, sign))
    return ops.reshape(scaled, (-1, *pixels.shape[1:]))


# Layers take the place of + and *, for which Keras loads TensorFlow on any back end.
def add(*terms: keras.KerasTensor) -> Any:
    return keras.layers.Add(dtype="float32")(terms)


def multiply(*factors: keras.KerasTensor) -> Any:
    return keras.layers.Multiply(dtype="float32")(factors)


def times(x: keras.KerasTensor, factor: float, plus: float = 0.0) -> Any:
    return keras.layers.Rescaling(factor, plus, dtype="float32")(x)


def translate(
    network: Architecture, x: keras.KerasTensor, seed: int, precision: str
) -> Any:
    """Apply the layers to ``x``, each with a seed of its own, and return the logits."""
    draw_seed = partial(np.random.default_rng(seed).integers, 1, 10**9)

    def apply(x: keras.KerasTensor, layer: architecture.Layer) -> Any:
        # Each layer names its policy, as Keras's global one would otherwise decide.
        dtype = "float32" if layer is network.layers[-1] else _POLICIES[precision]
        call = _keras_layer(
            layer, lambda: int(draw_seed()), name=layer.name, dtype=dtype
        )
        return call([x, reduce(apply, layer.inner, x)] if layer.inner else x)

    return reduce(apply, network.layers, x)


def batch_norms_in(model: keras.Model) -> list[Any]:
    """Return the batch normalisations that learn, at any depth of a builder's model."""
    if isinstance(model, keras.layers.BatchNormalization):
        return [model] if model.trainable and model.momentum < 1 else []
    return [n for layer in getattr(model, "layers", ()) for n in batch_norms_in(layer)]


def call_builder(
    builder: Callable[..., Any], x: keras.KerasTensor, n_classes: int, seed: int
) -> tuple[Any, Any]:
    """Return a builder's model, and its probabilities for ``x``."""
    # Layers that have no seed draw one from Python's global generator.
    with _python_random_lock:
        state = random.getstate()
        random.seed(seed)
        try:
            body = builder(tuple(x.shape[1:]), n_classes)
            if not isinstance(body, keras.Model):
                raise TypeError(f"builder must return a keras.Model, not {body!r}.")
            output = body(x)
        finally:
            random.setstate(state)
    if tuple(output.shape[1:]) != (n_classes,):
        raise ValueError(
            f"The builder's model has outputs of shape {tuple(output.shape[1:])}; "
            f"expected one probability for each of {n_classes} classes."
        )
    probe = np.random.default_rng(0).normal(size=(2, *x.shape[1:])).astype(np.float32)
    answer = keras.ops.convert_to_numpy(body(probe)).astype(float)
    if answer.min() < 0 or not np.allclose(answer.sum(axis=1), 1, atol=0.02):
        raise ValueError(
            "The builder's model does not return probabilities. End it with a softmax."
        )
    if output.dtype != "float32":
        output = keras.ops.cast(output, "float32")
    return body, output


def up_to_last_weights(body: keras.Model) -> Any:
    """Return a builder's model without its output layer, the last that has weights."""
    last = max((i for i, layer in enumerate(body.layers) if layer.weights), default=0)
    if isinstance(body, keras.Sequential):
        return keras.Sequential([keras.layers.Identity(), *body.layers[:last]])
    if not isinstance(body, keras.Function):
        raise ValueError(
            "transform cannot find the last hidden layer of a subclassed keras.Model. "
            "Let the builder return a Sequential or a functional model."
        )
    return keras.Model(body.inputs[0], body.layers[last].input)
