"""The classifiers that run on the Keras engine. Keras loads at their first use."""

import copy
import inspect
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skdigits import _rules
from skdigits._rules import Rule, one_of
from skdigits.architecture import Architecture
from skdigits.estimators._base import NetworkClassifier
from skdigits.estimators._fitted import Fitted
from skdigits.estimators._parameters import (
    AUTO_RATES,
    CNN_RATES,
    ConvolutionParameters,
    Parameters,
    changed,
    documented,
    like,
    parameter,
    values_of,
)
from skdigits.scratch._engine import StandInEngine
from skdigits.training._engine import Engine, EngineConfig

if TYPE_CHECKING:
    from skdigits.keras_nets._engine import KerasEngine

_LIST = Rule("a list", lambda v: isinstance(v, list | tuple)) | _rules.NONE


def needs_keras(estimator: BaseEstimator) -> bool:
    """Whether any part of ``estimator`` is one of our Keras classifiers."""
    parts = [estimator, *estimator.get_params().values()]
    return any(isinstance(part, KerasNetworkClassifier) for part in parts)


def load_keras_for(estimator: BaseEstimator) -> None:
    """Load Keras if ``estimator`` needs it, ahead of a timed fit."""
    if needs_keras(estimator):
        _engine_class()


def _engine_class() -> "type[KerasEngine]":
    try:
        from skdigits.keras_nets._engine import KerasEngine
    except ModuleNotFoundError as error:
        back_end = os.environ.get("KERAS_BACKEND") or "tensorflow"
        raise ModuleNotFoundError(
            f"This needs Keras, which is missing a package ({error}). Run: pip install "
            f"{back_end} scikeras. The scratch models need neither."
        ) from error
    # A mismatched library fails in any way it likes, which callers would misreport.
    except Exception as error:
        raise ImportError(f"Keras could not be loaded: {error}") from error
    return KerasEngine


@dataclass(eq=False, repr=False)
class KerasNetworkClassifier(NetworkClassifier):
    """What the two Keras classifiers have in common."""

    optimizer: Any = like(
        Parameters,
        "optimizer",
        "adam",
        rule=one_of(*AUTO_RATES) | _rules.object_with("apply_gradients", "get_config"),
        text="The update rule: a name, or a Keras optimiser, of which a copy trains. "
        'With ``learning_rate="auto"``, that keeps its own rate.',
    )
    precision: str = parameter(
        "float32",
        one_of("float32", "bfloat16"),
        '{"float32", "bfloat16"}',
        "What the hidden layers compute in; weights and probabilities stay float32.",
        "engine",
    )
    builder: Callable[..., Any] | None = parameter(
        None,
        _rules.FUNCTION | _rules.NONE,
        "callable",
        "``builder(input_shape, n_classes, ...)`` returns a ``keras.Model`` from "
        "scaled pixels to probabilities, in place of the layers that the other "
        "parameters describe. It may compile the model. Its further arguments are the "
        "parameters ``builder__name``.",
        "engine",
    )
    callbacks: Sequence[Any] | None = parameter(
        None,
        _LIST,
        "list of keras.callbacks.Callback",
        "Callbacks for every fit. Copies of them run, and are kept in ``callbacks_``.",
    )

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        callbacks: Sequence[Any] | None = None,
    ) -> Self:
        """Train the network through scikeras. If that fails, nothing changes.

        Parameters
        ----------
        X, y, sample_weight, X_val, y_val : array-like
            As for :meth:`skdigits.ScratchNetClassifier.fit`.
        callbacks : list of keras.callbacks.Callback, default=None
            Callbacks for this fit. They run as they are, after the constructor's.

        Returns
        -------
        self
        """
        if not _LIST.accepts(callbacks):
            raise ValueError(f"callbacks must be a list or None. Got {callbacks!r}.")
        self._fit_callbacks = callbacks or ()
        try:
            return super().fit(X, y, sample_weight, X_val=X_val, y_val=y_val)
        finally:
            del self._fit_callbacks

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters, with the builder's own as ``builder__name``.

        Parameters
        ----------
        deep : bool, default=True
            Whether to include those of the parts.

        Returns
        -------
        dict
        """
        keywords = _keywords(self.builder) if deep else {}
        return {f"builder__{k}": v for k, v in keywords.items()} | super().get_params(
            deep
        )

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``builder__name`` is a keyword argument of the builder.

        Parameters
        ----------
        **params : dict
            Estimator parameters.

        Returns
        -------
        self
        """
        builder: Any = params.get("builder", self.builder)
        nested = [name for name in params if name.startswith("builder__")]
        if nested and not hasattr(builder, "get_params"):
            keywords = {
                name.removeprefix("builder__"): params.pop(name) for name in nested
            }
            try:
                inspect.signature(builder).bind_partial(None, None, **keywords)
            except TypeError as error:
                raise ValueError(
                    f"Cannot set {', '.join(nested)} for builder={builder!r}: {error}. "
                    f"Its parameters are {list(_keywords(builder))}."
                ) from None
            params["builder"] = partial(builder, **keywords)
        return super().set_params(**params)

    @property
    def model_(self) -> Any:
        engine = self._keras_engine
        has_planes = self.channels_first_ and not self._needs_images
        return engine.plain_model(
            self.calibration_, self.image_shape_ if has_planes else None
        )

    @property
    def architecture_(self) -> Architecture:
        if self._keras_engine.models.body is not None:
            raise AttributeError(
                "A builder's layers are in model_, and not in architecture_."
            )
        return super().architecture_

    @property
    def callbacks_(self) -> list[Any]:
        return self._keras_engine.copied_callbacks[1]

    @property
    def _keras_engine(self) -> "KerasEngine":
        check_is_fitted(self)
        _engine_class()
        return cast("KerasEngine", self._engine)

    def _calibrates(self, engine: Engine) -> bool:
        is_own_compile = cast("KerasEngine", engine).models.is_own_compile
        return super()._calibrates(engine) and not is_own_compile

    def _make_engine(self, config: EngineConfig) -> "KerasEngine":
        return _engine_class()(config)

    def _engine_to_load(self, config: EngineConfig) -> Engine:
        try:
            _engine_class()
        except ModuleNotFoundError:
            return StandInEngine(config)
        return self._make_engine(config)

    def _fitted(self) -> Fitted | None:
        _engine_class()  # A loaded model may predict without Keras, but not learn.
        return super()._fitted()

    def _config(self, *arguments: Any) -> EngineConfig:
        if self.builder is not None:
            others = {"layers": self.layers, "precision": self.precision}
            unused = changed(self, values_of(self, "layers") | others)
            self._refuse(unused, "a builder", "the builder's layers")
        config = super()._config(*arguments)
        if self.builder is None:
            return config
        # Only the input and the number of outputs are ours to say.
        whole = config.architecture
        ends = Architecture.of(whole.input_shape, [], whole.shapes[-1][0])
        return replace(config, architecture=replace(ends, scaling=whole.scaling))

    def _prepare(self, engine: Engine) -> None:
        engine = cast("KerasEngine", engine)
        if engine.models.is_own_compile:
            values = {"optimizer": self.optimizer, "momentum": self.momentum}
            if self.label_smoothing:
                values["label_smoothing"] = self.label_smoothing
            self._refuse(
                changed(self, values), "a builder that compiles", "its compile"
            )
        elif engine.models.own_rate is not None:
            values = {"momentum": self.momentum}
            self._refuse(changed(self, values), "a Keras optimiser", "that optimiser")
        if engine.models.has_own_schedule:
            values = {"learning_rate": self.learning_rate}
            if self.schedule != "constant":
                values |= {"schedule": self.schedule, "warmup": self.warmup}
            self._refuse(
                changed(self, values), "a LearningRateSchedule", "that schedule"
            )
        # The copies last as long as the weights, through partial_fit and warm starts.
        if engine.copied_callbacks[0] is not self.callbacks:
            engine.copied_callbacks = (
                self.callbacks,
                copy.deepcopy(list(self.callbacks or ())),
            )
        engine.callbacks = [
            *engine.copied_callbacks[1],
            *getattr(self, "_fit_callbacks", ()),
        ]

    def _auto_rate(self, engine: Engine, at_peak: bool) -> float:
        rate = cast("KerasEngine", engine).models.own_rate
        return super()._auto_rate(engine, at_peak) if rate is None else rate

    def _describe(self, config: EngineConfig) -> list[tuple[str, tuple[int, ...], int]]:
        if config.settings["builder"] is None:
            return super()._describe(config)
        fitted = self.__sklearn_is_fitted__()
        engine = self._keras_engine if fitted else self._make_engine(config)
        model = engine.models.trainer
        return [("builder", model.output_shape[1:], model.count_params())]


def _keywords(builder: Any) -> dict[str, Any]:
    """Return a builder's arguments after the first two, with their present values."""
    if not (inspect.isfunction(builder) or isinstance(builder, partial)):
        return {}
    arguments = list(inspect.signature(builder).parameters.values())[2:]
    defaults = {
        argument.name: argument.default
        for argument in arguments
        if argument.default is not argument.empty
    }
    return defaults | getattr(builder, "keywords", {})


@documented
@dataclass(eq=False, repr=False)
class KerasMLPClassifier(KerasNetworkClassifier):
    """A dense Keras network with ReLU activations, trained through scikeras.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    model_ : keras.Model
        A plain Keras model, from flat rows of unscaled pixels to probabilities.
    callbacks_ : list of keras.callbacks.Callback
        The copies of ``callbacks`` that ran. A pickle does not keep them.
    $attributes

    Examples
    --------
    >>> from skdigits import KerasMLPClassifier
    >>> KerasMLPClassifier((512, 512)).summary()["parameters"].sum()
    np.int64(669706)
    """

    hidden_layer_sizes: int | Sequence[int] = like(
        Parameters, "hidden_layer_sizes", (256, 128), first=True
    )


@documented
@dataclass(eq=False, repr=False)
class KerasCNNClassifier(KerasNetworkClassifier, ConvolutionParameters):
    """A convolutional Keras network with ReLU activations, trained through scikeras.

    $blocks

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    model_ : keras.Model
        A plain Keras model, from ``(n, h, w, c)`` unscaled pixels to probabilities.
    callbacks_ : list of keras.callbacks.Callback
        The copies of ``callbacks`` that ran. A pickle does not keep them.
    $attributes

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skdigits import KerasCNNClassifier
    >>> digits = load_digits()
    >>> cnn = KerasCNNClassifier(epochs=3, random_state=0)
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
