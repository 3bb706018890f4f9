"""A network as a list of layers, in plain data.

NumPy runs the list, Keras and ONNX translate it, and a model file stores it.
"""

from skdigits.architecture._architecture import Architecture
from skdigits.architecture._layers import (
    Activation,
    BatchNorm,
    Convolution,
    Dense,
    Dropout,
    Flatten,
    Layer,
    MaxPooling,
)

__all__ = [
    "Activation",
    "Architecture",
    "BatchNorm",
    "Convolution",
    "Dense",
    "Dropout",
    "Flatten",
    "Layer",
    "MaxPooling",
]
