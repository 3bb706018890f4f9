"""Running a user's own layer so that whatever goes wrong names it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from skdigits.architecture import Layer
from skdigits.architecture._layers import Shape
from skdigits.scratch.layers import Context, Pass


class InPlace(dict[str, np.ndarray]):
    """Arrays that take an assignment in place, where the optimiser will look."""

    def __setitem__(self, role: str, values: np.ndarray) -> None:
        self[role][...] = values


def own_pass(layer: Layer, x: np.ndarray, context: Context) -> Pass:
    """Call the layer's ``forward``, and hold it to the shapes that it has declared."""
    with _named(layer, "forward"):
        y, backward = layer.forward(x, context)  # type: ignore[attr-defined]
        _check_shape(
            y, (*layer.output_shape(x.shape[:-1]), x.shape[-1]), "output_shape"
        )

    def checked(delta: np.ndarray) -> np.ndarray:
        with _named(layer, "backward"):
            dx = backward(delta)
            if context.needs_delta:
                _check_shape(dx, x.shape, "its input")
        return dx

    return y, checked


def check_start(layer: Layer, shape: Shape, weights: Mapping[str, np.ndarray]) -> None:
    """Refuse a layer that weights of zero, which it did not ask for, make blind."""
    zeros = [
        role for role, w in weights.items() if role not in layer.starts and not w.any()
    ]
    if not zeros:
        return
    rng, copies = np.random.default_rng(0), {r: w.copy() for r, w in weights.items()}
    x = rng.normal(size=(*shape, 4)).astype(np.float32)
    y = own_pass(layer, x, Context(copies, rng=rng))[0]
    if (y == y[..., :1]).all():
        raise ValueError(
            f"The layer {layer.name} gives every image the same output, as its weights "
            f"{zeros} start at zero. Say how they start in its class, as in "
            f"starts = {{{zeros[0]!r}: 1}}."
        )


def _check_shape(array: np.ndarray, expected: Shape, source: str) -> None:
    if np.shape(array) != expected:
        raise ValueError(
            f"it returns the shape {np.shape(array)}, but {source} makes that "
            f"{expected}. The batch is the last axis."
        )


@contextmanager
def _named(layer: Layer, way: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        place = f"In the {way} pass of the layer {layer.name} ({type(layer).__name__})"
        if len(error.args) == 1 and str(error.args[0]) in str(error):
            error.args = (f"{place}: {error.args[0]}",)
        if place not in str(error):
            error.add_note(place)
        raise
