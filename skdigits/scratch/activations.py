"""Activation functions ``a = f(z)``, and their slopes ``f'(z)``.

An activation of your own is any object with the same two methods.
"""

import math
from typing import Protocol

import numpy as np
import scipy

from skdigits.architecture import Activation


class Function(Protocol):
    def value(self, z: np.ndarray) -> np.ndarray: ...

    def slope(self, z: np.ndarray, a: np.ndarray) -> np.ndarray: ...


class ReLU:
    def value(self, z: np.ndarray) -> np.ndarray:
        # With both bounds, clip is twice as quick as np.maximum(z, 0).
        return z.clip(0, np.inf)

    def slope(self, z: np.ndarray, a: np.ndarray) -> np.ndarray:
        return a > 0


class LeakyReLU:
    def value(self, z: np.ndarray) -> np.ndarray:
        return np.maximum(z, Activation.leak * z)

    def slope(self, z: np.ndarray, a: np.ndarray) -> np.ndarray:
        return np.maximum(a > 0, Activation.leak, dtype=a.dtype)


class GELU:
    """``z`` times the share of a standard normal distribution that lies below it."""

    def value(self, z: np.ndarray) -> np.ndarray:
        return z * scipy.special.ndtr(z)

    def slope(self, z: np.ndarray, a: np.ndarray) -> np.ndarray:
        return scipy.special.ndtr(z) + z * np.exp(-z * z / 2) / math.sqrt(2 * math.pi)


class Sigmoid:
    def value(self, z: np.ndarray) -> np.ndarray:
        # This is 1 / (1 + exp(-z)), in a form that cannot overflow.
        return 0.5 + 0.5 * np.tanh(0.5 * z)

    def slope(self, z: np.ndarray, a: np.ndarray) -> np.ndarray:
        return a * (1 - a)


class Tanh:
    def value(self, z: np.ndarray) -> np.ndarray:
        return np.tanh(z)

    def slope(self, z: np.ndarray, a: np.ndarray) -> np.ndarray:
        return 1 - a * a


ACTIVATIONS: dict[str, Function] = {
    "relu": ReLU(),
    "leaky_relu": LeakyReLU(),
    "gelu": GELU(),
    "sigmoid": Sigmoid(),
    "tanh": Tanh(),
}
