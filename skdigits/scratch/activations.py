"""Activation functions ``a = f(z)`` and their slopes ``f'(z)``.

Each slope is written in terms of ``a``, so ``z`` need not be kept.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

LEAK = 0.01


class Activation(NamedTuple):
    f: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], np.ndarray]


def sigmoid(z: np.ndarray) -> np.ndarray:
    """Return ``1 / (1 + exp(-z))``, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * z)


ACTIVATIONS = {
    # With both bounds, clip is twice as quick as np.maximum(z, 0).
    "relu": Activation(lambda z: z.clip(0, np.inf), lambda a: a > 0),
    "leaky_relu": Activation(
        lambda z: np.maximum(z, LEAK * z),
        lambda a: np.maximum(a > 0, LEAK, dtype=a.dtype),
    ),
    "sigmoid": Activation(sigmoid, lambda a: a * (1 - a)),
    "tanh": Activation(np.tanh, lambda a: 1 - a * a),
}
