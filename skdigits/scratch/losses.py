"""Output layers with their losses.

Each takes the last layer's weighted input ``z`` and the targets ``Y``, both of
shape ``(n_rows, n_classes)``. ``value`` is each row's loss, and ``delta`` is its
derivative with respect to ``z``, where backpropagation starts. A loss of your own is
any object with these two methods. If its probabilities are not the softmax of ``z``, it
adds ``logits(z)``, whose softmax they are.
"""

from typing import Protocol

import numpy as np

from skdigits.scratch.activations import Sigmoid

sigmoid = Sigmoid().value


class Loss(Protocol):
    def value(self, z: np.ndarray, Y: np.ndarray) -> np.ndarray: ...

    def delta(self, z: np.ndarray, Y: np.ndarray) -> np.ndarray: ...


def softmax(z: np.ndarray) -> np.ndarray:
    """Return ``exp(z)``, scaled so that each row sums to one."""
    # Taking off the largest entry changes nothing but keeps exp from overflowing.
    p = np.exp(z - z.max(axis=1, keepdims=True))
    p /= p.sum(axis=1, keepdims=True)
    return p


class CrossEntropy:
    """Softmax outputs ``p``, with the loss ``-sum(Y * log(p))``."""

    def value(self, z: np.ndarray, Y: np.ndarray) -> np.ndarray:
        z = z - z.max(axis=1, keepdims=True)
        return np.log(np.exp(z).sum(axis=1)) - (Y * z).sum(axis=1)

    def delta(self, z: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return softmax(z) - Y


class SquaredError:
    """One sigmoid output ``a`` per class, with the loss ``sum((a - Y)**2) / 2``."""

    def logits(self, z: np.ndarray) -> np.ndarray:
        # This is log(a), so that the probabilities are a / sum(a).
        return -np.logaddexp(0, -z)

    def value(self, z: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return ((sigmoid(z) - Y) ** 2).sum(axis=1) / 2

    def delta(self, z: np.ndarray, Y: np.ndarray) -> np.ndarray:
        a = sigmoid(z)
        return (a - Y) * a * (1 - a)


LOSSES: dict[str, Loss] = {
    "cross_entropy": CrossEntropy(),
    "squared_error": SquaredError(),
}
