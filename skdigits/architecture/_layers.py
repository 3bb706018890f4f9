"""The kinds of layer. Each knows its settings and its shapes, and computes nothing."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from skdigits import _rules
from skdigits._rules import Rule

#: The shape of one image's values: ``(height, width, channels)`` or ``(units,)``.
Shape = tuple[int, ...]
#: One number for both axes, or one for the height and one for the width.
Sides = int | tuple[int, int]

_SIDES = _rules.COUNT | Rule(
    "a pair of them",
    lambda v: _rules.sequence_of(_rules.COUNT).accepts(v) and len(v) == 2,
)


def pair(sides: Sides) -> tuple[int, int]:
    """Return a height and a width."""
    height, width = _rules.per_layer(sides, 2)
    return height, width


@dataclass(frozen=True)
class Layer:
    """The base of all layers. By itself it keeps the shape and has no weights.

    A layer of your own adds ``forward(self, x, context)``, which returns its output
    and its backward pass. The NumPy engine then runs it.

    Parameters
    ----------
    name : str, default=""
        Its name in ``summary()``. An empty one is made from its class.
    """

    name: str = field(default="", kw_only=True)

    rules: ClassVar[dict[str, Rule]] = {}
    #: The weights that follow the batches' statistics, and not a gradient.
    running: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        _rules.check_parameters(self, self.rules)

    def output_shape(self, shape: Shape) -> Shape:
        """Return the shape of the output, for an input of ``shape``."""
        return shape

    def weight_shapes(self, shape: Shape) -> dict[str, Shape]:
        """Return the shape of each weight by its role, for an input of ``shape``."""
        return {}


@dataclass(frozen=True)
class Dense(Layer):
    """Each unit sees every input.

    Parameters
    ----------
    units : int
        Number of outputs.
    bias : bool, default=True
        Whether each unit has a bias.
    alpha : float, default=0.0
        It adds ``alpha * sum(kernel**2)`` to the loss.
    """

    units: int
    bias: bool = True
    alpha: float = 0.0

    rules: ClassVar = {"units": _rules.COUNT, "alpha": _rules.NON_NEGATIVE}

    def output_shape(self, shape: Shape) -> Shape:
        if len(shape) != 1:
            raise ValueError(
                f"{self} gets images of shape {shape}. Put Flatten() first."
            )
        return (self.units,)

    def weight_shapes(self, shape: Shape) -> dict[str, Shape]:
        bias = {"bias": (self.units,)} if self.bias else {}
        return {"kernel": (*shape, self.units), **bias}


@dataclass(frozen=True)
class Convolution(Layer):
    """The same small dense layer at every place of an image.

    Parameters
    ----------
    filters : int
        Number of output channels.
    kernel_size : int or pair of int, default=3
        Height and width of the patch that each output sees.
    strides : int or pair of int, default=1
        Pixels from one patch to the next.
    padding : {"same", "valid"}, default="same"
        "same" adds zeros around the image, so that only strides shrink it.
    bias, alpha
        As for :class:`Dense`.
    """

    filters: int
    kernel_size: Sides = 3
    strides: Sides = 1
    padding: str = "same"
    bias: bool = True
    alpha: float = 0.0

    rules: ClassVar = {
        "filters": _rules.COUNT,
        "kernel_size": _SIDES,
        "strides": _SIDES,
        "padding": _rules.one_of("same", "valid"),
        "alpha": _rules.NON_NEGATIVE,
    }

    @cached_property
    def window(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The kernel's height and width, and the strides down and across."""
        return pair(self.kernel_size), pair(self.strides)

    def margins(self, shape: Shape) -> list[tuple[int, int]]:
        """Return the zeros to add above and below, and left and right."""
        if self.padding == "valid":
            return [(0, 0), (0, 0)]
        axes = zip(shape[:2], *self.window, strict=True)
        totals = [max(k - (n % s or s), 0) for n, k, s in axes]
        return [(total // 2, total - total // 2) for total in totals]

    def output_shape(self, shape: Shape) -> Shape:
        axes = zip(_sides(self, shape), self.margins(shape), *self.window, strict=True)
        sides = [(n + sum(margin) - k) // s + 1 for n, margin, k, s in axes]
        return *sides, self.filters

    def weight_shapes(self, shape: Shape) -> dict[str, Shape]:
        bias = {"bias": (self.filters,)} if self.bias else {}
        return {"kernel": (*self.window[0], shape[2], self.filters), **bias}


@dataclass(frozen=True)
class MaxPooling(Layer):
    """Keeps the largest value of each window. Pixels left over at the end are dropped.

    Parameters
    ----------
    size : int or pair of int, default=2
        Height and width of a window.
    """

    size: Sides = 2

    rules: ClassVar = {"size": _SIDES}

    @cached_property
    def window(self) -> tuple[int, int]:
        """The window's height and width."""
        return pair(self.size)

    def output_shape(self, shape: Shape) -> Shape:
        height, width = _sides(self, shape)
        return height // self.window[0], width // self.window[1], shape[2]


@dataclass(frozen=True)
class BatchNorm(Layer):
    """Standardises each channel over the batch, then scales and shifts it.

    Parameters
    ----------
    momentum : float, default=0.9
        Inertia of the running mean and variance, which prediction uses.
    """

    momentum: float = 0.9

    rules: ClassVar = {"momentum": _rules.FRACTION}
    running: ClassVar = ("moving_mean", "moving_variance")
    #: Added to the variance.
    epsilon: ClassVar[float] = 0.001

    def weight_shapes(self, shape: Shape) -> dict[str, Shape]:
        return dict.fromkeys(("gamma", "beta", *self.running), shape[-1:])


@dataclass(frozen=True)
class Activation(Layer):
    """Applies a function to each value.

    Parameters
    ----------
    function : {"relu", "leaky_relu", "sigmoid", "tanh"} or object, default="relu"
        An object has ``value(z)`` and ``slope(z, a)``, and runs in NumPy only.
    """

    function: Any = "relu"

    rules: ClassVar = {
        "function": _rules.one_of("relu", "leaky_relu", "sigmoid", "tanh")
        | _rules.object_with("value", "slope")
    }
    #: The slope of "leaky_relu" below zero.
    leak: ClassVar[float] = 0.01


@dataclass(frozen=True)
class Dropout(Layer):
    """In training, zeroes a random share of the values and scales up the rest.

    Parameters
    ----------
    rate : float
        The share that is zeroed.
    """

    rate: float

    rules: ClassVar = {"rate": _rules.FRACTION}


@dataclass(frozen=True)
class Flatten(Layer):
    """Lines an image's values up: by height, then width, then channel."""

    def output_shape(self, shape: Shape) -> Shape:
        return (math.prod(shape),)


def _sides(layer: Layer, shape: Shape) -> Shape:
    if len(shape) != 3:
        raise ValueError(
            f"{layer} needs images, but gets flat rows of {shape[0]} values."
        )
    return shape[:2]
