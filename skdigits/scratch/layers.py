"""Each layer's forward pass, beside its backward pass.

A pass takes the layer's input ``x``, and returns its output and a function
``backward``. That takes ``delta``, the loss's derivative by the output, which it may
overwrite. It stores the gradients of the weights, and returns the derivative by ``x``.

The batch is the **last** axis: ``x`` is ``(units, n)`` or ``(height, width, channels,
n)``. Any part of an image is then made of long runs of memory, and a layer is a matrix
product. docs/backpropagation.md derives it all.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Self

import numpy as np

from skdigits.architecture import (
    Activation,
    AveragePooling,
    BatchNorm,
    Convolution,
    Dense,
    Dropout,
    Flatten,
    GlobalAveragePooling,
    Layer,
    LayerNorm,
    MaxPooling,
    Residual,
)
from skdigits.scratch._im2col import (
    channel_sums,
    col2im,
    empty_windows,
    im2col,
    per_channel,
    sum_over_places,
    times_patches,
    times_rows,
    windows,
)
from skdigits.scratch.activations import ACTIVATIONS

#: An output, and the function that takes the loss's derivative back through the layer.
Pass = tuple[np.ndarray, Callable[[np.ndarray], Any]]


@dataclass(slots=True)
class Context:
    """What a pass gets beside its input.

    Attributes
    ----------
    weights, gradients : dict of ndarray
        The layer's arrays by their roles. ``backward`` fills the gradients in place.
    rng : Generator or None
        In training, the source of any randomness. In prediction, ``None``.
    needs_delta : bool
        False for the first layer with weights, as the pixels need no derivative.
    inner : list of Step
        The layers that this one holds, each with its pass and its context.
    """

    weights: dict[str, np.ndarray]
    gradients: dict[str, np.ndarray] = field(default_factory=dict)
    rng: np.random.Generator | None = None
    needs_delta: bool = True
    inner: Sequence["Step"] = ()

    @property
    def share(self) -> Self | None:
        """The context itself in training, and ``None`` in prediction."""
        return None if self.rng is None else self


#: A layer's pass, with the two arguments that stay the same from batch to batch.
Step = tuple[Callable[[Any, np.ndarray, Context], Pass], Layer, Context]


def sequence(steps: Sequence[Step], x: np.ndarray) -> Pass:
    """Run layers in turn. Backpropagation is their ``backward``s in reverse."""
    tape = []
    for forward, layer, context in steps:
        x, back = forward(layer, x, context)
        if context.rng and (context.needs_delta or context.gradients or context.inner):
            tape.append(back)

    def backward(delta: np.ndarray) -> np.ndarray:
        while tape and delta is not None:
            delta = tape.pop()(delta)
        return delta

    return x, backward


def dense(layer: Dense, x: np.ndarray, context: Context) -> Pass:
    W = context.weights["kernel"]
    z = times_rows(W, x)
    if layer.bias:
        z += context.weights["bias"][:, None]

    def backward(delta: np.ndarray) -> np.ndarray | None:
        np.matmul(x, delta.T, out=context.gradients["kernel"])
        if layer.bias:
            np.add.reduce(delta, axis=1, out=context.gradients["bias"])
        return W @ delta if context.needs_delta else None

    return z, backward


def convolution(layer: Convolution, x: np.ndarray, context: Context) -> Pass:
    # At each place of the image, this is a dense layer on the patch that lies there.
    kernel, patches, shape = context.weights["kernel"], im2col(x, layer), x.shape
    z = times_patches(kernel.reshape(-1, layer.filters), patches)
    if layer.bias:
        z += per_channel(context.weights["bias"], shape[-1])

    def backward(delta: np.ndarray) -> np.ndarray | None:
        sum_over_places(patches, delta, out=context.gradients["kernel"])
        if layer.bias:
            context.gradients["bias"][:] = channel_sums(delta)
        # A pixel lies in several patches, and gets a part of its derivative from each.
        return col2im(kernel, delta, shape, layer) if context.needs_delta else None

    return z, backward


def max_pooling(layer: MaxPooling, x: np.ndarray, context: Context) -> Pass:
    (y, *others), wins = windows(x, layer.window), []
    for other in others:
        if context.rng:
            wins.append(other > y)
        y = np.maximum(y, other)

    def backward(delta: np.ndarray) -> np.ndarray:
        dx = empty_windows(x, layer.window)
        first, *places = windows(dx, layer.window)
        # The last value that beat all before it takes delta, and leaves them none.
        for place, won in zip(places[::-1], wins[::-1], strict=True):
            delta -= np.multiply(delta, won, out=place)
        first[:] = delta
        return dx

    return y, backward


def average_pooling(layer: AveragePooling, x: np.ndarray, context: Context) -> Pass:
    count = math.prod(layer.window)

    def backward(delta: np.ndarray) -> np.ndarray:
        dx = empty_windows(x, layer.window)
        for place in windows(dx, layer.window):
            np.divide(delta, count, out=place)
        return dx

    return reduce(np.add, windows(x, layer.window)) / count, backward


def global_average(
    layer: GlobalAveragePooling, x: np.ndarray, context: Context
) -> Pass:
    count = x.shape[0] * x.shape[1]
    return x.mean(axis=(0, 1)), lambda delta: np.full(x.shape, delta / count)


def batch_norm(layer: BatchNorm, x: np.ndarray, context: Context) -> Pass:
    w, n, count = context.weights, x.shape[-1], x.size // x.shape[-2]
    mean, variance = w["moving_mean"], w["moving_variance"]
    uses_batch = context.rng is not None and layer.momentum < 1
    if uses_batch:
        mean = channel_sums(x) / count
        variance = np.maximum(channel_sums(x, x) / count - mean**2, 0)
        for role, new in zip(layer.running, (mean, variance), strict=True):
            w[role] += (1 - layer.momentum) * (new - w[role])
    std = np.sqrt(variance + layer.epsilon)
    # y = gamma * (x - mean) / std + beta, in two passes over x.
    scale = w["gamma"] / std
    y = x * per_channel(scale, n)
    y += per_channel(w["beta"] - mean * scale, n)

    def backward(delta: np.ndarray) -> np.ndarray:
        dbeta = channel_sums(delta)
        dgamma = (channel_sums(delta, x) - mean * dbeta) / std
        context.gradients["gamma"][:], context.gradients["beta"][:] = dgamma, dbeta
        if uses_batch:
            # Each value also moves the batch's mean and variance, and so all others.
            by_mean, by_variance = dbeta / count, dgamma / std / count
            delta -= x * per_channel(by_variance, n)
            delta -= per_channel(by_mean - mean * by_variance, n)
        delta *= per_channel(scale, n)
        return delta

    return y, backward


def layer_norm(layer: LayerNorm, x: np.ndarray, context: Context) -> Pass:
    def mean(values: np.ndarray) -> np.ndarray:
        return values.mean(axis=-2, keepdims=True)

    gamma, beta = (context.weights[role][:, None] for role in ("gamma", "beta"))
    u = x - mean(x)
    std = np.sqrt(mean(u * u) + layer.epsilon)
    u /= std

    def backward(delta: np.ndarray) -> np.ndarray:
        context.gradients["gamma"][:] = channel_sums(delta, u)
        context.gradients["beta"][:] = channel_sums(delta)
        delta *= gamma
        return (delta - mean(delta) - u * mean(delta * u)) / std

    return gamma * u + beta, backward


def residual(layer: Residual, x: np.ndarray, context: Context) -> Pass:
    y, back = sequence(context.inner, x)

    def backward(delta: np.ndarray) -> np.ndarray | None:
        through_layers = back(delta.copy())
        return delta + through_layers if context.needs_delta else None

    return x + y, backward


def activation(layer: Activation, z: np.ndarray, context: Context) -> Pass:
    f = (
        ACTIVATIONS[layer.function]
        if isinstance(layer.function, str)
        else layer.function
    )
    a = f.value(z)
    return a, lambda delta: np.multiply(delta, f.slope(z, a), out=delta)


def dropout(layer: Dropout, x: np.ndarray, context: Context) -> Pass:
    if context.rng is None:
        return x, lambda delta: delta
    # The survivors grow, so that the layer's expected output stays put.
    survives = context.rng.random(x.shape, dtype=np.float32) >= layer.rate
    mask = np.multiply(survives, 1 / (1 - layer.rate), dtype=x.dtype)
    return x * mask, lambda delta: np.multiply(delta, mask, out=delta)


def flatten(layer: Flatten, x: np.ndarray, context: Context) -> Pass:
    return x.reshape(-1, x.shape[-1]), lambda delta: delta.reshape(x.shape)


#: The pass of each kind of layer. A layer of your own has it as the method ``forward``.
PASSES: dict[type, Callable[[Any, np.ndarray, Context], Pass]] = {
    Dense: dense,
    Convolution: convolution,
    MaxPooling: max_pooling,
    AveragePooling: average_pooling,
    GlobalAveragePooling: global_average,
    BatchNorm: batch_norm,
    LayerNorm: layer_norm,
    Residual: residual,
    Activation: activation,
    Dropout: dropout,
    Flatten: flatten,
}
