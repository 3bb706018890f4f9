"""A network as a list of layers, in plain data.

NumPy runs the list, Keras and ONNX translate it, and a model file stores it.
"""

from skdigits.architecture._architecture import Architecture
from skdigits.architecture._layers import (
    Activation,
    AveragePooling,
    BatchNorm,
    Convolution,
    Dense,
    Dropout,
    Flatten,
    GlobalAveragePooling,
    Layer,
    LayerNorm,
    MaxPooling,
    Residual,
)

__all__ = [
    "Activation",
    "Architecture",
    "AveragePooling",
    "BatchNorm",
    "Convolution",
    "Dense",
    "Dropout",
    "Flatten",
    "GlobalAveragePooling",
    "Layer",
    "LayerNorm",
    "MaxPooling",
    "Residual",
]
