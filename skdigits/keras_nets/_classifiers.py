"""The Keras networks as scikit-learn classifiers."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

from sklearn.utils.validation import check_is_fitted

from skdigits.training import _rules
from skdigits.training._backend import Backend, Blueprint
from skdigits.training._classifier import NetworkClassifier
from skdigits.training._parameters import AUTO_RATES, document_shared
from skdigits.training._rows import Rows
from skdigits.training._rules import Rule
from skdigits.training._stage import Stage

if TYPE_CHECKING:
    from skdigits.keras_nets._backend import KerasBackend

_KERAS_PARAMETERS = """batch_norm : {{"before_activation", "after_activation"}} or \
None, default={cls.batch_norm!r}
        Where each hidden layer's batch normalisation goes: ahead of its ReLU, or
        after its ReLU and dropout, as the next layer's input.
    batch_norm_momentum : float, default={cls.batch_norm_momentum}
        Inertia of the running statistics. Keras's 0.99 is too slow for short runs.
    precision : {{"float32", "bfloat16"}}, default="{cls.precision}"
        What the hidden layers compute in; weights and probabilities stay float32.
        "bfloat16" is for hardware that has it built in, and is slower elsewhere.
    builder : callable, default=None
        ``builder(input_shape, n_classes)`` returns a ``keras.Model`` from scaled
        pixels to probabilities. It replaces the layers that the parameters
        describe; all training parameters still apply.
    callbacks : list of keras.callbacks.Callback, default=None
        Callbacks for every fit. They see the validation scores."""


@dataclass(eq=False, repr=False, kw_only=True)
class KerasNetworkClassifier(NetworkClassifier):
    """What the two Keras classifiers have in common."""

    batch_norm: str | None = None
    batch_norm_momentum: float = 0.9
    precision: str = "float32"
    builder: Callable[[tuple[int, ...], int], Any] | None = None
    callbacks: Sequence[Any] | None = None

    _family_parameters: ClassVar[str] = _KERAS_PARAMETERS
    _own_rules: ClassVar[dict[str, Rule]] = {
        "batch_norm": _rules.one_of("before_activation", "after_activation")
        | _rules.NONE,
        "batch_norm_momentum": _rules.FRACTION,
        "precision": _rules.one_of("float32", "bfloat16"),
        "builder": Rule("a function", callable) | _rules.NONE,
    }

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        callbacks: Sequence[Any] | None = None,
    ) -> Self:
        """Train the network through scikeras. If that fails, nothing changes.

        Parameters
        ----------
        X, y, sample_weight, X_val, y_val : array-like
            As for :meth:`skdigits.ScratchNetClassifier.fit`.
        callbacks : list of keras.callbacks.Callback, default=None
            Callbacks for this fit, run after those of the constructor.

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight, X_val, y_val, callbacks=callbacks)

    @property
    def model_(self) -> Any:
        check_is_fitted(self)
        return cast("KerasBackend", self._backend).model

    def _make_backend(self, blueprint: Blueprint) -> Backend:
        from skdigits.keras_nets._backend import KerasBackend

        return KerasBackend(blueprint)

    def _run(
        self, stage: Stage, rows: Rows, validation: Rows | None, **extras: Any
    ) -> int | None:
        callbacks: list[Any] = []
        for given in (self.callbacks, extras.get("callbacks")):
            if not isinstance(given, list | tuple | None):
                raise ValueError(f"callbacks must be a list or None. Got {given!r}.")
            callbacks.extend(given or ())
        return super()._run(stage, rows, validation, callbacks=callbacks)


@document_shared
@dataclass(eq=False, repr=False)
class KerasMLPClassifier(KerasNetworkClassifier):
    """A dense Keras network with ReLU activations, trained through scikeras.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default=(256, 128)
        Units in each hidden layer. ``()`` gives a linear model.
    $shared_parameters

    Attributes
    ----------
    model_ : keras.Model
        The network, from flat rows of unscaled pixels to probabilities.
    $shared_attributes

    Examples
    --------
    >>> from skdigits import KerasMLPClassifier
    >>> KerasMLPClassifier((512, 512)).summary()["parameters"].sum()
    np.int64(669706)
    """

    hidden_layer_sizes: int | Sequence[int] = (256, 128)


@document_shared
@dataclass(eq=False, repr=False)
class KerasCNNClassifier(KerasNetworkClassifier):
    """A convolutional Keras network, trained through scikeras.

    Each entry of ``filters`` makes a block: a padded convolution, max pooling, ReLU
    and dropout. Dense layers and a softmax follow.

    A parameter that takes a tuple gives one value to each layer. Its last value
    repeats and spare values go unused, so it combines with any depth in a search.
    Pooling and strides skip an axis that they would shrink below 3 pixels, so any
    setting works on small images.

    Parameters
    ----------
    filters : tuple of int, default=(24, 48, 64)
        Filters in each convolution.
    kernel_size : int or tuple of int, default=(5, 3)
        Side of each convolution's square kernel.
    strides : int or tuple of int, default=1
        Stride of each convolution.
    pool_size : int or tuple of int, default=2
        Side of the pooling window after each convolution; 1 means no pooling.
    conv_dropout : float or tuple of float, default=0.0
        Dropout after each block.
    hidden_layer_sizes : tuple of int, default=(128,)
        Units in each dense hidden layer.
    $shared_parameters

    Attributes
    ----------
    model_ : keras.Model
        The network, from ``(n, h, w, c)`` unscaled pixels to probabilities.
    $shared_attributes

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skdigits import KerasCNNClassifier
    >>> digits = load_digits()
    >>> cnn = KerasCNNClassifier(epochs=3, random_state=0)
    >>> cnn.fit(digits.images[5:], digits.target[5:]).predict(digits.images[:5])
    array([0, 1, 2, 3, 4])
    """

    filters: int | Sequence[int] = (24, 48, 64)
    _: KW_ONLY
    kernel_size: int | Sequence[int] = (5, 3)
    strides: int | Sequence[int] = 1
    pool_size: int | Sequence[int] = 2
    conv_dropout: float | Sequence[float] = 0.0
    hidden_layer_sizes: int | Sequence[int] = (128,)
    batch_norm: str | None = "before_activation"
    auto_epochs: float = 4

    _auto_rates: ClassVar = AUTO_RATES | {"adam": (0.001, 0.008)}
    _auto_batch_size: ClassVar[int] = 64
    _needs_geometry: ClassVar[bool] = True
    _own_rules: ClassVar[dict[str, Rule]] = KerasNetworkClassifier._own_rules | {
        "filters": _rules.layerwise(_rules.COUNT),
        "kernel_size": _rules.layerwise(_rules.COUNT),
        "strides": _rules.layerwise(_rules.COUNT),
        "pool_size": _rules.layerwise(_rules.COUNT),
        "conv_dropout": _rules.layerwise(_rules.FRACTION),
    }
