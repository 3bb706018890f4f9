"""A list of layers with its input, from which all names and shapes follow."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

from skdigits.architecture._layers import Dense, Flatten, Layer, Shape


@dataclass(frozen=True)
class Architecture:
    """A network without its weights.

    Parameters
    ----------
    input_shape : tuple of int
        ``(height, width, channels)``, or ``(n_pixels,)``.
    layers : tuple of Layer
        From the pixels to the logits, each with a name of its own.
    scaling : pair of float, default=(1.0, 0.0)
        The first layer gets ``factor * pixel + offset``.
    """

    input_shape: Shape
    layers: tuple[Layer, ...]
    scaling: tuple[float, float] = (1.0, 0.0)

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
        layers = []
        for layer in hidden:
            kind = re.sub(r"(?<=.)(?=[A-Z])", "_", type(layer).__name__).lower()
            counts[kind] += 1
            layers.append(replace(layer, name=layer.name or f"{kind}_{counts[kind]}"))
        if len(cls(input_shape, tuple(layers)).shapes[-1]) > 1:
            layers.append(Flatten(name="flatten"))
        return cls(input_shape, (*layers, Dense(n_classes, alpha=alpha, name="output")))

    def __post_init__(self) -> None:
        for name, count in Counter(layer.name for layer in self.layers).items():
            if count > 1:
                raise ValueError(f"{count} layers are called {name!r}. Rename them.")

    @cached_property
    def shapes(self) -> list[Shape]:
        """The shape of each layer's input, and last that of the output."""
        shapes = [tuple(self.input_shape)]
        for layer in self.layers:
            shapes.append(layer.output_shape(shapes[-1]))
            if min(shapes[-1]) < 1:
                raise ValueError(
                    f"{layer} leaves nothing of its input, of shape {shapes[-2]}. Use "
                    "less pooling, or padding='same'."
                )
        return shapes

    @cached_property
    def weight_shapes(self) -> dict[str, Shape]:
        """The shape of each weight, under the name ``layer/role``."""
        return {
            f"{layer.name}/{role}": own
            for layer, shape in zip(self.layers, self.shapes, strict=False)
            for role, own in layer.weight_shapes(shape).items()
        }

    @property
    def hidden_kernels(self) -> list[str]:
        """The names of all kernels but the last layer's."""
        kernels = [f"{layer.name}/kernel" for layer in self.layers[:-1]]
        return [name for name in kernels if len(self.weight_shapes.get(name, ())) > 1]

    def summary(self) -> list[tuple[str, Shape, int]]:
        """Return each layer's name, output shape and number of parameters."""
        return [
            (
                layer.name,
                after,
                sum(map(math.prod, layer.weight_shapes(before).values())),
            )
            for layer, (before, after) in zip(
                self.layers, pairwise(self.shapes), strict=True
            )
        ]

    @property
    def multiplications(self) -> int:
        """The multiplications that the kernels make for one image."""
        return sum(
            math.prod(self.weight_shapes[name]) * math.prod(after[:-1])
            for layer, after in zip(self.layers, self.shapes[1:], strict=True)
            if (name := f"{layer.name}/kernel") in self.weight_shapes
        )
