"""The scikit-learn side of a network, shared by all three classifiers."""

import math
from abc import ABCMeta, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from skdigits.training._augmentation import Augmentation
from skdigits.training._backend import Backend, Blueprint
from skdigits.training._images import (
    ImageShape,
    PixelStatistics,
    chunks,
    flatten,
    resolve_image_shape,
)
from skdigits.training._monitor import History, Monitor
from skdigits.training._parameters import AUTO_RATES, SHARED_RULES, TrainingParameters
from skdigits.training._rows import Rows, make_rows, validation_mask
from skdigits.training._rules import Rule, check_parameters
from skdigits.training._stage import Stage

# Parameters that are built into a network, beside each classifier's own.
_BUILT_IN = (
    "hidden_layer_sizes",
    "dropout",
    "alpha",
    "label_smoothing",
    "optimizer",
    "momentum",
)


class NetworkClassifier(
    TrainingParameters, ClassifierMixin, BaseEstimator, metaclass=ABCMeta
):
    """Checks the input, plans the stages and leaves the arithmetic to a backend."""

    _own_rules: ClassVar[dict[str, Rule]]
    _auto_rates: ClassVar[dict[str, tuple[float, float]]] = AUTO_RATES
    _auto_batch_size: ClassVar[int] = 128
    _needs_geometry: ClassVar[bool] = False

    @abstractmethod
    def _make_backend(self, blueprint: Blueprint) -> Backend:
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
            Images, on any pixel scale.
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
        return self._fit(X, y, sample_weight, X_val, y_val)

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Train for one more epoch, on all of ``X``, at a constant learning rate.

        Parameters
        ----------
        X : array-like of shape (n, n_pixels), (n, h, w) or (n, h, w, c)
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
        resume = self.__sklearn_is_fitted__()
        if classes is None and not resume:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if self.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' needs all labels at once, which partial_fit "
                "does not see. Pass a dict of weights instead."
            )
        with self._all_or_nothing(resume):
            rows = self._prepare(X, y, sample_weight, resume, classes)
            self._set_up_network(rows, resume)
            self._run(self._plan(rows, 1, "constant"), rows, None)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Estimate the probability of each class.

        Parameters
        ----------
        X : array-like of shape (n, n_pixels), (n, h, w) or (n, h, w, c)
            Images, on the pixel scale of the training images.

        Returns
        -------
        ndarray of shape (n, n_classes)
            Rows that sum to one, with columns in the order of ``classes_``.
        """
        check_is_fitted(self)
        X = validate_data(self, self._flatten_like_training(X), reset=False)
        proba = np.concatenate([self._backend.predict_proba(c) for c in chunks(X)])
        if not np.isfinite(proba).all():
            raise ValueError(
                f"X has values up to {np.abs(X).max():g}, which overflow the network. "
                f"Its training pixels reached {self.pixel_statistics_.high:g}."
            )
        return proba

    def predict(self, X: Any) -> np.ndarray:
        """Predict the label of each image.

        Parameters
        ----------
        X : array-like of shape (n, n_pixels), (n, h, w) or (n, h, w, c)
            Images, on the pixel scale of the training images.

        Returns
        -------
        ndarray of shape (n,)
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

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
            backend = self._backend
        else:
            check_parameters(self, SHARED_RULES | self._own_rules)
            sides = image_shape or self.image_shape or (28, 28)
            if min(sides) < 1:
                raise ValueError(f"Before fit, pass a full image_shape, not {sides}.")
            size = math.prod(sides)
            shape = resolve_image_shape(sides, size)
            backend = self._make_backend(
                Blueprint(self._settings(), size, n_classes, shape, (1.0, 0.0), 0)
            )
        return pd.DataFrame(backend.layers(), columns=["layer", "output", "parameters"])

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
    def n_iter_(self) -> int:
        return len(self.history_.get("loss", ()))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_backend")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _export_network(self) -> dict[str, Any]:
        """Describe the fitted network in plain values, for a model file."""
        backend = self._backend
        weights = zip(backend.weight_names(), backend.get_weights(), strict=True)
        return {
            "blueprint": vars(backend.blueprint),
            "pixel_statistics": asdict(self.pixel_statistics_),
            "weights": dict(weights),
        }

    def _import_network(
        self,
        blueprint: dict[str, Any],
        pixel_statistics: dict[str, float],
        weights: dict[str, np.ndarray],
    ) -> None:
        """Rebuild what :meth:`_export_network` described."""
        self.pixel_statistics_ = PixelStatistics(**pixel_statistics)
        # A setting that the file does not name has its default.
        settings = self._settings() | blueprint["settings"]
        self._backend: Backend = self._make_backend(
            Blueprint(**blueprint | {"settings": settings})
        )
        self._backend.set_weights([weights[n] for n in self._backend.weight_names()])
        self._seed = self._backend.blueprint.seed

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, X_val: Any, y_val: Any, **extras: Any
    ) -> Self:
        resume = self.warm_start and self.__sklearn_is_fitted__()
        with self._all_or_nothing(resume):
            rows = self._prepare(X, y, sample_weight, resume)
            training, validation = self._split(rows, X_val, y_val)
            self._set_up_network(training, resume)
            stage = self._plan(training, self.epochs, self.schedule)
            self.best_epoch_ = self._run(stage, training, validation, **extras)
            if self.final_epochs:
                final = replace(
                    self._plan(rows, self.final_epochs, "constant"),
                    learning_rate=float(self.final_learning_rate),
                    augmentation=None,
                )
                self._run(final, rows, None, **extras)
        return self

    @contextmanager
    def _all_or_nothing(self, resume: bool) -> Iterator[None]:
        """Undo a fit that fails, so that no half-trained or NaN model remains."""
        check_parameters(self, SHARED_RULES | self._own_rules)
        before = vars(self).copy()
        state = self._backend.get_state() if resume else None
        try:
            yield
        except BaseException:
            self.__dict__ = before
            if state is not None:
                self._backend.set_state(state)
            raise

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, resume: bool, classes: Any = None
    ) -> Rows:
        """Check the training data and, unless resuming, learn its shape and classes."""
        X, shape = (self._flatten_like_training(X), None) if resume else flatten(X)
        X, y = self._check_labelled(X, y, reset=not resume)
        if not resume:
            self.classes_ = np.unique(y if classes is None else classes)
            if len(self.classes_) < 2:
                raise ValueError(
                    f"Training needs two classes or more, but got 1 class: "
                    f"{self.classes_.tolist()}."
                )
            self.image_shape_: ImageShape | None = shape
            self._seed = _draw_seed(self.random_state)
        elif classes is not None and not np.array_equal(
            np.unique(classes), self.classes_
        ):
            raise ValueError(
                f"classes={classes!r} is not the same as on the first call to "
                f"partial_fit, which had {self.classes_.tolist()}."
            )
        self._settle_image_shape()
        return make_rows(X, y, self.classes_, sample_weight, self.class_weight)

    def _check_labelled(self, X: Any, y: Any, reset: bool) -> tuple[np.ndarray, ...]:
        # Bytes stay bytes: batches are converted as they are needed.
        X, y = validate_data(
            self, X, y, reset=reset, dtype=[np.float32, np.uint8], order="C"
        )
        check_classification_targets(y)
        return X, y

    def _settle_image_shape(self) -> None:
        needed = self._needs_geometry or self.augmentation is not None
        if self.image_shape is not None or (needed and self.image_shape_ is None):
            shape = resolve_image_shape(self.image_shape, self.n_features_in_)
            if self.image_shape_ not in (None, shape):
                raise ValueError(
                    f"The images have shape {self.image_shape_}, which contradicts "
                    f"image_shape={self.image_shape}."
                )
            self.image_shape_ = shape

    def _flatten_like_training(self, X: Any) -> Any:
        X, shape = flatten(X)
        if shape is not None and self.image_shape_ not in (None, shape):
            raise ValueError(
                f"X holds images of shape {shape}, but {type(self).__name__} was "
                f"trained on {self.image_shape_}."
            )
        return X

    def _split(self, rows: Rows, X_val: Any, y_val: Any) -> tuple[Rows, Rows | None]:
        """Return the rows to train on and those to validate on."""
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be passed together.")
        if X_val is not None:
            X_val = self._flatten_like_training(X_val)
            X_val, y_val = self._check_labelled(X_val, y_val, reset=False)
            return rows, make_rows(X_val, y_val, self.classes_, None, self.class_weight)
        fraction = self.validation_fraction
        if fraction is None:
            fraction = 0.1 if self.early_stopping else 0.0
        if fraction:
            held_out = validation_mask(rows.Y.argmax(axis=1), fraction, self._seed)
            return rows.take(~held_out), rows.take(held_out)
        if self.early_stopping:
            raise ValueError(
                "early_stopping needs validation rows, but validation_fraction is 0. "
                "Raise it, or pass X_val and y_val."
            )
        return rows, None

    def _settings(self) -> dict[str, Any]:
        """Return the built-in parameters, in a form that compares with ``==``."""
        values = {name: getattr(self, name) for name in (*_BUILT_IN, *self._own_rules)}
        return {
            name: tuple(value) if isinstance(value, list | np.ndarray) else value
            for name, value in values.items()
        }

    def _set_up_network(self, rows: Rows, resume: bool) -> None:
        """Build a new network, or bring the present one in line with the parameters."""
        if not resume:
            self.pixel_statistics_ = PixelStatistics.of(rows.X)
            self.history_: History = {}
            self.best_epoch_ = None
            self._backend = self._make_backend(
                Blueprint(
                    self._settings(),
                    self.n_features_in_,
                    len(self.classes_),
                    self.image_shape_,
                    self.pixel_statistics_.scaling(self.input_scaling),
                    self._seed,
                )
            )
            return
        # A copy, so that a failed fit leaves the earlier history alone.
        self.history_ = {name: list(column) for name, column in self.history_.items()}
        if self._settings() != self._backend.blueprint.settings:
            weights = self._backend.get_weights()
            self._backend = self._make_backend(
                replace(self._backend.blueprint, settings=self._settings())
            )
            shapes = [array.shape for array in self._backend.get_weights()]
            if shapes != [array.shape for array in weights]:
                raise ValueError(
                    "The layers have changed since the last fit, so training cannot "
                    "continue. Call fit with warm_start=False to start afresh."
                )
            self._backend.set_weights(weights)

    def _plan(self, rows: Rows, epochs: int | str, schedule: str) -> Stage:
        """Settle the "auto" values for a run of epochs on these rows."""
        n_rows = len(rows.X)
        if isinstance(epochs, str):
            wanted = self.auto_epochs * math.sqrt(60_000 / n_rows)
            epochs = max(1, round(min(wanted, max(self.auto_epochs, 40))))
        batch_size, rate = self.batch_size, self.learning_rate
        if isinstance(batch_size, str):
            batch_size = min(max(n_rows // 50, 32), self._auto_batch_size)
        if isinstance(rate, str):
            rate = self._auto_rates[self.optimizer][schedule != "constant"]
        return Stage(
            epochs=range(self.n_iter_, self.n_iter_ + int(epochs)),
            batch_size=int(batch_size),
            learning_rate=float(rate),
            schedule=schedule,
            warmup=self.warmup,
            augmentation=self.augmentation,
            image_shape=self.image_shape_,
            seed=self._seed,
        )

    def _run(
        self, stage: Stage, rows: Rows, validation: Rows | None, **extras: Any
    ) -> int | None:
        """Run a stage, and return the epoch that early stopping chose."""
        monitor = Monitor(
            self._backend,
            stage,
            self.history_,
            validation,
            keep_best=self.early_stopping,
            patience=self.patience,
        )
        with monitor.watch(rows, bool(self.verbose)):
            self._backend.train(rows, stage, monitor, **extras)
        return monitor.best_epoch


def _draw_seed(random_state: Any) -> int:
    """Draw a seed without touching NumPy's global generator."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return int(np.random.default_rng(random_state).integers(2**31 - 1))
