"""A model's answers for the rows of a data set."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.preprocessing import MinMaxScaler

from skdigits._images import size_difference
from skdigits._labels import label_text
from skdigits._parts import first_step_of, in_form_for, takes_pictures
from skdigits.datasets._dataset import Dataset
from skdigits.preprocessing import BlankPictureWarning
from skdigits.training._pixels import PixelStatistics


class Answers(NamedTuple):
    """For each image: its class, how sure that is, whether it is blank, all odds."""

    labels: np.ndarray
    confidence: np.ndarray
    blank: np.ndarray
    proba: np.ndarray

    @property
    def labels_or_blank(self) -> np.ndarray:
        return np.where(self.blank, "blank", label_text(self.labels))


def answer(model: BaseEstimator, data: Dataset, *, may_refuse: bool = False) -> Answers:
    """Predict a class for every row, or -1 if it ``may_refuse``."""
    X, first = data.X, first_step_of(model)
    if not takes_pictures(model):
        difference = size_difference(X.shape[1], first.n_features_in_)
        if isinstance(first, MinMaxScaler) and not difference:
            # A network checks its own input, but a scaler takes anything.
            trained = PixelStatistics.of_ranges(first.data_min_, first.data_max_)
            difference = trained.difference(X)
        if difference:
            raise ValueError(
                f"{data.source} has {difference}. Convert the data, or train on data "
                "like it."
            )
    names = getattr(model, "feature_names_in_", None)
    rows = (
        in_form_for(model, data.images) if names is None else data.as_frame(list(names))
    )
    try:
        with warnings.catch_warnings(action="ignore", category=BlankPictureWarning):
            proba = model.predict_proba(rows)
            labels = (
                model.predict(rows)
                if may_refuse
                else model.classes_[proba.argmax(axis=1)]
            )
    except ValueError as error:
        raise ValueError(f"{data.source}: {error}") from error
    blank = X.min(axis=1) == X.max(axis=1)
    return Answers(labels, proba.max(axis=1), blank, proba)
