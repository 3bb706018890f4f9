"""Grids of small images: digits, mistakes, distortions, photos and weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from skdigits._labels import label_text
from skdigits._parts import classifier_of, steps_of, takes_pictures
from skdigits.comparison._trials import take_rows
from skdigits.plotting._base import Display, as_images, literal
from skdigits.preprocessing import DigitNormalizer
from skdigits.preprocessing._loading import DIGIT_AREA, load_picture
from skdigits.training._augmentation import Augmentation


@dataclass(eq=False)
class DigitGridDisplay(Display):
    """Images in a grid, with a caption under each.

    Parameters
    ----------
    images : sequence of ndarray of shape (h, w, c)
        The images, of any sizes.
    captions : sequence of str, default=()
        Text under each image.
    wrong : sequence of bool, default=()
        Which captions to print in red.
    n_columns : int, default=8
        Images in a row.
    signed : bool, default=False
        Show negative values in blue and positive ones in red, as for weights.
    """

    images: Sequence[np.ndarray] | np.ndarray
    captions: Sequence[str] = ()
    wrong: Sequence[bool] = ()
    n_columns: int = 8
    signed: bool = False

    @classmethod
    def from_predictions(
        cls,
        X: Any,
        y_true: Any = None,
        y_pred: Any = None,
        *,
        n_images: int = 32,
        image_shape: Any = None,
        ax: Axes | None = None,
    ) -> Self:
        """Show the first ``n_images`` of ``X``, captioned "true → predicted"."""
        images = as_images(X[:n_images], image_shape)
        given = [label_text(y)[:n_images] for y in (y_true, y_pred) if y is not None]
        labels = list(zip(*given, strict=True))
        captions = [" → ".join(pair) for pair in labels]
        return cls(images, captions, [p[0] != p[-1] for p in labels]).plot(ax)

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: Any,
        y: ArrayLike | None = None,
        *,
        n_images: int = 32,
        ax: Any = None,
    ) -> Self:
        """Show the first ``n_images`` of ``X`` with a fitted model's predictions."""
        images, predicted = (
            _seen(estimator, X[:n_images]),
            estimator.predict(X[:n_images]),
        )
        return cls.from_predictions(images, y, predicted, n_images=n_images, ax=ax)

    @classmethod
    def from_mistakes(
        cls,
        estimator: BaseEstimator,
        X: Any,
        y: Any,
        *,
        n_images: int = 24,
        ax: Any = None,
    ) -> Self:
        """Show a fitted model's wrong predictions, the most confident first."""
        proba = estimator.predict_proba(X)
        true, predicted = label_text(y), label_text(estimator.classes_)[proba.argmax(1)]
        confidence = proba.max(axis=1)
        wrong = np.flatnonzero(true != predicted)
        worst = wrong[np.argsort(-confidence[wrong], kind="stable")][:n_images]
        if not len(worst):
            return cls([]).plot(ax)
        captions = [f"{true[i]} → {predicted[i]} ({confidence[i]:.0%})" for i in worst]
        images = _seen(estimator, take_rows(X, worst))
        return cls(images, captions, [True] * len(worst)).plot(ax)

    @classmethod
    def from_augmentation(
        cls,
        augmentation: Augmentation,
        image: Any,
        *,
        n_images: int = 16,
        random_state: int | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Show an image, or the flat row of a square one, and distorted copies."""
        copies = as_images(np.repeat([image], n_images, axis=0)).astype(np.float32)
        copies[1:] = augmentation.apply(copies[1:], random_state=random_state)
        return cls(copies, ["original"]).plot(ax)

    @classmethod
    def from_pictures(cls, pictures: Sequence[Any], *, ax: Axes | None = None) -> Self:
        """Show each path, Pillow image or array beside its normalised form."""
        images = []
        rows = DigitNormalizer().transform(pictures)
        for picture, row in zip(pictures, rows, strict=True):
            loaded = load_picture(picture, "The picture", DIGIT_AREA)
            images += [loaded.colours(), row.reshape(28, 28, 1)]
        return cls(images, ["picture", "normalised"] * len(rows)).plot(ax)

    @classmethod
    def from_weights(
        cls, estimator: BaseEstimator, *, n_images: int = 32, ax: Any = None
    ) -> Self:
        """Show a fitted model's first layer: one unit or filter in each cell."""
        model = classifier_of(estimator)
        if hasattr(model, "coef_"):
            kernel = model.coef_.T
        else:
            kernel = (
                model.coefs_ if hasattr(model, "coefs_") else model.model_.weights
            )[0]
        units = np.moveaxis(np.asarray(kernel), -1, 0)[:n_images]
        images = as_images(units, getattr(model, "image_shape_", None))
        return cls(images.mean(axis=3, keepdims=True), signed=True).plot(ax)

    @property
    def _grid(self) -> tuple[int, int]:
        columns = max(1, min(self.n_columns, len(self.images)))
        return max(1, math.ceil(len(self.images) / columns)), columns

    @property
    def figsize(self) -> tuple[float, float]:
        rows, columns = self._grid
        return max(columns, 3), 1.2 * rows + 0.3

    def _draw(self, ax: Axes) -> None:
        rows, columns = self._grid
        pitch = 1.35 if len(self.captions) else 1.1
        for i, image in enumerate(self.images):
            height, width = np.divide(image.shape[:2], max(image.shape[:2]))
            x, y = 1.1 * (i % columns) + 0.5, pitch * (i // columns) + 0.5
            extent = (x - width / 2, x + width / 2, y + height / 2, y - height / 2)
            ax.imshow(**self._colours(image), extent=extent)
            if i < len(self.captions):
                colour = "crimson" if i < len(self.wrong) and self.wrong[i] else "black"
                text = literal(self.captions[i])
                ax.text(x, y + 0.54, text, ha="center", va="top", size=9, color=colour)
        if not len(self.images):
            ax.text(0.5, 0.5, "Nothing to show", ha="center", va="center")
        ax.set(xlim=(0, 1.1 * columns - 0.1), ylim=(pitch * rows - 0.1, 0))
        ax.set_axis_off()

    def _colours(self, image: np.ndarray) -> dict[str, Any]:
        if self.signed:
            limit = float(np.abs(image).max())
            return {"X": image[..., 0], "cmap": "RdBu_r", "vmin": -limit, "vmax": limit}
        if image.shape[2] == 3:
            return {"X": image.clip(min=0) / max(float(image.max()), 1)}
        return {"X": image.mean(axis=2), "cmap": "gray"}


def _seen(estimator: BaseEstimator, X: Any) -> np.ndarray:
    """Return images as the model sees them, after any normalising of pictures."""
    if takes_pictures(estimator):
        X = steps_of(estimator)[0].transform(X)
    return as_images(X, getattr(classifier_of(estimator), "image_shape_", None))
