"""A list of layers with its input, from which all names and shapes follow."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

from skdigits._images import ImageShape
from skdigits.architecture._layers import (
    Activation,
    Convolution,
    Dense,
    Dropout,
    Flatten,
    Layer,
    Pooling,
    Residual,
    Shape,
    shapes_through,
)


@dataclass(frozen=True)
class ImageScaling:
    """Scales each image by itself, so that its paper, pen and polarity do not matter.

    Its pixels are standardised, and negated unless the ink is then the higher. Ink is
    rarer than paper and keeps away from the border, so that is told by the sign of
    ``skew_weight * skewness - mean of the border``.
    """

    shape: ImageShape

    skew_weight: ClassVar[float] = 0.5
    #: A spread below this share of the mean is rounding, and the image blank.
    epsilon: ClassVar[float] = 1e-4


class Weight(NamedTuple):
    """One array of a layer, which calls it by its ``role``."""

    layer: Layer
    role: str
    shape: Shape

    @property
    def is_kernel(self) -> bool:
        return self.role in self.layer.kernels and len(self.shape) > 1

    @property
    def is_running(self) -> bool:
        return self.role in self.layer.running


@dataclass(frozen=True)
class Architecture:
    """A network without its weights.

    Parameters
    ----------
    input_shape : tuple of int
        ``(height, width, channels)``, or ``(n_pixels,)``.
    layers : tuple of Layer
        From the pixels to the logits, each with a name of its own.
    scaling : pair of float or ImageScaling, default=(1.0, 0.0)
        The first layer gets ``factor * pixel + offset``, or else each image is
        scaled by itself.
    """

    input_shape: Shape
    layers: tuple[Layer, ...]
    scaling: tuple[float, float] | ImageScaling = (1.0, 0.0)

    @classmethod
    def of(
        cls,
        input_shape: Shape,
        hidden: Sequence[Layer],
        n_classes: int,
        *,
        alpha: float = 0.0,
    ) -> Self:
        """Name the ``hidden`` layers, and add an output for each class."""
        counts: Counter[str] = Counter()

        def named(layer: Layer) -> Layer:
            kind = re.sub(r"(?<=.)(?=[A-Z])", "_", type(layer).__name__).lower()
            counts[kind] += 1
            layer = replace(layer, name=layer.name or f"{kind}_{counts[kind]}")
            if isinstance(layer, Residual):
                return replace(layer, layers=list(map(named, layer.layers)))
            return layer

        layers = list(map(named, hidden))
        if len(cls(input_shape, tuple(layers)).shapes[-1]) > 1:
            layers.append(Flatten(name="flatten"))
        return cls(input_shape, (*layers, Dense(n_classes, alpha=alpha, name="output")))

    def __post_init__(self) -> None:
        for name, count in Counter(layer.name for layer, *_ in self.walk()).items():
            if count > 1:
                raise ValueError(f"{count} layers are called {name!r}. Rename them.")

    def walk(self) -> Iterator[tuple[Layer, Shape, Shape]]:
        """Yield each layer, after those within it, with its input and output shape."""

        def within(
            layers: Sequence[Layer], shape: Shape
        ) -> Iterator[tuple[Layer, Shape, Shape]]:
            shapes = shapes_through(layers, shape)
            for layer, before, after in zip(layers, shapes, shapes[1:], strict=False):
                yield from within(layer.inner, before)
                yield layer, before, after

        return within(self.layers, self.input_shape)

    @cached_property
    def shapes(self) -> list[Shape]:
        """The shape of each layer's input, and last that of the output."""
        return shapes_through(self.layers, self.input_shape)

    @cached_property
    def weights(self) -> dict[str, Weight]:
        """Each weight, under the name ``layer/role``."""
        return {
            f"{layer.name}/{role}": Weight(layer, role, tuple(shape))
            for layer, before, _ in self.walk()
            for role, shape in layer.weight_shapes(before).items()
        }

    @cached_property
    def weight_shapes(self) -> dict[str, Shape]:
        """The shape of each weight, under the name ``layer/role``."""
        return {name: weight.shape for name, weight in self.weights.items()}

    @property
    def hidden_kernels(self) -> list[str]:
        """The names of all kernels but the last layer's."""
        return [
            name
            for name, weight in self.weights.items()
            if weight.is_kernel and weight.layer is not self.layers[-1]
        ]

    @cached_property
    def used_sides(self) -> Shape:
        """The height and width of the part of an image that reaches the output.

        Strides and pooling drop what is left over at the end, with all that led to it.
        """
        sides: Shape = ()
        for layer, shape in zip(self.layers[::-1], self.shapes[-2::-1], strict=True):
            if sides and isinstance(layer, Convolution) and layer.padding == "valid":
                axes = zip(sides, *layer.window, strict=True)
                sides = tuple((n - 1) * stride + size for n, size, stride in axes)
            elif sides and isinstance(layer, Pooling):
                sides = sides[0] * layer.window[0], sides[1] * layer.window[1]
            elif not (sides and isinstance(layer, Activation | Dropout)):
                sides = shape[:-1]
        return sides

    def summary(self) -> list[tuple[str, Shape, int]]:
        """Return each layer's name, output shape and number of parameters."""
        return [
            (
                layer.name,
                after,
                sum(map(math.prod, layer.weight_shapes(before).values())),
            )
            for layer, before, after in self.walk()
        ]

    @cached_property
    def multiplications(self) -> int:
        """The multiplications that the kernels make for one image."""
        places = {layer.name: math.prod(after[:-1]) for layer, _, after in self.walk()}
        return sum(
            math.prod(weight.shape) * places[weight.layer.name]
            for weight in self.weights.values()
            if weight.is_kernel
        )
