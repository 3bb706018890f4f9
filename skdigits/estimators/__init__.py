"""The classifiers: scikit-learn's contract, with the arithmetic left to an engine."""

from skdigits.estimators._averaging import AveragingClassifier
from skdigits.estimators._keras import KerasCNNClassifier, KerasMLPClassifier
from skdigits.estimators._refusing import RefusingCNNClassifier
from skdigits.estimators._scratch import ScratchCNNClassifier, ScratchNetClassifier

__all__ = [
    "AveragingClassifier",
    "KerasCNNClassifier",
    "KerasMLPClassifier",
    "RefusingCNNClassifier",
    "ScratchCNNClassifier",
    "ScratchNetClassifier",
]
