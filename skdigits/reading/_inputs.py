"""What counts as a list of pictures, and working through one on all cores."""

import operator
import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from skdigits._images import is_square, square_side
from skdigits._workers import parallel_map
from skdigits.reading._loading import (
    Page,
    Picture,
    content_of,
    is_file,
    load_picture,
    name_of,
    undecoded,
)

_Result = TypeVar("_Result")

# Shorter rows would be images of less than 8 by 8 pixels.
_SHORTEST_ROW = 64
_MOST_OBLONG = 4


def for_each_picture(
    function: Callable[[Picture], _Result], X: Any, area: int
) -> list[_Result]:
    """Load each picture of ``X``, shrunk towards ``area``, and apply a function."""
    pictures = _as_list(X)
    named = (
        (name_of(picture, i), _sendable(picture)) for i, picture in enumerate(pictures)
    )
    apply = partial(_load_and_apply, function, area)
    return parallel_map(apply, named, count=operator.length_hint(pictures))


def _sendable(picture: Any) -> Any:
    """Return an open file as its bytes, which a worker can be sent."""
    is_open = is_file(picture) and not isinstance(picture, str | os.PathLike)
    return content_of(picture) if is_open else picture


def _load_and_apply(
    function: Callable[[Picture], _Result], area: int, named: tuple[str, Any]
) -> _Result:
    name, picture = named
    return function(load_picture(_unflatten(picture, name), name, area))


def _is_single(X: Any) -> bool:
    if isinstance(X, Image.Image | Picture | Page):
        return True
    # A DataFrame has an attribute for each column, and one may be called "read".
    return is_file(X) and not hasattr(X, "to_numpy")


def _as_list(X: Any) -> Iterable[Any]:
    if _is_single(X):
        return [X]
    if hasattr(X, "to_numpy"):
        X = X.to_numpy()
    elif isinstance(X, np.ndarray) and X.ndim == 2 and _is_one_picture(X):
        return [X]
    if isinstance(X, np.ndarray):
        if X.shape[1:] == (1,):  # One column of paths.
            X = X[:, 0]
        elif X.ndim == 3 and X.shape[2] <= 4:
            raise ValueError(
                f"X has shape {X.shape}, like one colour picture. Put it in a list."
            )
    return undecoded(X)


def _is_one_picture(X: np.ndarray) -> bool:
    """Tell one picture from the flat rows of several, by the shape alone."""
    height, width = X.shape
    # A row is a square image, and perhaps a label that should have been dropped.
    is_row = width >= _SHORTEST_ROW and (is_square(width) or is_square(width - 1))
    is_oblong = max(height, width) > _MOST_OBLONG * min(height, width)
    return X.dtype.kind in "biuf" and not (is_row or is_oblong or min(X.shape) < 4)


def _unflatten(picture: Any, name: str) -> Any:
    if _is_single(picture) or np.ndim(picture) != 1:
        return picture
    if not (side := square_side(len(picture))):
        raise ValueError(
            f"{name} is a row of {len(picture)} values, which is not a square image. "
            "If one column is the label, drop it. If X is a single picture, put it in "
            "a list."
        )
    return np.reshape(picture, (side, side))
