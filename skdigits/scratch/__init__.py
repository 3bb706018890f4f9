"""A neural network in NumPy alone. Start reading at ``network.py``."""

from skdigits.scratch._classifier import ScratchNetClassifier

__all__ = ["ScratchNetClassifier"]
