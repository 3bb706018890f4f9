"""Images in the form that a model's pixels have."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from skdigits._images import dense_rows, flatten, is_channels_first, resolve_image_shape
from skdigits._parts import classifier_of, steps_of, takes_pictures
from skdigits.preprocessing import DigitNormalizer


def on_pixels(model: BaseEstimator, X: ArrayLike) -> tuple[BaseEstimator, ArrayLike]:
    """Return a model without its normaliser of pictures, and what the rest gets."""
    if not takes_pictures(model):
        return model, X
    first, *rest = steps_of(model)
    if isinstance(first, DigitNormalizer):
        model = Pipeline([(str(i), step) for i, step in enumerate(rest)])
    return model, np.asarray(DigitNormalizer().transform(X))


def as_stack(X: ArrayLike, model: BaseEstimator | None = None) -> np.ndarray:
    """Return ``(n, h, w, c)``, as a view of ``X`` where that is an array."""
    rows, shape = flatten(X)
    if shape is not None:
        images = np.asarray(X)
        if is_channels_first(images.shape):
            return np.moveaxis(images, 1, 3)
        return images.reshape(-1, *shape)
    rows = dense_rows(rows) if hasattr(rows, "toarray") else np.asarray(rows)
    if rows.ndim != 2:
        raise ValueError(
            f"X has the shape {rows.shape}. Expected several images; put a single one "
            "in a list."
        )
    network = classifier_of(model)
    height, width, channels = getattr(
        network, "image_shape_", None
    ) or resolve_image_shape(None, rows.shape[1])
    if getattr(network, "channels_first_", False):
        return np.moveaxis(rows.reshape(-1, channels, height, width), 1, 3)
    return rows.reshape(-1, height, width, channels)
