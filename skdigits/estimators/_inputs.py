"""Checking what a classifier is given, once, on its way in."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from skdigits._images import (
    Pixels,
    channels_last_order,
    flatten,
    is_channels_first,
    resolve_image_shape,
)
from skdigits.architecture._architecture import ImageScaling
from skdigits.estimators._fitted import Fitted, Layout
from skdigits.estimators._recipe import Recipe
from skdigits.training._distortion import check_is_image

_FOR_X = (
    "Convert X, or train on data like it. (check_pixels=False turns this check off.)"
)
_FOR_X_VAL = (
    "In a Pipeline, pass transform_input=['X_val'] so that it goes through the same "
    "steps as X. Otherwise, convert it."
)
# Bytes stay bytes: batches are converted as they are needed.
_FOR_TRAINING: dict[str, Any] = {"dtype": [np.float32, np.uint8], "order": "C"}


def first_rows(
    net: Recipe, X: ArrayLike, y: ArrayLike
) -> tuple[Pixels, np.ndarray, Layout]:
    """Check the data of a new fit, and learn its layout."""
    rows, shape = flatten(X)
    stored = (1, *np.shape(X[:1][0])) if shape else (1, *(net.image_shape or ()))  # type: ignore[index]
    # scikit-learn notes the columns on the estimator, which has to stay as it is.
    rows, y = _labelled(probe := copy.copy(net), rows, y, reset=True)
    layout = Layout.of(probe)._replace(
        image_shape=shape, channels_first=is_channels_first(stored) and stored[1] > 1
    )
    layout = with_image_shape(net, layout, rows)
    return rows if shape else _in_order(rows, layout), y, layout


def with_image_shape(net: Recipe, layout: Layout, X: Pixels) -> Layout:
    """Add the shape that the parameters give or need to a layout."""
    needed = net._needs_images or net.augmentation or net.input_scaling == "image"
    if net.image_shape is None and (layout.image_shape is not None or not needed):
        return layout
    shape = resolve_image_shape(net.image_shape, layout.n_features_in)
    if layout.image_shape not in (None, shape):
        raise ValueError(
            f"The images have shape {layout.image_shape}, which contradicts "
            f"image_shape={net.image_shape}."
        )
    if net.image_shape is None and net.augmentation is not None:
        check_is_image(X, shape)
    return layout._replace(image_shape=shape)


def later_rows(
    net: Recipe, fitted: Fitted, X: ArrayLike, y: ArrayLike, name: str = "X"
) -> tuple[Pixels, np.ndarray]:
    """Check labelled data that has to be like the training data."""
    fitted.layout.assign_to(probe := copy.copy(net))
    rows, is_flat = _flatten_like(net, fitted.layout, X)
    rows, y = _labelled(probe, rows, y, reset=False)
    return _checked(net, fitted, rows, is_flat, name), y


def rows_to_predict(net: Recipe, fitted: Fitted, X: ArrayLike) -> Pixels:
    """Check images that have to be like the training images."""
    rows, is_flat = _flatten_like(net, fitted.layout, X)
    rows = validate_data(net, rows, reset=False, accept_sparse="csr")
    rows = sparse.csr_array(rows) if sparse.issparse(rows) else rows
    return _checked(net, fitted, rows, is_flat, "X")


def _labelled(
    probe: Recipe, X: ArrayLike, y: ArrayLike, reset: bool
) -> tuple[Pixels, np.ndarray]:
    if _is_one_hot(y):
        raise ValueError(
            "y should be a 1d array of labels, but is one-hot, of shape "
            f"{np.shape(y)}. Take the argmax: np.argmax(y, axis=1)."
        )
    rows, labels = validate_data(
        probe, X, y, reset=reset, accept_sparse="csr", **_FOR_TRAINING
    )
    check_classification_targets(labels)
    return sparse.csr_array(rows) if sparse.issparse(rows) else rows, labels


def _is_one_hot(y: ArrayLike) -> bool:
    if y is None or sparse.issparse(y) or (Y := np.asarray(y)).ndim != 2:
        return False
    return Y.shape[1] > 1 and Y.dtype.kind in "biuf" and np.allclose(Y.sum(axis=1), 1)


def _flatten_like(net: Recipe, layout: Layout, X: ArrayLike) -> tuple[Pixels, bool]:
    """Return rows, and whether they came as such."""
    rows, shape = flatten(X)
    if shape is not None and layout.image_shape not in (None, shape):
        raise ValueError(
            f"X holds images of shape {shape}, but {type(net).__name__} was trained on "
            f"{layout.image_shape}."
        )
    if shape is not None and layout.image_shape is None:
        # Without a known shape, the columns are in whatever order the user keeps them.
        return np.reshape(X, rows.shape), True
    return rows, shape is None


def _in_order(X: Pixels, layout: Layout) -> Pixels:
    """Bring flat rows from the training images' layout into the network's."""
    if not layout.channels_first or layout.image_shape is None:
        return X
    order = channels_last_order(layout.image_shape)
    return X.take(order, axis=1) if isinstance(X, np.ndarray) else X[:, order]


def _checked(
    net: Recipe, fitted: Fitted, X: Pixels, is_flat: bool, name: str
) -> Pixels:
    X = _in_order(X, fitted.layout) if is_flat else X
    takes_any = isinstance(fitted.engine.config.architecture.scaling, ImageScaling)
    if net.check_pixels and not takes_any:
        difference = fitted.pixel_statistics.difference(X, fitted.layout.image_shape)
        if difference:
            advice = _FOR_X if name == "X" else _FOR_X_VAL
            raise ValueError(f"{name} has {difference}. {advice}")
    return X
