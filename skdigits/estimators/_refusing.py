"""The shipped model's classifier, which can say that there is no single digit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax

from skdigits import _rules
from skdigits.estimators._parameters import documented, parameter
from skdigits.estimators._scratch import ScratchCNNClassifier

#: The label of a picture that shows no single digit, as scikit-learn has for outliers.
NONE = -1


@documented
@dataclass(eq=False, repr=False)
class RefusingCNNClassifier(ScratchCNNClassifier):
    """A NumPy CNN that predicts -1 for an image of none of its classes.

    Labels are integers. The network has one more output, which learns from rows that
    are labelled -1. That is not among ``classes_``: ``predict_proba`` spreads its
    probability evenly over the classes, and so is unsure where ``predict`` refuses.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    $attributes
    """

    refusal: float = parameter(
        0.15,
        _rules.POSITIVE,
        "float",
        "``predict`` gives -1 where that is more likely than this. At 1, it never "
        "does.",
    )

    def predict(self, X: Any) -> np.ndarray:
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
        likeliest = self.classes_[log_p[:, :-1].argmax(axis=1)]
        return np.where(log_p[:, -1] > np.log(self.refusal), NONE, likeliest)

    def _logits(self, X: Any) -> np.ndarray:
        log_p = log_softmax(super()._logits(X), axis=1)
        return np.logaddexp(log_p[:, :-1], log_p[:, -1:] - np.log(len(self.classes_)))

    def _classes_among(self, labels: np.ndarray) -> np.ndarray:
        if labels.dtype.kind not in "iu":
            raise ValueError(f"The labels must be integers, not {labels.dtype}.")
        return labels[labels != NONE].astype(np.int64)

    def _output_classes(self) -> np.ndarray:
        return np.append(self.classes_, NONE)
