"""Whether images are like those that a model was trained on."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler

from skdigits.comparison._evaluate import label_text
from skdigits.datasets._dataset import Dataset
from skdigits.preprocessing import BlankPictureWarning, DigitNormalizer
from skdigits.training._classifier import NetworkClassifier

_SCALES = (1, 16, 255, 4095, 65535)


class PixelForm(NamedTuple):
    """The size, the range and the polarity of a set of images."""

    n_pixels: int
    low: float
    high: float
    mean: float

    @classmethod
    def of(cls, X: np.ndarray) -> "PixelForm":
        """Describe rows of pixels."""
        return cls(X.shape[1], float(X.min()), float(X.max()), float(X.mean()))

    @property
    def size(self) -> str:
        side = math.isqrt(self.n_pixels)
        return (
            f"{side}x{side}" if side**2 == self.n_pixels else f"{self.n_pixels} pixels"
        )

    @property
    def scale(self) -> str:
        """Name the nearest usual range. Single images seldom reach its very top."""
        top = min(_SCALES, key=lambda s: abs(math.log(max(self.high, 1e-9) / s)))
        return f"-{top} to {top}" if self.low < -0.05 * top else f"0-{top}"

    @property
    def brightness(self) -> float:
        """Place the mean within the range. Paper outweighs ink, and pulls it along."""
        return (self.mean - self.low) / (self.high - self.low or 1)


def trained_form(model: Any) -> PixelForm | None:
    """Return the form that a fitted model expects, or ``None`` if it does not tell."""
    first = model[0] if isinstance(model, Pipeline) else model
    first = getattr(first, "estimators_", [first])[0]
    if isinstance(first, NetworkClassifier):
        pixels = first.pixel_statistics_
        return PixelForm(first.n_features_in_, pixels.low, pixels.high, pixels.mean)
    if isinstance(first, MinMaxScaler):
        # The pixels that ink never reaches pull these midpoints towards the paper.
        low, high = first.data_min_, first.data_max_
        quiet = high - low <= np.quantile(high - low, 0.1)
        paper = float((low + high)[quiet].mean() / 2)
        return PixelForm(len(low), float(low.min()), float(high.max()), paper)
    return None


def takes_pictures(model: Any) -> bool:
    """Whether a model normalises its input, and so takes images in any form."""
    return isinstance(model, Pipeline) and isinstance(model[0], DigitNormalizer)


def check_form(X: np.ndarray, expected: PixelForm | None, source: object) -> None:
    """Raise a ``ValueError`` that names how ``X`` differs from the training images."""
    if expected is None:
        return
    found = PixelForm.of(X)
    if found.n_pixels != expected.n_pixels:
        problem = f"images of {found.size}", f"{expected.size}"
    elif found.low == found.high:
        return
    elif found.scale != expected.scale:
        problem = f"pixels on the scale {found.scale}", f"the scale {expected.scale}"
    elif (found.brightness > 0.5) != (expected.brightness > 0.5) and (
        abs(found.brightness - expected.brightness) > 0.3
    ):
        ways = "light ink on dark", "dark ink on light"
        own = found.brightness > 0.5
        problem = f"{ways[own]}", f"the opposite polarity, {ways[not own]}"
    else:
        return
    raise ValueError(
        f"{source} has {problem[0]}, but the model was trained on {problem[1]}. "
        "Convert the data, or train on data like it."
    )


class Answers(NamedTuple):
    """Predicted labels, their probabilities, and which images held no ink."""

    labels: np.ndarray
    confidence: np.ndarray
    blank: np.ndarray

    @property
    def labels_or_blank(self) -> np.ndarray:
        return np.where(self.blank, "blank", label_text(self.labels))


def predict_checked(model: Any, data: Dataset) -> Answers:
    """Predict rows of pixels, unless they are unlike the model's training images."""
    X = data.X
    if takes_pictures(model):
        # The answers say which images are blank.
        with warnings.catch_warnings(action="ignore", category=BlankPictureWarning):
            X, model = model[0].transform(X), model[1:]
    else:
        check_form(X, trained_form(model), data.source)
    names = getattr(model, "feature_names_in_", None)
    proba = model.predict_proba(X if names is None else data.as_frame(list(names)))
    blank = X.min(axis=1) == X.max(axis=1)
    return Answers(model.classes_[proba.argmax(axis=1)], proba.max(axis=1), blank)
