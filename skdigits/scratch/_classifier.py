"""The scratch network as a scikit-learn classifier."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skdigits.scratch._backend import ScratchBackend
from skdigits.scratch.activations import ACTIVATIONS
from skdigits.scratch.initializers import INITIALIZERS
from skdigits.scratch.losses import LOSSES
from skdigits.training._backend import Blueprint
from skdigits.training._classifier import NetworkClassifier
from skdigits.training._parameters import document_shared
from skdigits.training._rules import Rule, one_of


@document_shared
@dataclass(eq=False, repr=False)
class ScratchNetClassifier(NetworkClassifier):
    """A dense neural network, written from scratch in NumPy.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default=(256, 128)
        Units in each hidden layer. ``()`` gives a linear model.
    activation : {"relu", "leaky_relu", "sigmoid", "tanh"}, default="relu"
        Activation of the hidden layers. The leak is 0.01.
    loss : {"cross_entropy", "squared_error"}, default="cross_entropy"
        Softmax with cross-entropy, or one sigmoid per class with half the squared
        error.
    init : {"he", "glorot", "normal"}, default="glorot"
        Normal weights of variance ``2 / n_in`` or ``2 / (n_in + n_out)`` with zero
        biases, or standard normal weights and biases.
    $shared_parameters

    Attributes
    ----------
    coefs_ : list of ndarray of shape (n_in, n_out)
        Each layer's weights. The first layer's apply to the scaled input.
    intercepts_ : list of ndarray of shape (n_out,)
        Each layer's biases.
    $shared_attributes

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skdigits import ScratchNetClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> net = ScratchNetClassifier(random_state=0).fit(X[5:], y[5:])
    >>> net.predict(X[:5])
    array([0, 1, 2, 3, 4])
    """

    hidden_layer_sizes: int | Sequence[int] = (256, 128)
    _: KW_ONLY
    activation: str = "relu"
    loss: str = "cross_entropy"
    init: str = "glorot"

    _own_rules: ClassVar[dict[str, Rule]] = {
        "activation": one_of(*ACTIVATIONS),
        "loss": one_of(*LOSSES),
        "init": one_of(*INITIALIZERS),
    }

    def _make_backend(self, blueprint: Blueprint) -> ScratchBackend:
        return ScratchBackend(blueprint)

    @property
    def coefs_(self) -> list[np.ndarray]:
        check_is_fitted(self)
        return cast(ScratchBackend, self._backend).network.W

    @property
    def intercepts_(self) -> list[np.ndarray]:
        check_is_fitted(self)
        return cast(ScratchBackend, self._backend).network.b
