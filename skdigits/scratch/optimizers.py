"""Update rules. Their constants are those of Keras, so a rate means the same there.

A rule turns the gradient ``g`` into the change that is taken off the weights. It works
in place where it can: a temporary array would cost more than the arithmetic.
"""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from skdigits.training._muon import ADAM_SHARE, orthogonalize

EPSILON = 1e-7


class Optimizer:
    """The base of the rules. One of your own sets ``n_sums`` and writes ``change``.

    The engine keeps the running sums, so a rule has parameters and no state. As for
    any scikit-learn estimator, those of its constructor can be searched.
    """

    #: Running sums for each weight. They start at zero.
    n_sums: ClassVar[int] = 0
    #: Whether the rule treats each number alone, and so can take flat runs of weights.
    elementwise: ClassVar[bool] = False

    def change(
        self, g: np.ndarray, sums: np.ndarray, rate: float, t: int
    ) -> np.ndarray:
        """Update ``sums`` in place, and return what the weights lose at step ``t``.

        ``g`` may be overwritten. ``sums`` has the shape ``(n_sums, *g.shape)``.
        """
        raise NotImplementedError

    def for_the_rest(self) -> "Optimizer":
        """Return the rule for what is no hidden kernel: biases and the output layer."""
        return self

    # scikit-learn's BaseEstimator has these too, but importing it would take a worker
    # three times as long as all the rest of its start.
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's parameters."""
        names = inspect.signature(type(self)).parameters
        return {name: getattr(self, name) for name in names}

    def set_params(self, **params: Any) -> Self:
        """Set some of the constructor's parameters."""
        for name, value in params.items():
            if name not in self.get_params():
                raise ValueError(f"{self} has no parameter {name!r}.")
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        listed = (f"{name}={value!r}" for name, value in self.get_params().items())
        return f"{type(self).__name__}({', '.join(listed)})"


@dataclass(eq=False, repr=False)
class SGD(Optimizer):
    """``v = momentum * v + rate * g``, which is the change."""

    momentum: float = 0.9

    n_sums: ClassVar = 1
    elementwise: ClassVar = True

    def change(
        self, g: np.ndarray, sums: np.ndarray, rate: float, t: int
    ) -> np.ndarray:
        v = sums[0]
        v *= self.momentum
        g *= rate
        v += g
        return v


class RMSprop(Optimizer):
    """``v = 0.9 v + 0.1 g**2``; the change is ``rate * g / sqrt(v + EPSILON)``."""

    n_sums: ClassVar = 1
    elementwise: ClassVar = True

    def change(
        self, g: np.ndarray, sums: np.ndarray, rate: float, t: int
    ) -> np.ndarray:
        v = sums[0]
        v *= 0.9
        v += 0.1 * g * g
        g /= np.sqrt(v + EPSILON)
        g *= rate
        return g


@dataclass(eq=False, repr=False)
class Adam(Optimizer):
    """Running means of ``g`` and ``g**2``, corrected for their start at zero.

    ``m`` and ``v`` are kept as decaying sums. The factors that make them means,
    ``1 - 0.9`` and ``1 - 0.999``, move into the scalars, which saves two passes.
    The rate is multiplied by ``share``.
    """

    share: float = 1.0

    n_sums: ClassVar = 2
    elementwise: ClassVar = True

    def change(
        self, g: np.ndarray, sums: np.ndarray, rate: float, t: int
    ) -> np.ndarray:
        m, v = sums[0], sums[1]
        m *= 0.9
        m += g
        v *= 0.999
        v += np.square(g, out=g)
        to_mean = (1 - 0.9) / (1 - 0.9**t)
        to_root_mean = math.sqrt((1 - 0.999) / (1 - 0.999**t))
        root = np.sqrt(v, out=g)
        root += EPSILON / math.sqrt(1 - 0.999)
        change = np.divide(m, root, out=g)
        change *= self.share * rate * to_mean / to_root_mean
        return change


@dataclass(eq=False, repr=False)
class Muon(Optimizer):
    """Nesterov momentum, whose step is made about as long in every direction."""

    momentum: float = 0.9

    n_sums: ClassVar = 1

    def change(
        self, g: np.ndarray, sums: np.ndarray, rate: float, t: int
    ) -> np.ndarray:
        v = sums[0]
        # v is kept already decayed, so that g + v looks one step ahead.
        v += g
        v *= self.momentum
        g += v
        return orthogonalize(g.reshape(-1, g.shape[-1]), rate, np).reshape(g.shape)

    def for_the_rest(self) -> Optimizer:
        return Adam(ADAM_SHARE)


#: Each makes its rule from the classifier's ``momentum``.
OPTIMIZERS: dict[str, Callable[[float], Optimizer]] = {
    "sgd": SGD,
    "rmsprop": lambda _: RMSprop(),
    "adam": lambda _: Adam(),
    "muon": Muon,
}
