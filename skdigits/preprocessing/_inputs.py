"""What counts as a list of pictures, and working through one on all cores."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from skdigits._images import is_square, square_side
from skdigits.preprocessing._loading import Page, Picture, load_picture, undecoded
from skdigits.scratch._team import team_of

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_SINGLE = str | os.PathLike | Image.Image | Picture | Page
_AT_ONCE = 32
# Shorter rows would be images of less than 8 by 8 pixels.
_SHORTEST_ROW = 64
_MOST_OBLONG = 4


def on_all_cores(
    function: Callable[[_Item], _Result], items: Iterable[_Item]
) -> Iterator[_Result]:
    """Yield each item's result in order, holding few items at a time."""
    items = iter(items)
    while batch := list(itertools.islice(items, _AT_ONCE)):
        with team_of(len(batch)) as team:
            results = team.run([partial(function, item) for item in batch])
        yield from results


def for_each_picture(
    function: Callable[[Picture], _Result], X: Any, area: int
) -> list[_Result]:
    """Load each picture of ``X``, shrunk towards ``area``, and apply a function."""

    def one(numbered: tuple[int, Any]) -> _Result:
        number, picture = numbered
        is_path = isinstance(picture, str | os.PathLike)
        name = os.fspath(picture) if is_path else getattr(picture, "filename", "")
        name = str(name or f"Picture {number}")
        return function(load_picture(_unflatten(picture, name), name, area))

    return list(on_all_cores(one, enumerate(_as_list(X))))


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
