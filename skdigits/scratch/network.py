"""A list of layers with its weights: the forward pass, and backpropagation."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Self

import numpy as np

from skdigits._images import border_weights
from skdigits.architecture import Architecture, Layer
from skdigits.architecture._architecture import ImageScaling
from skdigits.architecture._layers import Initializer
from skdigits.scratch._own_layers import InPlace, check_start, own_pass
from skdigits.scratch.layers import PASSES, Context, Pass, Step, sequence


class Network:
    """Runs an :class:`~skdigits.architecture.Architecture`.

    The ``weights`` that learn are views into one flat array, ``parameters``, so that an
    optimiser can update all layers at once. A gradient is a flat array like it. Batch
    norm's statistics are views into another, ``running``.
    """

    def __init__(
        self,
        architecture: Architecture,
        parameters: np.ndarray | None = None,
        running: np.ndarray | None = None,
    ) -> None:
        self.architecture, declared = architecture, architecture.weights
        # The hidden kernels come first, so that all the rest is one run too.
        order = dict.fromkeys([*architecture.hidden_kernels, *declared])
        self.spans, count = self._lay_out(
            [n for n in order if not declared[n].is_running]
        )
        running_spans, n_running = self._lay_out(
            [n for n in order if n not in self.spans]
        )
        self.parameters = (
            np.zeros(count, np.float32) if parameters is None else parameters
        )
        self.running = np.zeros(n_running, np.float32) if running is None else running
        views = self.views(self.parameters) | self.views(self.running, running_spans)
        self.weights = {name: views[name] for name in declared}
        self._penalized = [
            (self.spans[name], alpha)
            for name, weight in declared.items()
            if weight.is_kernel and (alpha := getattr(weight.layer, "alpha", 0))
        ]
        self._for_prediction = self.steps()

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (self.architecture, self.parameters, self.running)

    def views(
        self, flat: np.ndarray, spans: dict[str, slice] | None = None
    ) -> dict[str, np.ndarray]:
        """Cut an array like ``parameters`` into an array for each weight, uncopied."""
        shapes, spans = (
            self.architecture.weight_shapes,
            self.spans if spans is None else spans,
        )
        return {name: flat[span].reshape(shapes[name]) for name, span in spans.items()}

    def initialize(self, initializer: Initializer, rng: np.random.Generator) -> None:
        """Start each weight as its layer says, or else by the ``initializer``."""
        for name, (layer, role, shape) in self.architecture.weights.items():
            start = layer.starts.get(role, initializer)
            self.weights[name][...] = start(shape, rng) if callable(start) else start
        for layer, shape, _ in self.architecture.walk():
            if hasattr(layer, "forward"):
                check_start(layer, shape, self._of_layer(layer, self.weights))

    def steps(
        self, gradient: np.ndarray | None = None, rng: np.random.Generator | None = None
    ) -> list[Step]:
        """Return the layers ready to predict or, with a ``gradient``, to train."""
        gradients = {} if gradient is None else self.views(gradient)
        needs_delta = False

        def step(layer: Layer) -> Step:
            nonlocal needs_delta
            forward = own_pass if hasattr(layer, "forward") else PASSES.get(type(layer))
            if forward is None:
                raise ValueError(f"{layer} has no method forward(self, x, context).")
            weights, slots = (
                self._of_layer(layer, a) for a in (self.weights, gradients)
            )
            context = Context(InPlace(weights), InPlace(slots), rng, needs_delta)
            context.inner = list(map(step, layer.inner))
            needs_delta = needs_delta or bool(context.gradients)
            return forward, layer, context

        return list(map(step, self.architecture.layers))

    def input(self, X: np.ndarray, dtype: type | None = None) -> np.ndarray:
        """Scale a batch of rows or images, and make the batch the last axis."""
        shape, scaling = self.architecture.input_shape, self.architecture.scaling
        shape, rows = shape if X.ndim == 2 else X.shape[1:], X.reshape(len(X), -1)
        order: Literal["K", "C"] = "K" if len(shape) == 1 else "C"
        copy = scaling != (1, 0)
        x = rows.T.astype(dtype or self.parameters.dtype, order, copy=copy)
        if isinstance(scaling, ImageScaling):
            self._scale_each(x, scaling)
        elif copy:
            x *= scaling[0]
            x += scaling[1]
        x = x.reshape(*shape, len(X))
        return x[tuple(map(slice, self.architecture.used_sides))] if X.ndim == 2 else x

    def forward(self, x: np.ndarray, steps: Sequence[Step] | None = None) -> Pass:
        """Return the last layer's output, and the function that backpropagates."""
        return sequence(self._for_prediction if steps is None else steps, x)

    def hidden(self, x: np.ndarray, stop: int = -1) -> np.ndarray:
        """Return the output of the layers before the one at ``stop``."""
        return sequence(self._for_prediction[:stop], x)[0]

    def penalty(self) -> float:
        """Return the L2 term of the loss."""
        w = self.parameters
        return sum(alpha * float(w[span] @ w[span]) for span, alpha in self._penalized)

    def add_penalty(self, gradient: np.ndarray) -> None:
        """Add the L2 term's gradient."""
        for span, alpha in self._penalized:
            gradient[span] += 2 * alpha * self.parameters[span]

    def _lay_out(self, names: list[str]) -> tuple[dict[str, slice], int]:
        spans, count = {}, 0
        for name in names:
            size = math.prod(self.architecture.weight_shapes[name])
            spans[name] = slice(count, count := count + size)
        return spans, count

    def _of_layer(
        self, layer: Layer, arrays: dict[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        """Pick a layer's arrays, and name them by their roles."""
        declared = self.architecture.weights
        return {
            declared[n].role: a for n, a in arrays.items() if declared[n].layer is layer
        }

    def _scale_each(self, x: np.ndarray, scaling: ImageScaling) -> None:
        """Scale each column in place, as :class:`ImageScaling` describes."""
        mean, border = self._averaging @ x
        x -= mean
        squares = x * x
        std = (
            np.sqrt(self._averaging[0] @ squares) + scaling.epsilon * abs(mean) + 1e-12
        )
        skewness = np.einsum("ij,ij->j", squares, x) / len(x) / std**3
        x *= np.sign(scaling.skew_weight * skewness - (border - mean) / std) / std

    @cached_property
    def _averaging(self) -> np.ndarray:
        """The weights of the mean over all pixels, and of that over the border."""
        assert isinstance(self.architecture.scaling, ImageScaling)
        border = border_weights(self.architecture.scaling.shape)
        return np.array([np.full_like(border, 1 / len(border)), border])
