"""The shipped model's classifier, which can say that there is no single digit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax
from sklearn.metrics import accuracy_score

from skdigits import _rules
from skdigits._labels import label_text
from skdigits.estimators import _fit
from skdigits.estimators._parameters import Auto, documented, parameter
from skdigits.estimators._scratch import ScratchCNNClassifier

#: The label of a picture that shows no single digit, as scikit-learn has for outliers.
NONE = -1
_USUAL_REFUSAL = 0.4


@documented
@dataclass(eq=False, repr=False)
class RefusingCNNClassifier(ScratchCNNClassifier):
    """A NumPy CNN that predicts -1 for an image of none of its classes.

    The network has one more output, which learns from rows that
    are labelled -1. That is not among ``classes_``: ``predict_proba`` spreads its
    probability evenly over the classes, and so is unsure where ``predict`` refuses.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    refuses_ : bool
        Whether -1 was among the labels of the last new fit, or of one since.
    $attributes
    """

    refusal: float | Auto = parameter(
        "auto",
        _rules.POSITIVE | _rules.one_of("auto"),
        'float or "auto"',
        "``predict`` gives -1 where that is more likely than this. At 1, it never "
        'does. "auto" is 0.4, but after a new fit on labels without -1 it is 1: a '
        "clone in a vote or a search then answers only with labels that it was given.",
    )

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """Train the network, as :meth:`skdigits.ScratchCNNClassifier.fit` does."""
        known = self._outputs_for(getattr(self, "classes_", np.zeros(0, int)))
        is_other = not set(label_text(y).ravel()) <= set(label_text(known))
        # A warm start cannot add classes, so other ones start from the frozen weights.
        resume = self.warm_start and not (is_other and self.start_from is not None)
        earlier = self._fitted() if resume else None
        _fit.fit(self, earlier, X, y, sample_weight, X_val, y_val).assign_to(self)
        refused = resume and getattr(self, "refuses_", False)
        self.refuses_ = refused or str(NONE) in label_text(y)
        return self

    def score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the accuracy. The labels 7 and "7" are the same."""
        texts = label_text(y), label_text(self.predict(X))
        return float(accuracy_score(*texts, sample_weight=sample_weight))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the label of each image, or -1 where it shows none of the classes.

        Parameters
        ----------
        X : array-like
            Images, on the pixel scale of the training images.

        Returns
        -------
        ndarray of shape (n,)
        """
        log_p = log_softmax(super()._logits(X), axis=1)
        likeliest = log_p[:, :-1].argmax(axis=1)
        likeliest[log_p[:, -1] > np.log(self._refusal_limit)] = -1
        return self._outputs_for(self.classes_)[likeliest]

    @property
    def _refusal_limit(self) -> float:
        if isinstance(self.refusal, str):
            return _USUAL_REFUSAL if getattr(self, "refuses_", True) else 1
        return self.refusal

    def _logits(self, X: ArrayLike) -> np.ndarray:
        log_p = log_softmax(super()._logits(X), axis=1)
        return np.logaddexp(log_p[:, :-1], log_p[:, -1:] - np.log(len(self.classes_)))

    def _classes_among(self, labels: np.ndarray) -> np.ndarray:
        labels = labels[label_text(labels) != str(NONE)]
        return labels.astype(np.int64) if labels.dtype.kind in "biu" else labels

    def _outputs_for(self, classes: np.ndarray) -> np.ndarray:
        return np.append(classes, str(NONE) if classes.dtype.kind in "OU" else NONE)
