"""The classifiers' parameters are a short way to write a list of layers."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from skdigits._rules import as_tuple, per_layer
from skdigits.architecture._architecture import Architecture
from skdigits.architecture._layers import (
    Activation,
    BatchNorm,
    Convolution,
    Dense,
    Dropout,
    Flatten,
    Layer,
    MaxPooling,
    Shape,
)

# Pooling, strides and missing padding spare an axis that would end up shorter.
_SHORTEST_SIDE = 3
_BLOCK = ("filters", "kernel_size", "strides", "pool_size", "padding", "conv_dropout")


def stack(
    params: Mapping[str, Any], input_shape: Shape, n_classes: int
) -> Architecture:
    """Return the convolutional blocks, dense layers and output that ``params`` set."""
    n_blocks = len(as_tuple(params.get("filters", ())))
    hidden = as_tuple(params["hidden_layer_sizes"])
    alphas = iter(per_layer(params["alpha"], n_blocks + len(hidden) + 1))
    norms = per_layer(params["batch_norm"], n_blocks + len(hidden))
    layers: list[Layer] = []

    def norm(name: str, wanted: bool) -> Iterator[Layer]:
        if wanted:
            yield BatchNorm(float(params["batch_norm_momentum"]), name=f"{name}_norm")

    def activate(name: str, where: str | None, dropout: float) -> Iterator[Layer]:
        function = params.get("activation", "relu")
        kind = function if isinstance(function, str) else "activation"
        yield from norm(name, where == "before_activation")
        yield Activation(function, name=f"{name}_{kind}")
        if dropout:
            yield Dropout(dropout, name=f"{name}_dropout")

    shape = input_shape
    columns = [per_layer(params[name], n_blocks) for name in _BLOCK if n_blocks]
    for i, block in enumerate(zip(*columns, strict=True), start=1):
        filters, kernel, stride, pool, padding, dropout = block
        name, strides = f"conv_{i}", _shrinkage(shape, stride)
        where = norms[i - 1]
        bias = where != "before_activation"
        conv = Convolution(
            filters, kernel, strides, padding, bias, next(alphas), name=name
        )
        if min(conv.output_shape(shape)[:2]) < _SHORTEST_SIDE:
            conv = replace(conv, padding="same")
        layers.append(conv)
        shape = conv.output_shape(shape)
        # Pooling first leaves batch norm and the activation a quarter of the pixels.
        if (window := _shrinkage(shape, pool)) != (1, 1):
            layers.append(MaxPooling(window, name=f"{name}_pool"))
            shape = layers[-1].output_shape(shape)
        layers += activate(name, where, dropout)
        if i == n_blocks:
            layers.append(Flatten(name="flatten"))
        layers += norm(name, where == "after_activation")

    rates = per_layer(params["dropout"], len(hidden))
    for i, (units, dropout) in enumerate(zip(hidden, rates, strict=True), start=1):
        name, where = f"dense_{i}", norms[n_blocks + i - 1]
        bias = where != "before_activation"
        layers.append(Dense(units, bias, next(alphas), name=name))
        layers += activate(name, where, dropout)
        layers += norm(name, where == "after_activation")
    return Architecture.of(input_shape, layers, n_classes, alpha=next(alphas))


def _shrinkage(shape: Shape, factor: int) -> tuple[int, int]:
    """Return ``factor`` for each axis that is long enough for it, else 1."""
    down, across = (factor if n // factor >= _SHORTEST_SIDE else 1 for n in shape[:2])
    return down, across
