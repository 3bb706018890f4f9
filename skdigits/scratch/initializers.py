"""Starting values for kernels and biases.

An initialiser of your own is any function of a ``shape`` and a generator. A bias's
shape has one axis, and a kernel's ends in its inputs and its outputs.
"""

import math

import numpy as np

from skdigits.architecture._layers import Initializer


def he(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Draw kernels of variance ``2 / n_in``, and zero biases."""
    return _kernel(shape, rng, 2 / math.prod(shape[:-1]))


def glorot(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Draw kernels of variance ``2 / (n_in + n_out)``, and zero biases."""
    return _kernel(shape, rng, 2 / (math.prod(shape[:-2]) * sum(shape[-2:])))


def normal(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Draw standard normal kernels and biases."""
    return rng.normal(size=shape)


def _kernel(
    shape: tuple[int, ...], rng: np.random.Generator, variance: float
) -> np.ndarray:
    return rng.normal(0, math.sqrt(variance) if len(shape) > 1 else 0, shape)


INITIALIZERS: dict[str, Initializer] = {"he": he, "glorot": glorot, "normal": normal}
