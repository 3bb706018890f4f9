"""What counts as a list of pictures, and working through one on all cores."""

import itertools
import operator
import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from skdigits._images import is_square, square_side
from skdigits._workers import parallel_map
from skdigits.preprocessing._loading import Page, Picture, load_picture, undecoded

_Result = TypeVar("_Result")

_SINGLE = str | os.PathLike | Image.Image | Picture | Page
# Shorter rows would be images of less than 8 by 8 pixels.
_SHORTEST_ROW = 64
_MOST_OBLONG = 4


def for_each_picture(
    function: Callable[[Picture], _Result], X: Any, area: int
) -> list[_Result]:
    """Load each picture of ``X``, shrunk towards ``area``, and apply a function."""
    pictures = _as_list(X)
    named = map(_named, itertools.count(), pictures)
    apply = partial(_load_and_apply, function, area)
    return parallel_map(apply, named, count=operator.length_hint(pictures))


def _named(number: int, picture: Any) -> tuple[str, Any]:
    is_path = isinstance(picture, str | os.PathLike)
    name = os.fspath(picture) if is_path else getattr(picture, "filename", "")
    return str(name or f"Picture {number}"), picture


def _load_and_apply(
    function: Callable[[Picture], _Result], area: int, named: tuple[str, Any]
) -> _Result:
    name, picture = named
    return function(load_picture(_unflatten(picture, name), name, area))


def _as_list(X: Any) -> Iterable[Any]:
    if isinstance(X, _SINGLE):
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
    if isinstance(picture, _SINGLE) or np.ndim(picture) != 1:
        return picture
    if not (side := square_side(len(picture))):
        raise ValueError(
            f"{name} is a row of {len(picture)} values, which is not a square image. "
            "If one column is the label, drop it. If X is a single picture, put it in "
            "a list."
        )
    return np.reshape(picture, (side, side))
