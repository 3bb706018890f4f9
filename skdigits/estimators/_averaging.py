"""Several fits of one network, whose probabilities are averaged."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from skdigits import _rules
from skdigits._rules import draw_seed
from skdigits.estimators._base import as_decisions


@dataclass(eq=False, repr=False)
class AveragingClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Average the probabilities of fits that differ only in their seeds.

    Each member gets the images, labels and weights just as they were given.

    Parameters
    ----------
    estimator : classifier
        It needs ``predict_proba`` and a ``random_state``.
    n_estimators : int, default=5
        Number of members.
    n_jobs : int, default=None
        Members to fit at once.
    random_state : int, RandomState or Generator, default=None
        Seed of the members' seeds.

    Attributes
    ----------
    estimators_ : list of classifiers
        The fitted members.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    n_features_in_ : int
        Number of values in an image.
    feature_names_in_ : ndarray of str
        Column names, if ``X`` had names that are all strings.
    """

    estimator: Any
    n_estimators: int = 5
    _: KW_ONLY
    n_jobs: int | None = None
    random_state: Any = None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Fit each member.

        Parameters
        ----------
        X, y, sample_weight, X_val, y_val : array-like
            As for :meth:`skdigits.ScratchNetClassifier.fit`.

        Returns
        -------
        self
        """
        _rules.check_parameters(self, {"n_estimators": _rules.COUNT})
        given = {"sample_weight": sample_weight, "X_val": X_val, "y_val": y_val}
        given = {name: value for name, value in given.items() if value is not None}
        rng = np.random.default_rng(draw_seed(self.random_state))
        members = [
            clone(self.estimator).set_params(random_state=draw_seed(rng))
            for _ in range(self.n_estimators)
        ]
        fits = (delayed(member.fit)(X, y, **given) for member in members)
        self.estimators_ = Parallel(self.n_jobs)(fits)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Average the members' probabilities.

        Parameters
        ----------
        X : array-like
            Images, on the pixel scale of the training images.

        Returns
        -------
        ndarray of shape (n, n_classes)
        """
        check_is_fitted(self)
        return np.mean([member.predict_proba(X) for member in self.estimators_], axis=0)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of :meth:`predict_proba`.

        Parameters
        ----------
        X : array-like
            Images, on the pixel scale of the training images.

        Returns
        -------
        ndarray of shape (n, n_classes)
        """
        proba = self.predict_proba(X)
        return np.log(proba.clip(min=np.finfo(proba.dtype).tiny))

    def decision_function(self, X: Any) -> np.ndarray:
        """Return logits whose softmax is :meth:`predict_proba`.

        Parameters
        ----------
        X : array-like
            Images, on the pixel scale of the training images.

        Returns
        -------
        ndarray of shape (n, n_classes), or (n,) for two classes
        """
        return as_decisions(self.predict_log_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        """Predict the label of the highest mean probability.

        Parameters
        ----------
        X : array-like
            Images, on the pixel scale of the training images.

        Returns
        -------
        ndarray of shape (n,)
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    @property
    def classes_(self) -> np.ndarray:
        return self.estimators_[0].classes_

    @property
    def n_features_in_(self) -> int:
        return self.estimators_[0].n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.estimators_[0].feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags
