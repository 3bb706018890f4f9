"""Update rules. Their constants are those of Keras, so a rate means the same there.

Each rule turns the gradient ``g`` into the change that is taken off the weights. It
works in place and in ``spare``: a temporary array would cost more than the arithmetic.
"""

import math
from abc import ABC, abstractmethod

import numpy as np

EPSILON = 1e-7

# A rule makes several passes, over pieces that are small enough to stay in the cache.
_PIECE = 2**16
# Running sums decay towards subnormal numbers, which many CPUs handle very slowly.
# Cleared this often, none falls from the threshold into that range.
_FLUSH_EVERY, _FLUSH_BELOW = 128, 1e-30


class Optimizer(ABC):
    """Applies a rule to flat arrays, with ``n_sums`` running sums for each weight."""

    n_sums: int

    def __init__(self, parameters: np.ndarray, gradient: np.ndarray, momentum: float):
        self.momentum = momentum
        self.t = 0
        self.sums = np.zeros((self.n_sums, len(parameters)), parameters.dtype)
        spare = np.empty_like(parameters[:_PIECE])
        self._pieces = []
        for start in range(0, len(parameters), _PIECE):
            arrays = parameters, gradient, *self.sums
            w, g, *sums = (array[start : start + _PIECE] for array in arrays)
            self._pieces.append((w, g, spare[: len(w)], sums))

    def step(self, rate: float) -> None:
        """Move the parameters against the gradient."""
        self.t += 1
        for w, g, spare, sums in self._pieces:
            change = self.change(rate, g, spare, *sums)
            # This is w -= change. The other cores still hold w from the matrix
            # products, and give it up sooner to a copy than to arithmetic.
            w[:] = np.subtract(w, change, out=spare)
        if self.t % _FLUSH_EVERY == 0:
            self.sums *= np.abs(self.sums) > _FLUSH_BELOW

    @abstractmethod
    def change(
        self, rate: float, g: np.ndarray, spare: np.ndarray, *sums: np.ndarray
    ) -> np.ndarray:
        """Update the sums of one piece, and return what its weights lose."""


class SGD(Optimizer):
    """``v = momentum * v + rate * g``, which is the change."""

    n_sums = 1

    def change(
        self, rate: float, g: np.ndarray, spare: np.ndarray, *sums: np.ndarray
    ) -> np.ndarray:
        (v,) = sums
        v *= self.momentum
        v += np.multiply(g, rate, out=spare)
        return v


class RMSprop(Optimizer):
    """``v = 0.9 v + 0.1 g**2``; the change is ``rate * g / sqrt(v + EPSILON)``."""

    n_sums = 1

    def change(
        self, rate: float, g: np.ndarray, spare: np.ndarray, *sums: np.ndarray
    ) -> np.ndarray:
        (v,) = sums
        v *= 0.9
        v += 0.1 * g * g
        change = np.divide(g, np.sqrt(v + EPSILON), out=spare)
        change *= rate
        return change


class Adam(Optimizer):
    """Running means of ``g`` and ``g**2``, corrected for their start at zero.

    ``m`` and ``v`` are kept as decaying sums. The factors that make them means,
    ``1 - 0.9`` and ``1 - 0.999``, move into the scalars, which saves two passes.
    """

    n_sums = 2

    def change(
        self, rate: float, g: np.ndarray, spare: np.ndarray, *sums: np.ndarray
    ) -> np.ndarray:
        m, v = sums
        m *= 0.9
        m += g
        v *= 0.999
        v += np.square(g, out=spare)
        to_mean = (1 - 0.9) / (1 - 0.9**self.t)
        to_root_mean = math.sqrt((1 - 0.999) / (1 - 0.999**self.t))
        root = np.sqrt(v, out=spare)
        root += EPSILON / math.sqrt(1 - 0.999)
        change = np.divide(m, root, out=spare)
        change *= rate * to_mean / to_root_mean
        return change


OPTIMIZERS: dict[str, type[Optimizer]] = {"sgd": SGD, "rmsprop": RMSprop, "adam": Adam}
