"""A list of layers with its weights: the forward pass, and backpropagation."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from skdigits.architecture import Architecture
from skdigits.scratch._team import Share
from skdigits.scratch.initializers import Initializer
from skdigits.scratch.layers import PASSES, Context

Tape = list[Callable[[np.ndarray], Any]]


class Network:
    """Runs an :class:`~skdigits.architecture.Architecture`.

    The ``weights`` that learn are views into one flat array, ``parameters``, so that an
    optimiser can update all layers at once. A gradient is a flat array like it.
    """

    def __init__(self, architecture: Architecture, dtype: type = np.float32) -> None:
        self.architecture, self.dtype = architecture, dtype
        layers, shapes = architecture.layers, architecture.weight_shapes
        self._passes = [_pass_of(layer) for layer in layers]
        running = {f"{layer.name}/{role}" for layer in layers for role in layer.running}
        # The hidden kernels come first, so that all the rest is one run too.
        order = dict.fromkeys([*architecture.hidden_kernels, *shapes])
        self.spans: dict[str, slice] = {}
        count = 0
        for name in (name for name in order if name not in running):
            self.spans[name] = slice(count, count := count + math.prod(shapes[name]))
        self.parameters: np.ndarray = np.zeros(count, dtype)
        views = self.views(self.parameters)
        self.weights = {
            name: np.zeros(shape, dtype) if name in running else views[name]
            for name, shape in shapes.items()
        }
        self._penalized = [
            (self.spans[f"{layer.name}/kernel"], alpha)
            for layer in layers
            if (alpha := getattr(layer, "alpha", 0))
            and f"{layer.name}/kernel" in shapes
        ]
        self._for_prediction = self.contexts()

    def views(self, flat: np.ndarray) -> dict[str, np.ndarray]:
        """Cut an array like ``parameters`` into an array for each weight, uncopied."""
        shapes = self.architecture.weight_shapes
        return {
            name: flat[span].reshape(shapes[name]) for name, span in self.spans.items()
        }

    def initialize(self, initializer: Initializer, rng: np.random.Generator) -> None:
        """Draw the starting weights. Batch norm starts as the identity."""
        for name, array in self.weights.items():
            role = name.rpartition("/")[2]
            if role in ("gamma", "moving_variance"):
                array[:] = 1
            elif role not in ("beta", "moving_mean"):
                array[:] = initializer(array.shape, rng)

    def contexts(
        self, gradient: np.ndarray | None = None, share: Share | None = None
    ) -> list[Context]:
        """Return each layer's context, for training that fills ``gradient``."""
        arrays = self.weights, {} if gradient is None else self.views(gradient)
        contexts, needs_delta = [], False
        for layer in self.architecture.layers:
            weights, gradients = (_own(named, layer.name) for named in arrays)
            contexts.append(Context(weights, gradients, share, needs_delta))
            needs_delta = needs_delta or bool(gradients)
        return contexts

    def input(self, X: np.ndarray, dtype: type | None = None) -> np.ndarray:
        """Scale a batch of rows or images, and make the batch the last axis."""
        shape, (factor, offset) = (
            self.architecture.input_shape,
            self.architecture.scaling,
        )
        dtype = dtype or self.dtype
        if len(shape) == 1:
            x: np.ndarray = X.T.astype(dtype, copy=(factor, offset) != (1, 0))
        else:
            images = X.reshape(-1, *shape) if X.ndim == 2 else X
            x = images.transpose(1, 2, 3, 0).astype(dtype, order="C")
        if (factor, offset) != (1, 0):
            x *= factor
            x += offset
        return x

    def forward(
        self,
        x: np.ndarray,
        contexts: list[Context] | None = None,
        stop: int | None = None,
    ) -> tuple[np.ndarray, Tape]:
        """Run the layers up to ``stop``, and also return their backward passes."""
        tape = []
        steps = zip(
            self._passes,
            self.architecture.layers[:stop],
            contexts or self._for_prediction,
            strict=False,
        )
        for forward, layer, context in steps:
            x, backward = forward(layer, x, context)
            if context.needs_delta or context.gradients:
                tape.append(backward)
        return x, tape

    def backward(
        self, delta: np.ndarray, tape: Tape, gradient: np.ndarray, fraction: float = 1.0
    ) -> None:
        """Fill ``gradient``, given the loss's derivative by the output.

        A ``fraction`` of a batch carries that fraction of the L2 penalty.
        """
        while tape:
            delta = tape.pop()(delta)
        for span, alpha in self._penalized:
            gradient[span] += (2 * alpha * fraction) * self.parameters[span]

    def penalty(self) -> float:
        """Return the L2 term of the loss."""
        w = self.parameters
        return sum(alpha * float(w[span] @ w[span]) for span, alpha in self._penalized)


def _pass_of(layer: Any) -> Callable[..., Any]:
    if forward := getattr(type(layer), "forward", None) or PASSES.get(type(layer)):
        return forward
    raise ValueError(f"{layer} has no method forward(self, x, context).")


def _own(arrays: dict[str, np.ndarray], layer: str) -> dict[str, np.ndarray]:
    """Pick a layer's arrays, and name them by their roles."""
    parts = ((name.rpartition("/"), array) for name, array in arrays.items())
    return {role: array for (owner, _, role), array in parts if owner == layer}
