"""The transformer that joins the steps from a picture to a row."""

import os
import warnings
from typing import Any, Self

import numpy as np
from PIL import Image
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from skdigits._images import square_side
from skdigits.preprocessing._loading import load_picture
from skdigits.preprocessing._mnist_form import SIDE, is_mnist_form, to_mnist_form
from skdigits.preprocessing._paper import ink_map
from skdigits.preprocessing._strokes import find_digit


class BlankPictureWarning(UserWarning):
    """No digit was found in a picture, whose row is therefore all zero."""


class DigitNormalizer(TransformerMixin, BaseEstimator):
    """Turn pictures of single digits into rows in MNIST's form.

    It divides out the paper and its lighting, removes ruled lines, picks the
    digit's strokes, thickens them to MNIST's width, fits them into a 20-pixel box
    and centres them by mass. A picture that already has this form passes unchanged.
    There is nothing to fit and nothing to tune.

    Examples
    --------
    >>> from PIL import Image, ImageDraw
    >>> from skdigits.preprocessing import DigitNormalizer
    >>> page = Image.new("RGB", (640, 480), "ivory")
    >>> ImageDraw.Draw(page).line([(90, 60), (170, 60), (120, 200)], "navy", 3)
    >>> DigitNormalizer().transform([page]).shape
    (1, 784)
    """

    _takes_pictures = True

    def fit(self, X: Any, y: Any = None) -> Self:
        """Do nothing, as each picture is normalised by itself.

        Parameters
        ----------
        X, y : ignored

        Returns
        -------
        self
        """
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Normalise each picture. A blank one gives zeros and a warning that names it.

        Parameters
        ----------
        X : sequence of paths, Pillow images or arrays
            Pictures of any sizes. An array is ``(h, w)``, ``(h, w, channels)``, or
            the flat row of a square picture.

        Returns
        -------
        ndarray of uint8, of shape (n_pictures, 784)
            Light ink on 0.
        """
        pictures = _as_list(X)
        rows = np.zeros((len(pictures), SIDE * SIDE), dtype=np.uint8)
        for i, picture in enumerate(pictures):
            name = _name(picture) or f"Picture {i}"
            rows[i] = to_row(load_picture(_unflatten(picture, name), name), name)
        return rows

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names ``pixel0`` to ``pixel783``.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of str
        """
        return np.array([f"pixel{i}" for i in range(SIDE * SIDE)], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def to_row(picture: np.ndarray, name: str) -> np.ndarray:
    """Normalise a loaded picture. A blank one gives zeros and a warning."""
    digit = _normalize(picture)
    if digit is None:
        warnings.warn(f"{name} is blank.", BlankPictureWarning, stacklevel=4)
        digit = np.zeros(SIDE * SIDE)
    return np.rint(255 * digit.ravel()).astype(np.uint8)


def _normalize(picture: np.ndarray) -> np.ndarray | None:
    if picture.shape[1:] == (SIDE, SIDE):
        grey = picture.mean(axis=0)
        for ink in (grey, 1 - grey):
            if ink.max() > 0.5 and is_mnist_form(ink):
                return ink
    digit = find_digit(ink_map(picture))
    return None if digit is None else to_mnist_form(digit)


def _as_list(X: Any) -> list[Any]:
    if isinstance(X, str | os.PathLike | Image.Image):
        return [X]
    if hasattr(X, "to_numpy"):
        X = X.to_numpy()
    if isinstance(X, np.ndarray):
        if X.shape[1:] == (1,):  # One column of paths.
            X = X[:, 0]
        elif X.ndim == 3 and X.shape[2] <= 4:
            raise ValueError(
                f"X has shape {X.shape}, like one colour picture. Put it in a list."
            )
    return list(X)


def _name(picture: Any) -> str:
    if isinstance(picture, str | os.PathLike):
        return os.fspath(picture)
    return str(getattr(picture, "filename", ""))


def _unflatten(picture: Any, name: str) -> Any:
    if isinstance(picture, str | os.PathLike | Image.Image) or np.ndim(picture) != 1:
        return picture
    if not (side := square_side(len(picture))):
        raise ValueError(
            f"{name} is a row of {len(picture)} values, which is not a square image. "
            "If X is a single picture, put it in a list."
        )
    return np.reshape(picture, (side, side))
