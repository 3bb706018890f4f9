"""Keras networks trained through scikeras: the only package that imports Keras.

Importing it loads no TensorFlow. That happens when a network is first built.
"""

from importlib import import_module
from typing import Any

from skdigits.keras_nets._classifiers import KerasCNNClassifier, KerasMLPClassifier

__all__ = [
    "KerasCNNClassifier",
    "KerasMLPClassifier",
    "needs_tensorflow",
    "start_tensorflow_for",
]


def needs_tensorflow(estimator: Any) -> bool:
    """Whether any part of ``estimator`` is one of our Keras classifiers."""
    parts = [estimator, *estimator.get_params().values()]
    return any(isinstance(p, KerasCNNClassifier | KerasMLPClassifier) for p in parts)


def start_tensorflow_for(estimator: Any) -> None:
    """Load TensorFlow if ``estimator`` needs it, ahead of a timed fit."""
    if needs_tensorflow(estimator):
        import_module("skdigits.keras_nets._backend")
