"""Finding exact copies of images, which must not stand on both sides of a split."""

import hashlib
import math
import os
from collections.abc import Iterator
from typing import Any

import joblib
import numpy as np
import pandas as pd
from PIL import Image
from scipy.sparse import issparse

from skdigits._images import FEWEST_PIXELS, chunks, flatten


def originals(*parts: Any) -> np.ndarray:
    """Return, for each image of the joined ``parts``, the position of its first copy.

    >>> originals(np.eye(64)[[5, 7, 5]], np.eye(64, dtype=np.uint8)[[7, 9]])
    array([0, 1, 0, 1, 4])
    """
    first: dict[object, int] = {}
    keys = (key for part in parts for key in _keys(part))
    return np.array([first.setdefault(key, i) for i, key in enumerate(keys)], int)


def _keys(X: Any) -> Iterator[object]:
    if isinstance(X, pd.DataFrame | pd.Series):
        X = X.to_numpy()
    if not issparse(X) and getattr(X, "dtype", np.dtype(object)).kind not in "biuf":
        yield from map(_key_of_picture, X)
    elif math.prod(X.shape[1:]) < FEWEST_PIXELS:
        # A few features can be equal by chance.
        yield from (object() for _ in range(X.shape[0]))
    else:
        for chunk in chunks(X.tocsr() if issparse(X) else flatten(X)[0]):
            # Adding zero turns -0.0 into 0.0.
            rows = np.ascontiguousarray(chunk, np.float32) + np.float32(0)
            yield from (hashlib.sha1(row).digest() for row in rows)


def _key_of_picture(picture: Any) -> object:
    if isinstance(picture, np.ndarray) and picture.shape == (1,):
        picture = picture[0]  # One column of paths.
    if isinstance(picture, str | os.PathLike):
        if not os.path.isfile(picture):
            return object()
        with open(picture, "rb") as stream:
            return hashlib.file_digest(stream, "sha1").digest()
    if isinstance(picture, Image.Image):
        return joblib.hash((picture.size, picture.getpalette(), picture.tobytes()))
    array = np.asarray(picture)
    return next(_keys(array[None])) if array.dtype.kind in "biuf" else object()
