"""The methods that all four classifiers share."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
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
from skdigits.estimators import _fit
from skdigits.estimators._fitted import Fitted
from skdigits.estimators._inputs import rows_to_predict
from skdigits.estimators._parameters import check_parameters
from skdigits.estimators._recipe import Recipe
from skdigits.training._augmentation import Augmentation
from skdigits.training._calibration import Calibration
from skdigits.training._callbacks import History
from skdigits.training._engine import Engine, EngineConfig
from skdigits.training._pixels import PixelStatistics


class NetworkClassifier(
    Recipe,
    ClassNamePrefixFeaturesOutMixin,
    ClassifierMixin,
    TransformerMixin,
    BaseEstimator,
):
    """A subclass adds its own parameters, and names its engine."""

    classes_: np.ndarray
    image_shape_: ImageShape | None
    channels_first_: bool
    pixel_statistics_: PixelStatistics
    calibration_: Calibration
    history_: History
    _engine: Engine

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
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
        earlier = self._fitted() if self.warm_start else None
        _fit.fit(self, earlier, X, y, sample_weight, X_val, y_val).assign_to(self)
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train for one more epoch, on all of ``X``, at a constant learning rate.

        After a ``fit`` whose rate has fallen, that is ``learning_rate`` times the share
        of these rows that the network misreads, and at least 2% of it.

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
        earlier = self._fitted()
        _fit.partial_fit(self, earlier, X, y, classes, sample_weight).assign_to(self)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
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

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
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

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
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

    def decision_function(self, X: ArrayLike) -> np.ndarray:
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

    def transform(self, X: ArrayLike) -> np.ndarray:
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

    def summary(
        self, image_shape: Sequence[int] | None = None, n_classes: int = 10
    ) -> pd.DataFrame:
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
            config = self._engine.config
        else:
            check_parameters(self)
            sides = image_shape or self.image_shape or (28, 28)
            if min(sides) < 1:
                raise ValueError(f"Before fit, pass a full image_shape, not {sides}.")
            size = math.prod(sides)
            shape = resolve_image_shape(sides, size) if self._needs_images else (size,)
            config = self._config(shape, n_classes, (1.0, 0.0), 0)
        rows = self._describe(config)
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
        return self._engine.config.architecture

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
        blank = np.zeros((1, self.n_features_in_))
        return self._engine.run(blank, hidden=True).shape[1]

    def _fitted(self) -> Fitted | None:
        return Fitted.of(self) if self.__sklearn_is_fitted__() else None

    def _engine_to_load(self, config: EngineConfig) -> Engine:
        """Return the engine that takes the weights of a model file."""
        return self._make_engine(config)

    def _logits(self, X: ArrayLike) -> np.ndarray:
        logits = self._run(X)
        return self.calibration_.apply(logits)

    def _run(self, X: ArrayLike, hidden: bool = False) -> np.ndarray:
        check_is_fitted(self)
        rows = rows_to_predict(self, Fitted.of(self), X)
        with np.errstate(over="ignore", invalid="ignore"):
            outputs = self._engine.run(rows, hidden=hidden)
        if not np.isfinite(outputs).all():
            raise ValueError(
                f"X has values up to {abs(rows).max():g}, which overflow the network. "
                f"Its training pixels reached {self.pixel_statistics_.high:g}."
            )
        return outputs

    def _describe(self, config: EngineConfig) -> list[tuple[str, tuple[int, ...], int]]:
        return config.architecture.summary()


def as_decisions(logits: np.ndarray) -> np.ndarray:
    """Give two classes one column, as scikit-learn's ``decision_function`` does."""
    return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits
