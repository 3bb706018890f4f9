"""Scoring one model's predictions on labelled data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from skdigits._labels import label_text
from skdigits.comparison._statistics import accuracy_interval


@dataclass(frozen=True)
class Evaluation:
    """The result of :func:`evaluate_predictions`.

    Attributes
    ----------
    accuracy : float
        Share of correct predictions.
    interval : tuple of float
        Its 95% Wilson interval.
    classes : DataFrame
        Each class's ``precision``, ``recall``, ``f1`` and number of ``images``.
    confusion : DataFrame
        Counts, with true labels down the side and predicted ones along the top.
    """

    accuracy: float
    interval: tuple[float, float]
    classes: pd.DataFrame
    confusion: pd.DataFrame


def evaluate_predictions(y_true: ArrayLike, y_pred: ArrayLike) -> Evaluation:
    """Score predictions. Labels are compared as text, so 7 and "7" are the same.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        True and predicted labels.

    Returns
    -------
    Evaluation
    """
    true, predicted = label_text(y_true), label_text(y_pred)
    labels = sorted({*true.tolist(), *predicted.tolist()}, key=lambda s: (len(s), s))
    counts = confusion_matrix(true, predicted, labels=labels)
    figures = precision_recall_fscore_support(
        true, predicted, labels=labels, average=None, zero_division=np.nan
    )
    index = pd.Index(labels, name="label")
    names = ["precision", "recall", "f1", "images"]
    classes = pd.DataFrame(dict(zip(names, figures, strict=True)), index)
    present = classes["images"] > 0
    return Evaluation(
        float(counts.trace() / len(true)),
        accuracy_interval(int(counts.trace()), len(true)),
        classes[present].astype({"images": int}),
        pd.DataFrame(counts, index.rename("true"), index.rename("predicted"))[present],
    )
