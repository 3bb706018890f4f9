"""The transformer that joins the steps from a picture to a row."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from skdigits.reading._digit import named_row
from skdigits.reading._inputs import for_each_picture
from skdigits.reading._loading import DIGIT_AREA, read_pages
from skdigits.reading._mnist_form import SIDE

__all__ = ["BlankPictureWarning", "DigitNormalizer", "read_pages"]


class BlankPictureWarning(UserWarning):
    """No digit was found in a picture, whose row is therefore all zero."""


class DigitNormalizer(TransformerMixin, BaseEstimator):
    """Turn pictures of single digits into rows in MNIST's form.

    Two shipped networks find the writing, and tell its strokes from rules, boxes and
    shadows. They are thickened to MNIST's width, fitted into a 20-pixel box and centred
    by mass. Of several digits, all go into that box. A picture that already has this
    form passes unchanged. There is nothing to fit and nothing to tune.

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
        X : sequence of paths, bytes, file objects, Pillow images or arrays
            Pictures of any sizes. An array is ``(h, w)``, ``(h, w, channels)``, or
            the flat row of a square picture. If ``X`` itself is a 2-D array, it is
            such rows where its width is a square number of 64 or more. Put a single
            picture in a list.

        Returns
        -------
        ndarray of uint8, of shape (n_pictures, 784)
            Light ink on 0.
        """
        named = for_each_picture(named_row, X, DIGIT_AREA)
        for name, row in named:
            if not row.any():
                warnings.warn(f"{name} is blank.", BlankPictureWarning, stacklevel=3)
        return np.array([row for _, row in named], np.uint8).reshape(-1, SIDE * SIDE)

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
