"""The kinds of layer. Each knows its settings and its shapes, and computes nothing."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from skdigits import _rules
from skdigits._rules import Rule

#: The shape of one image's values: ``(height, width, channels)`` or ``(units,)``.
Shape = tuple[int, ...]
#: One number for both axes, or one for the height and one for the width.
Sides = int | tuple[int, int]
#: Draws the starting values of a weight of some shape.
Initializer = Callable[[Shape, np.random.Generator], np.ndarray]

_BIAS = Rule(
    "True or False (an activation is a layer of its own, as in Activation('relu'))",
    _rules.BOOLEAN.accepts,
)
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

    Attributes
    ----------
    starts : dict
        How weights start, by their roles: at a number, or by a function of a shape and
        a generator. The classifier's ``init`` draws the others. By default, "gamma"
        starts at 1.
    kernels : tuple of str
        The weights that map inputs to outputs, by default "kernel". Muon trains those,
        and the layer's ``alpha``, if it has one, penalises them.
    running : tuple of str
        The weights that follow the batches' statistics, and not a gradient.
    """

    name: str = field(default="", kw_only=True)

    rules: ClassVar[dict[str, Rule]] = {}
    starts: ClassVar[Mapping[str, float | Initializer]] = {"gamma": 1}
    kernels: ClassVar[tuple[str, ...]] = ("kernel",)
    running: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        _rules.check_parameters(self, self.rules)

    def output_shape(self, shape: Shape) -> Shape:
        """Return the shape of the output, for an input of ``shape``."""
        return shape

    def weight_shapes(self, shape: Shape) -> dict[str, Shape]:
        """Return the shape of each weight by its role, for an input of ``shape``."""
        return {}

    @property
    def inner(self) -> Sequence["Layer"]:
        """The layers that this one holds, the first of which gets its input."""
        return ()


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

    rules: ClassVar = {
        "units": _rules.COUNT,
        "bias": _BIAS,
        "alpha": _rules.NON_NEGATIVE,
    }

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
        "bias": _BIAS,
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
class Pooling(Layer):
    """What the two kinds of pooling over windows have in common."""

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
class MaxPooling(Pooling):
    """Keeps the largest value of each window. Pixels left over at the end are dropped.

    Parameters
    ----------
    size : int or pair of int, default=2
        Height and width of a window.
    """


@dataclass(frozen=True)
class AveragePooling(Pooling):
    """Keeps the mean of each window. Pixels left over at the end are dropped.

    Parameters
    ----------
    size : int or pair of int, default=2
        Height and width of a window.
    """


@dataclass(frozen=True)
class GlobalAveragePooling(Layer):
    """Keeps the mean of each channel over the whole image."""

    def output_shape(self, shape: Shape) -> Shape:
        _sides(self, shape)
        return shape[2:]


@dataclass(frozen=True)
class Residual(Layer):
    """Adds the output of some layers to their input: ``x + layers(x)``.

    Parameters
    ----------
    layers : sequence of Layer
        Together they keep the shape. They may hold further residual blocks.
    """

    layers: Sequence[Layer]

    rules: ClassVar = {
        "layers": _rules.sequence_of(
            Rule("a Layer", lambda v: isinstance(v, Layer)), at_least=1
        )
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "layers", tuple(self.layers))

    @property
    def inner(self) -> Sequence[Layer]:
        return self.layers

    def output_shape(self, shape: Shape) -> Shape:
        if (after := shapes_through(self.layers, shape)[-1]) != shape:
            raise ValueError(
                f"The layers of {self.name or 'Residual'} turn the shape {shape} into "
                f"{after}, so their output cannot be added to their input. Keep the "
                "number of channels or units, use padding='same', and move strides "
                "and pooling out of the block."
            )
        return shape


@dataclass(frozen=True)
class LayerNorm(Layer):
    """Standardises the units of each row, or the channels at each place of an image.

    It then scales and shifts each of them, and is the same in training and prediction.
    """

    starts: ClassVar = {"gamma": 1, "beta": 0}
    #: Added to the variance.
    epsilon: ClassVar[float] = 0.001

    def weight_shapes(self, shape: Shape) -> dict[str, Shape]:
        return dict.fromkeys(self.starts, shape[-1:])


@dataclass(frozen=True)
class BatchNorm(Layer):
    """Standardises each channel over the batch, then scales and shifts it.

    Parameters
    ----------
    momentum : float, default=0.9
        Inertia of the running mean and variance, which prediction uses. At 1 they are
        frozen, and training uses them too.
    """

    momentum: float = 0.9

    rules: ClassVar = {"momentum": _rules.SHARE}
    starts: ClassVar = {"gamma": 1, "beta": 0, "moving_mean": 0, "moving_variance": 1}
    running: ClassVar = ("moving_mean", "moving_variance")
    #: Added to the variance.
    epsilon: ClassVar[float] = 0.001

    def weight_shapes(self, shape: Shape) -> dict[str, Shape]:
        return dict.fromkeys(self.starts, shape[-1:])


@dataclass(frozen=True)
class Activation(Layer):
    """Applies a function to each value.

    Parameters
    ----------
    function : str or object, default="relu"
        "relu", "leaky_relu", "gelu", "sigmoid" or "tanh".
        An object has ``value(z)`` and ``slope(z, a)``, and runs in NumPy only.
    """

    function: Any = "relu"

    rules: ClassVar = {
        "function": _rules.one_of("relu", "leaky_relu", "gelu", "sigmoid", "tanh")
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


def shapes_through(layers: Sequence[Layer], shape: Shape) -> list[Shape]:
    """Return the shape of each layer's input, and last that of the output."""
    shapes = [tuple(shape)]
    for layer in layers:
        shapes.append(tuple(layer.output_shape(shapes[-1])))
        if min(shapes[-1]) < 1:
            raise ValueError(
                f"{layer} leaves nothing of its input, of shape {shapes[-2]}. Use less "
                "pooling, or padding='same'."
            )
    return shapes


def _sides(layer: Layer, shape: Shape) -> Shape:
    if len(shape) != 3:
        raise ValueError(
            f"{layer} needs images, but gets flat rows of {shape[0]} values."
        )
    return shape[:2]
