"""Labels as text."""

import numpy as np
from numpy.typing import ArrayLike


def label_text(labels: ArrayLike) -> np.ndarray:
    """Return labels as strings, whole floats without their ".0"."""
    labels = np.asarray(labels)
    return (labels.astype(int) if labels.dtype.kind == "f" else labels).astype(str)
