"""The classifiers that run on the NumPy engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skdigits import _rules
from skdigits._rules import Rule, one_of
from skdigits.estimators._base import NetworkClassifier
from skdigits.estimators._parameters import (
    AUTO_RATES,
    CNN_RATES,
    ConvolutionParameters,
    Parameters,
    changed,
    documented,
    like,
    parameter,
)
from skdigits.scratch._engine import ScratchEngine
from skdigits.scratch.activations import ACTIVATIONS
from skdigits.scratch.initializers import INITIALIZERS
from skdigits.scratch.losses import LOSSES
from skdigits.scratch.optimizers import Optimizer
from skdigits.training._engine import Engine, EngineConfig


@dataclass(eq=False, repr=False)
class ScratchClassifier(NetworkClassifier):
    """What the two NumPy classifiers have in common."""

    activation: Any = parameter(
        "relu",
        one_of(*ACTIVATIONS) | _rules.object_with("value", "slope"),
        '{"relu", "leaky_relu", "gelu", "sigmoid", "tanh"} or object',
        "Activation of the hidden layers. The leak is 0.01. An object has ``value(z)`` "
        "and ``slope(z, a)``.",
        "layers",
    )
    loss: Any = parameter(
        "cross_entropy",
        one_of(*LOSSES) | _rules.object_with("value", "delta"),
        '{"cross_entropy", "squared_error"} or object',
        "Softmax with cross-entropy, or one sigmoid per class with half the squared "
        "error. An object has ``value(z, Y)`` and ``delta(z, Y)``.",
        "engine",
    )
    init: Any = parameter(
        "glorot",
        one_of(*INITIALIZERS) | _rules.FUNCTION,
        '{"he", "glorot", "normal"} or callable',
        "Normal weights of variance ``2 / n_in`` or ``2 / (n_in + n_out)`` with zero "
        "biases, or standard normal weights and biases. A function takes a ``shape`` "
        "and a generator.",
        "engine",
    )
    optimizer: Any = like(
        Parameters,
        "optimizer",
        "adam",
        rule=one_of(*AUTO_RATES)
        | Rule(
            "a skdigits.scratch.optimizers.Optimizer",
            lambda v: isinstance(v, Optimizer),
        ),
        text="The update rule: a name, or a ``skdigits.scratch.optimizers.Optimizer``.",
    )

    @property
    def coefs_(self) -> list[np.ndarray]:
        return self._arrays("kernel")

    @property
    def intercepts_(self) -> list[np.ndarray]:
        return self._arrays("bias")

    def _arrays(self, role: str) -> list[np.ndarray]:
        check_is_fitted(self)
        weights = cast(ScratchEngine, self._engine).network.weights
        return [array for name, array in weights.items() if name.endswith(f"/{role}")]

    def _make_engine(self, config: EngineConfig) -> ScratchEngine:
        if not isinstance(self.optimizer, str):
            rival = "an optimizer object"
            self._refuse(
                changed(self, {"momentum": self.momentum}), rival, "that object"
            )
        return ScratchEngine(config)

    def _auto_rate(self, engine: Engine, at_peak: bool) -> float:
        # An object is taken for the rule of its class's name, or else for Adam.
        rule = self.optimizer
        name = rule if isinstance(rule, str) else type(rule).__name__.lower()
        return self._auto_rates.get(name, self._auto_rates["adam"])[at_peak]


@documented
@dataclass(eq=False, repr=False)
class ScratchNetClassifier(ScratchClassifier):
    """A dense neural network, written from scratch in NumPy.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    coefs_ : list of ndarray of shape (n_in, n_out)
        Each layer's weights. The first layer's apply to the scaled input.
    intercepts_ : list of ndarray of shape (n_out,)
        The biases of the layers that have them.
    $attributes

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skdigits import ScratchNetClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> net = ScratchNetClassifier(random_state=0).fit(X[5:], y[5:])
    >>> net.predict(X[:5])
    array([0, 1, 2, 3, 4])
    """

    hidden_layer_sizes: int | Sequence[int] = like(
        Parameters, "hidden_layer_sizes", (256, 128), first=True
    )


@documented
@dataclass(eq=False, repr=False)
class ScratchCNNClassifier(ScratchClassifier, ConvolutionParameters):
    """A convolutional neural network, written from scratch in NumPy.

    $blocks

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    coefs_ : list of ndarray
        The kernels: ``(height, width, inputs, outputs)`` or ``(inputs, outputs)``.
    intercepts_ : list of ndarray of shape (n_out,)
        The biases of the layers that have them.
    $attributes

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skdigits import ScratchCNNClassifier
    >>> digits = load_digits()
    >>> cnn = ScratchCNNClassifier(epochs=3, random_state=0)
    >>> cnn.fit(digits.images[5:], digits.target[5:]).predict(digits.images[:5])
    array([0, 1, 2, 3, 4])
    """

    hidden_layer_sizes: int | Sequence[int] = like(
        Parameters, "hidden_layer_sizes", (128,)
    )
    batch_norm: str | Sequence[str | None] | None = like(
        Parameters, "batch_norm", "before_activation"
    )
    auto_epochs: float = like(Parameters, "auto_epochs", 4)

    _auto_rates: ClassVar = CNN_RATES
    _auto_batch_size: ClassVar[int] = 64
    _needs_images: ClassVar[bool] = True
