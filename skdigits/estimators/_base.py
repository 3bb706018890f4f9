"""The methods that all four classifiers share."""

import math
from abc import ABCMeta, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skdigits._images import ImageShape, resolve_image_shape
from skdigits.architecture import Architecture
from skdigits.architecture._stacks import stack
from skdigits.estimators._fit import Fit
from skdigits.estimators._inputs import rows_to_predict
from skdigits.estimators._parameters import (
    AUTO_RATES,
    Parameters,
    changed,
    check_parameters,
    values_of,
)
from skdigits.training._augmentation import Augmentation
from skdigits.training._calibration import Calibration
from skdigits.training._engine import Blueprint, Engine
from skdigits.training._observers import History
from skdigits.training._pixels import PixelStatistics


class NetworkClassifier(
    Parameters,
    ClassNamePrefixFeaturesOutMixin,
    ClassifierMixin,
    TransformerMixin,
    BaseEstimator,
    metaclass=ABCMeta,
):
    """A subclass adds its own parameters, and names its engine."""

    classes_: np.ndarray
    image_shape_: ImageShape | None
    pixel_statistics_: PixelStatistics
    calibration_: Calibration
    history_: History
    best_epoch_: int | None
    _engine: Engine

    _auto_rates: ClassVar[dict[str, tuple[float, float]]] = AUTO_RATES
    _auto_batch_size: ClassVar[int] = 128
    _needs_images: ClassVar[bool] = False

    @abstractmethod
    def _make_engine(self, blueprint: Blueprint) -> Engine:
        """Build an untrained network."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Train the network. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array-like of shape (n, n_pixels), (n, h, w) or (n, h, w, c)
            Images, on any pixel scale. Rows may be sparse, and ``(n, c, h, w)`` is read
            as channels first.
        y : array-like of shape (n,)
            Labels of any type.
        sample_weight : array-like of shape (n,), default=None
            Relative weight of each row.
        X_val, y_val : array-like, default=None
            A validation set, in place of ``validation_fraction``. In a Pipeline,
            name ``X_val`` in ``transform_input`` so that it passes the same steps.

        Returns
        -------
        self
        """
        resume = self.warm_start and self.__sklearn_is_fitted__()
        Fit(self, resume).run(X, y, sample_weight, X_val, y_val)
        return self

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Train for one more epoch, on all of ``X``, at a constant learning rate.

        Parameters
        ----------
        X : array-like
            Images. Those of the first call fix the input scaling.
        y : array-like of shape (n,)
            Labels.
        classes : array-like of shape (n_classes,), default=None
            All labels that will ever come. The first call needs them.
        sample_weight : array-like of shape (n,), default=None
            Relative weight of each row within this call.

        Returns
        -------
        self
        """
        Fit(self, self.__sklearn_is_fitted__()).run_one_epoch(
            X, y, classes, sample_weight
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict the label of each image.

        Parameters
        ----------
        X : array-like
            Images, on the pixel scale of the training images.

        Returns
        -------
        ndarray of shape (n,)
        """
        likeliest = self._logits(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Estimate the probability of each class.

        Parameters
        ----------
        X : array-like
            Images, on the pixel scale of the training images.

        Returns
        -------
        ndarray of shape (n, n_classes)
            Rows that sum to one, with columns in the order of ``classes_``.
        """
        return softmax(self._logits(X), axis=1)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Estimate the logarithm of each class's probability.

        Parameters
        ----------
        X : array-like
            Images, on the pixel scale of the training images.

        Returns
        -------
        ndarray of shape (n, n_classes)
        """
        return log_softmax(self._logits(X), axis=1)

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the logits, whose softmax is the probabilities.

        Parameters
        ----------
        X : array-like
            Images, on the pixel scale of the training images.

        Returns
        -------
        ndarray of shape (n, n_classes), or (n,) for two classes
            For two classes, the log-odds of the second.
        """
        return as_decisions(self._logits(X))

    def transform(self, X: Any) -> np.ndarray:
        """Return the last hidden layer's outputs, as features for another model.

        Parameters
        ----------
        X : array-like
            Images, on the pixel scale of the training images.

        Returns
        -------
        ndarray of shape (n, units)
        """
        return self._run(X, hidden=True)

    def summary(self, image_shape: Any = None, n_classes: int = 10) -> pd.DataFrame:
        """List the layers. ``summary()["parameters"].sum()`` is the network's size.

        Parameters
        ----------
        image_shape : tuple of int, default=None
            The input to assume before ``fit``. ``None`` means the estimator's own
            ``image_shape``, or else 28 by 28.
        n_classes : int, default=10
            The number of classes to assume before ``fit``.

        Returns
        -------
        DataFrame
            Columns ``layer``, ``output`` and ``parameters``.
        """
        if self.__sklearn_is_fitted__():
            blueprint = self._engine.blueprint
        else:
            check_parameters(self)
            sides = image_shape or self.image_shape or (28, 28)
            if min(sides) < 1:
                raise ValueError(f"Before fit, pass a full image_shape, not {sides}.")
            size = math.prod(sides)
            shape = resolve_image_shape(sides, size) if self._needs_images else (size,)
            blueprint = self._blueprint(shape, n_classes, (1.0, 0.0), 0)
        rows = self._describe(blueprint)
        return pd.DataFrame(rows, columns=["layer", "output", "parameters"])

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``augmentation__name`` starts from ``Augmentation()``.

        Parameters
        ----------
        **params : dict
            Estimator parameters.

        Returns
        -------
        self
        """
        nested = any(name.startswith("augmentation__") for name in params)
        if nested and params.get("augmentation", self.augmentation) is None:
            params["augmentation"] = Augmentation()
        return super().set_params(**params)

    @property
    def architecture_(self) -> Architecture:
        check_is_fitted(self)
        return self._engine.blueprint.architecture

    @property
    def n_iter_(self) -> int:
        return len(self.history_.get("loss", ()))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_engine")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    @property
    def _n_features_out(self) -> int:
        return self._engine.run(np.zeros((1, self.n_features_in_)), hidden=True).shape[
            1
        ]

    @property
    def _is_calibrated(self) -> bool:
        return self.label_smoothing > 0

    def _classes_among(self, labels: np.ndarray) -> np.ndarray:
        """Return the classes that the distinct labels of a new fit make."""
        return labels

    def _output_classes(self) -> np.ndarray:
        """Return the label of each of the network's outputs."""
        return self.classes_

    def _logits(self, X: Any) -> np.ndarray:
        logits = self._run(X)
        return self.calibration_.apply(logits)

    def _run(self, X: Any, hidden: bool = False) -> np.ndarray:
        check_is_fitted(self)
        X = rows_to_predict(self, X)
        with np.errstate(over="ignore", invalid="ignore"):
            outputs = self._engine.run(X, hidden=hidden)
        if not np.isfinite(outputs).all():
            raise ValueError(
                f"X has values up to {abs(X).max():g}, which overflow the network. "
                f"Its training pixels reached {self.pixel_statistics_.high:g}."
            )
        return outputs

    def _blueprint(
        self,
        shape: tuple[int, ...],
        n_classes: int,
        scaling: tuple[float, float],
        seed: int,
    ) -> Blueprint:
        described = values_of(self, "layers")
        if self.layers is None:
            architecture = stack(described, shape, n_classes)
        else:
            self._refuse(changed(self, described), "layers", "the layers themselves")
            architecture = Architecture.of(shape, self.layers, n_classes)
        return Blueprint(
            replace(architecture, scaling=scaling), values_of(self, "engine"), seed
        )

    def _refuse(self, names: list[str], rival: str, place: str) -> None:
        """Raise if parameters are set that cannot apply."""
        if names:
            listed = ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
            raise ValueError(
                f"{listed} cannot apply together with {rival}, and would be ignored. "
                f"Leave {'it' if len(names) == 1 else 'them'} at the default, and say "
                f"the same in {place}."
            )

    def _before_stage(self) -> None:
        """Ready the engine for a run of epochs."""

    def _describe(self, blueprint: Blueprint) -> list[tuple[str, tuple[int, ...], int]]:
        return blueprint.architecture.summary()

    def _auto_rate(self, at_peak: bool) -> float:
        return self._auto_rates[self.optimizer][at_peak]


def as_decisions(logits: np.ndarray) -> np.ndarray:
    """Give two classes one column, as scikit-learn's ``decision_function`` does."""
    return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits
