"""Grids of small images: digits, mistakes, distortions, photos and weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Text
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from skdigits._labels import label_text
from skdigits._parts import classifier_of
from skdigits.comparison._trials import take_rows
from skdigits.inspection import attributions, feature_maps, nearest_images
from skdigits.inspection._inputs import as_stack, on_pixels
from skdigits.plotting._base import Display, as_images, literal
from skdigits.preprocessing import DigitNormalizer
from skdigits.reading._loading import DIGIT_AREA, load_picture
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
    overlays : sequence of ndarray of shape (h, w), default=()
        Values to lay over each image: red where positive, and blue where negative.
    """

    images: Sequence[np.ndarray] | np.ndarray
    captions: Sequence[str] = ()
    wrong: Sequence[bool] = ()
    n_columns: int = 8
    signed: bool = False
    overlays: Sequence[np.ndarray] | np.ndarray = ()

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
        worst, captions = _mistakes(estimator, X, y, n_images)
        if not len(worst):
            return cls([]).plot(ax)
        images = _seen(estimator, take_rows(X, worst))
        return cls(images, captions, [True] * len(worst)).plot(ax)

    @classmethod
    def from_attributions(
        cls,
        estimator: BaseEstimator,
        X: Any,
        y: ArrayLike | None = None,
        *,
        n_images: int = 24,
        ax: Axes | None = None,
    ) -> Self:
        """Show the ink that speaks for each answer in red, and against it in blue.

        With ``y``, it shows the most confident mistakes, or else the first images.
        """
        if y is None:
            X = X[:n_images]
            captions, wrong = list(label_text(estimator.predict(X))), []
        else:
            worst, captions = _mistakes(estimator, X, y, n_images)
            X, wrong = take_rows(X, worst), [True] * len(worst)
        if not captions:
            return cls([]).plot(ax)
        overlays = as_stack(attributions(estimator, X), estimator).sum(axis=3)
        return cls(_seen(estimator, X), captions, wrong, overlays=overlays).plot(ax)

    @classmethod
    def from_neighbours(
        cls,
        estimator: BaseEstimator,
        X: Any,
        X_train: Any,
        y_train: ArrayLike,
        *,
        n_images: int = 6,
        ax: Axes | None = None,
    ) -> Self:
        """Show a row for each image: its answer, then the nearest training images."""
        X, labels = X[:n_images], label_text(y_train)
        nearest = nearest_images(estimator, X, X_train)
        answers = label_text(estimator.predict(X))
        images, captions = [], []
        for image, answer, rows in zip(
            _seen(estimator, X), answers, nearest, strict=True
        ):
            images += [image, *_seen(estimator, take_rows(X_train, rows))]
            captions += [f"read as {answer}", *labels[rows]]
        width = nearest.shape[1] + 1
        return cls(
            images, captions, [i % width == 0 for i in range(len(images))], width
        ).plot(ax)

    @classmethod
    def from_feature_maps(
        cls,
        estimator: BaseEstimator,
        image: Any,
        layer: str | None = None,
        *,
        n_images: int = 32,
        ax: Axes | None = None,
    ) -> Self:
        """Show each channel of a layer's output for one image. See ``summary()``."""
        maps = feature_maps(estimator, [image], layer)[0]
        if maps.ndim == 1:
            raise ValueError(
                f"The layer {layer or 'that comes first'} has units, and no maps. "
                "Choose a convolution or a layer that follows one."
            )
        return cls(np.moveaxis(maps, 2, 0)[:n_images, ..., None], signed=True).plot(ax)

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
        return max(columns, 3), 0.9 * self._pitch * rows + 0.3

    @property
    def _pitch(self) -> float:
        """The height of a row with its captions, where an image's is 1."""
        n_lines = max((caption.count("\n") + 1 for caption in self.captions), default=0)
        return 1.1 + 0.25 * n_lines

    def _draw(self, ax: Axes) -> None:
        (rows, columns), pitch = self._grid, self._pitch
        for i, image in enumerate(self.images):
            height, width = np.divide(image.shape[:2], max(image.shape[:2]))
            x, y = 1.1 * (i % columns) + 0.5, pitch * (i // columns) + 0.5
            extent = (x - width / 2, x + width / 2, y + height / 2, y - height / 2)
            ax.imshow(**self._colours(image), extent=extent)
            if i < len(self.overlays):
                ax.imshow(_tint(self.overlays[i]), extent=extent)
            if i < len(self.captions):
                colour = "crimson" if i < len(self.wrong) and self.wrong[i] else "black"
                ax.add_artist(_Caption(x, y + 0.54, self.captions[i], colour))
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


class _Caption(Text):
    """Text under an image, which shrinks to its width in an Axes of any size."""

    def __init__(self, x: float, y: float, text: str, colour: str) -> None:
        super().__init__(
            x, y, literal(text), color=colour, va="top", ha="center", clip_on=False
        )
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        (left, _), (right, _) = self.get_transform().transform([(0, 0), (1.05, 0)])
        room = abs(right - left)
        self.set_fontsize(size := min(9, room / 6 / renderer.points_to_pixels(1)))
        # Glyphs snap to pixels, so a text's width is not in proportion to its size.
        while size > 1 and self.get_window_extent(renderer).width > room:
            self.set_fontsize(size := 0.9 * size)
        super().draw(renderer)


def _tint(values: np.ndarray) -> np.ndarray:
    """Return red for positive values and blue for negative, more opaque if larger."""
    colours = np.where(values[..., None] > 0, [1, 0.1, 0.1], [0.1, 0.45, 1])
    return np.dstack([colours, (abs(values) / (abs(values).max() or 1)) ** 0.7])


def _mistakes(
    estimator: BaseEstimator, X: Any, y: ArrayLike, count: int
) -> tuple[np.ndarray, list[str]]:
    """Return the rows of the most confident mistakes, and their captions."""
    proba = estimator.predict_proba(X)
    true, predicted = label_text(y), label_text(estimator.classes_)[proba.argmax(1)]
    confidence, wrong = proba.max(axis=1), np.flatnonzero(true != predicted)
    worst = wrong[np.argsort(-confidence[wrong], kind="stable")][:count]
    return worst, [f"{true[i]} → {predicted[i]} ({confidence[i]:.0%})" for i in worst]


def _seen(estimator: BaseEstimator, X: Any) -> np.ndarray:
    """Return images as the model sees them, after any normalising of pictures."""
    return as_stack(on_pixels(estimator, X)[1], estimator)
