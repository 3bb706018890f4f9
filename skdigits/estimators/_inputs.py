"""Checking what a classifier is given, once, on its way in."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from skdigits._images import ImageShape, flatten

_FOR_X = (
    "Convert X, or train on data like it. (check_pixels=False turns this check off.)"
)
_FOR_X_VAL = (
    "In a Pipeline, pass transform_input=['X_val'] so that it goes through the same "
    "steps as X. Otherwise, convert it."
)


def first_rows(net: Any, X: Any, y: Any) -> tuple[Any, np.ndarray, ImageShape | None]:
    """Check the data of a new fit. Also return the shape that the images came in."""
    X, shape = flatten(X)
    return *_labelled(net, X, y, reset=True), shape


def later_rows(net: Any, X: Any, y: Any, name: str = "X") -> tuple[Any, np.ndarray]:
    """Check labelled data that has to be like the training data."""
    X, y = _labelled(net, _flatten_like_training(net, X), y, reset=False)
    _check_pixels(net, X, name)
    return X, y


def rows_to_predict(net: Any, X: Any) -> Any:
    """Check images that have to be like the training images."""
    X = validate_data(
        net, _flatten_like_training(net, X), reset=False, accept_sparse="csr"
    )
    X = sparse.csr_array(X) if sparse.issparse(X) else X
    _check_pixels(net, X, "X")
    return X


def _labelled(net: Any, X: Any, y: Any, reset: bool) -> tuple[Any, np.ndarray]:
    if _is_one_hot(y):
        raise ValueError(
            "y should be a 1d array of labels, but is one-hot, of shape "
            f"{np.shape(y)}. Take the argmax: np.argmax(y, axis=1)."
        )
    # Bytes stay bytes: batches are converted as they are needed.
    X, y = validate_data(
        net,
        X,
        y,
        reset=reset,
        accept_sparse="csr",
        dtype=[np.float32, np.uint8],
        order="C",
    )
    check_classification_targets(y)
    return sparse.csr_array(X) if sparse.issparse(X) else X, y


def _is_one_hot(y: Any) -> bool:
    if y is None or sparse.issparse(y) or (y := np.asarray(y)).ndim != 2:
        return False
    return y.shape[1] > 1 and y.dtype.kind in "biuf" and np.allclose(y.sum(axis=1), 1)


def _flatten_like_training(net: Any, X: Any) -> Any:
    X, shape = flatten(X)
    if shape is not None and net.image_shape_ not in (None, shape):
        raise ValueError(
            f"X holds images of shape {shape}, but {type(net).__name__} was trained on "
            f"{net.image_shape_}."
        )
    return X


def _check_pixels(net: Any, X: Any, name: str) -> None:
    if net.check_pixels and (difference := net.pixel_statistics_.difference(X)):
        raise ValueError(
            f"{name} has {difference}. {_FOR_X if name == 'X' else _FOR_X_VAL}"
        )
