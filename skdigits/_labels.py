"""Labels as text."""

from typing import Any

import numpy as np


def label_text(labels: Any) -> np.ndarray:
    """Return labels as strings, whole floats without their ".0"."""
    labels = np.asarray(labels)
    return (labels.astype(int) if labels.dtype.kind == "f" else labels).astype(str)
