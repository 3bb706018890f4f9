"""Each layer's forward pass, beside its backward pass.

A pass takes the layer's input ``x``, and returns its output and a function
``backward``. That takes ``delta``, the loss's derivative by the output, which it may
overwrite. It stores the gradients of the weights, and returns the derivative by ``x``.

The batch is the **last** axis: ``x`` is ``(units, n)`` or ``(height, width, channels,
n)``. Any part of an image is then made of long runs of memory, and a layer is a matrix
product. docs/backpropagation.md derives it all.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from skdigits._images import rows_per_chunk
from skdigits.architecture import (
    Activation,
    BatchNorm,
    Convolution,
    Dense,
    Dropout,
    Flatten,
    MaxPooling,
)
from skdigits.scratch._team import Share
from skdigits.scratch.activations import ACTIVATIONS

Pass = tuple[np.ndarray, Callable[[np.ndarray], Any]]


@dataclass(slots=True)
class Context:
    """What a pass gets beside its input.

    Attributes
    ----------
    weights, gradients : dict of ndarray
        The layer's arrays by their roles. ``backward`` fills the gradients in place.
    share : Share or None
        In training, this thread's share of the batch, with a generator ``rng``.
        In prediction, ``None``.
    needs_delta : bool
        False for the first layer with weights, as the pixels need no derivative.
    """

    weights: dict[str, np.ndarray]
    gradients: dict[str, np.ndarray] = field(default_factory=dict)
    share: Share | None = None
    needs_delta: bool = True


def dense(layer: Dense, x: np.ndarray, context: Context) -> Pass:
    W = context.weights["kernel"]
    z = W.T @ x
    if layer.bias:
        z += context.weights["bias"][:, None]

    def backward(delta: np.ndarray) -> np.ndarray | None:
        np.matmul(x, delta.T, out=context.gradients["kernel"])
        if layer.bias:
            np.add.reduce(delta, axis=1, out=context.gradients["bias"])
        return W @ delta if context.needs_delta else None

    return z, backward


def convolution(layer: Convolution, x: np.ndarray, context: Context) -> Pass:
    (kh, kw), (sh, sw) = layer.window
    (top, bottom), (left, right) = layer.margins(x.shape)
    height, width, channels, n = x.shape
    inside = slice(top, top + height), slice(left, left + width)
    padded_shape = top + height + bottom, left + width + right, channels, n
    if padded_shape != x.shape:
        padded = np.zeros(padded_shape, x.dtype)
        padded[inside] = x
        x = padded
    # At each place of the image, this is a dense layer on the patch that lies there.
    patches = _patches(x, kh, kw, sh, sw)
    kernel = context.weights["kernel"]
    W = kernel.reshape(-1, layer.filters)
    # A single image has no batch to fill a matrix product, so a row's places do.
    z = W.T @ patches if n > 1 else (patches[..., 0] @ W)[..., None]
    if layer.bias:
        z += _spread(context.weights["bias"], n)

    def backward(delta: np.ndarray) -> np.ndarray | None:
        _sum_of_products(patches, delta, out=context.gradients["kernel"])
        if layer.bias:
            context.gradients["bias"][:] = _by_channel(delta)
        if not context.needs_delta:
            return None
        # A pixel lies in several patches, and gets a part of its derivative from each.
        rows, columns = delta.shape[:2]
        dx = np.zeros(padded_shape, delta.dtype)
        for i, j in product(range(kh), range(kw)):
            under = dx[i : i + sh * rows : sh, j : j + sw * columns : sw]
            under += kernel[i, j] @ delta
        return dx[inside]

    return z, backward


def max_pooling(layer: MaxPooling, x: np.ndarray, context: Context) -> Pass:
    # The largest of a window is the largest of the largest of each of its rows.
    training = context.share is not None
    rows, back_across = _largest(x.swapaxes(0, 1), layer.window[1], training)
    y, back_down = _largest(rows.swapaxes(0, 1), layer.window[0], training)
    return y, lambda delta: back_across(back_down(delta).swapaxes(0, 1)).swapaxes(0, 1)


def batch_norm(layer: BatchNorm, x: np.ndarray, context: Context) -> Pass:
    w, share, n = context.weights, context.share, x.shape[-1]
    mean, variance = w["moving_mean"], w["moving_variance"]
    if share is not None:
        count = x.size / len(mean) / share.fraction
        mean, squares = share.total(_by_channel(x), _by_channel(x, x)) / count
        variance = np.maximum(squares - mean**2, 0)
        if share.leads:
            for role, new in zip(layer.running, (mean, variance), strict=True):
                w[role] += (1 - layer.momentum) * (new - w[role])
    std = np.sqrt(variance + layer.epsilon)
    # y = gamma * (x - mean) / std + beta, in two passes over x.
    scale = w["gamma"] / std
    y = x * _spread(scale, n)
    y += _spread(w["beta"] - mean * scale, n)

    def backward(delta: np.ndarray) -> np.ndarray:
        assert share is not None
        dbeta = _by_channel(delta)
        dgamma = (_by_channel(delta, x) - mean * dbeta) / std
        context.gradients["gamma"][:], context.gradients["beta"][:] = dgamma, dbeta
        # Each value also moves the batch's mean and variance, and so all the others.
        by_mean, by_variance = share.total(dbeta, dgamma / std) / count
        delta -= x * _spread(by_variance, n)
        delta -= _spread(by_mean - mean * by_variance, n)
        delta *= _spread(scale, n)
        return delta

    return y, backward


def activation(layer: Activation, z: np.ndarray, context: Context) -> Pass:
    f = (
        ACTIVATIONS[layer.function]
        if isinstance(layer.function, str)
        else layer.function
    )
    a = f.value(z)
    return a, lambda delta: np.multiply(delta, f.slope(z, a), out=delta)


def dropout(layer: Dropout, x: np.ndarray, context: Context) -> Pass:
    if context.share is None:
        return x, lambda delta: delta
    # The survivors grow, so that the layer's expected output stays put.
    survives = context.share.rng.random(x.shape, dtype=np.float32) >= layer.rate
    mask = np.multiply(survives, 1 / (1 - layer.rate), dtype=x.dtype)
    return x * mask, lambda delta: np.multiply(delta, mask, out=delta)


def flatten(layer: Flatten, x: np.ndarray, context: Context) -> Pass:
    return x.reshape(-1, x.shape[-1]), lambda delta: delta.reshape(x.shape)


#: The pass of each kind of layer. A layer of your own has it as the method ``forward``.
PASSES: dict[type, Callable[[Any, np.ndarray, Context], Pass]] = {
    Dense: dense,
    Convolution: convolution,
    MaxPooling: max_pooling,
    BatchNorm: batch_norm,
    Activation: activation,
    Dropout: dropout,
    Flatten: flatten,
}


def _patches(x: np.ndarray, kh: int, kw: int, sh: int, sw: int) -> np.ndarray:
    """Return the patch at each place, as ``(rows, columns, kh * kw * channels, n)``.

    Only strips of the kernel's width are copied. Within a strip each patch is one run
    of memory, which overlaps the next, so the patches are a view.
    """
    height, width, channels, n = x.shape
    rows, columns = (height - kh) // sh + 1, (width - kw) // sw + 1
    x = np.ascontiguousarray(x)
    down, across, *pixel = x.strides
    shape, steps = (columns, height, kw * channels, n), (sw * across, down, *pixel)
    strips = np.ndarray(shape, x.dtype, x, 0, steps).copy()
    across, down, *pixel = strips.strides
    shape, steps = (rows, columns, kh * kw * channels, n), (sh * down, across, *pixel)
    return np.ndarray(shape, x.dtype, strips, 0, steps)


def _sum_of_products(patches: np.ndarray, delta: np.ndarray, out: np.ndarray) -> None:
    """Sum ``patch @ delta.T`` over all places, in pieces that stay in the cache."""
    rows, columns, filters, n = delta.shape
    is_deep = out.shape[2] > 8
    dW = out.reshape(len(out) if is_deep else 1, -1, filters)
    dW[:] = 0
    lines = patches.reshape(rows, columns, *dW.shape[:2], n)
    at_once = rows_per_chunk(columns * dW.size)
    for band in (slice(i, i + at_once) for i in range(0, rows, at_once)):
        transposed = delta[band, :, None].mT
        products = lines[band] @ (transposed.copy() if is_deep else transposed)
        dW += products.sum(axis=(0, 1))


def _largest(x: np.ndarray, size: int, training: bool) -> Pass:
    """Pool along the first axis. Of equal values, the first gets the derivative."""
    end = len(x) // size * size
    y, wins = x[0:end:size], []
    for i in range(1, size):
        if training:
            wins.append(x[i:end:size] > y)
        y = np.maximum(y, x[i:end:size])

    def backward(delta: np.ndarray) -> np.ndarray:
        if size == 1:
            return delta
        dx = np.empty_like(x)
        dx[end:] = 0
        # The last value that beat all before it takes delta, and leaves them none.
        for i in range(size - 1, 0, -1):
            taken = np.multiply(delta, wins[i - 1], out=dx[i:end:size])
            delta = np.subtract(delta, taken, out=dx[0:end:size])
        return dx

    return y, backward


def _spread(by_channel: np.ndarray, n: int) -> np.ndarray:
    """Repeat each channel's value along the batch, which keeps NumPy's runs long."""
    return by_channel[:, None].repeat(n, axis=1)


def _by_channel(x: np.ndarray, times: np.ndarray | None = None) -> np.ndarray:
    """Sum ``x``, or its product with ``times``, over all axes but the channels."""
    sums = x if times is None else np.vecdot(x, times)[..., None]
    return np.add.reduce(sums, axis=tuple(range(x.ndim - 2))).sum(axis=1)
