"""``skdigits evaluate``."""

import math
from argparse import Namespace
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import ConfusionMatrixDisplay

from skdigits._images import is_square
from skdigits._labels import label_text
from skdigits._parts import classifier_of
from skdigits.cli import _numbers
from skdigits.cli._answers import answer
from skdigits.cli._inputs import found_data, open_model, read_labelled
from skdigits.cli._outputs import Outputs
from skdigits.comparison import evaluate_predictions
from skdigits.datasets._dataset import Dataset
from skdigits.plotting import DigitGridDisplay, HistoryDisplay
from skdigits.plotting._base import literal
from skdigits.plotting._report import Report
from skdigits.pretrained import load_pretrained
from skdigits.reading import NumberReader

# A mirrored 0, 1 or 8 is often still read, so chance is well above a tenth.
_NEAR_CHANCE, _WELL = 0.45, 0.6
_TRIED = 500


def run(arguments: Namespace) -> None:
    """Score a model on labelled data."""
    outputs = Outputs(arguments.report)
    outputs.spare([arguments.model])
    model = open_model(arguments.model)
    with found_data(arguments, "test", outputs) as found:
        is_reader = isinstance(model, NumberReader) if arguments.model else None
        if (texts := _numbers.texts_of(found, arguments, is_reader)) is not None:
            reader = model if is_reader else load_pretrained("numbers")
            return _numbers.evaluate(reader, found, texts, arguments)
        data, y = read_labelled(found, arguments)
    X = data.X
    if not set(label_text(y)) & set(label_text(model.classes_)):
        raise ValueError(
            f"The labels of {data.source}, such as {str(y[0])!r}, are none of the "
            f"model's classes: {', '.join(label_text(model.classes_))}."
        )
    answers = answer(model, data, may_refuse=bool(found.pictures))
    result = evaluate_predictions(y, answers.labels_or_blank)
    low, high = result.interval
    summary = (
        f"Accuracy on {data.source}: {result.accuracy:.2%} of "
        f"{len(y):,} images (95% interval {low:.2%} to {high:.2%})."
    )
    if result.accuracy < _NEAR_CHANCE:
        summary += _transposed_hint(model, data, y, arguments.transpose)
        summary += _counting_hint(y, answers.labels_or_blank)
    classes = result.classes.astype(object)
    shares = ["precision", "recall", "f1"]
    classes[shares] = (
        classes[shares].map("{:.2%}".format, na_action="ignore").fillna("-")
    )
    per_class = classes.reset_index().to_string(index=False)
    print(summary, per_class, result.confusion.to_string(), sep="\n\n")
    if not arguments.report:
        return
    report = Report("Evaluation", summary).add_table("Classes", classes)
    labels = result.confusion.columns
    matrix = ConfusionMatrixDisplay(
        result.confusion.reindex(labels, fill_value=0).to_numpy(),
        display_labels=[literal(label) for label in labels],
    )
    report.add_plot(
        "Confusion matrix", partial(matrix.plot, cmap="Blues", values_format="d")
    )
    inked = ~answers.blank
    shape = getattr(classifier_of(model), "image_shape_", None)
    if inked.any() and (shape or is_square(X.shape[1])):
        mistakes = partial(DigitGridDisplay.from_mistakes, model, X[inked], y[inked])
        report.add_plot("Most confident mistakes (true → predicted)", mistakes)
    if hasattr(classifier_of(model), "history_"):
        report.add_plot("Training", partial(HistoryDisplay.from_estimator, model))
    report.write(arguments.report)


def _counting_hint(y: np.ndarray, predicted: np.ndarray) -> str:
    """Say so if the labels seem to number the digits from 1."""
    if y.dtype.kind not in "iu":
        return ""
    accuracy = evaluate_predictions(y.astype(int) - 1, predicted).accuracy
    if accuracy < _WELL:
        return ""
    return (
        f"\nWith 1 taken from each label, they score {accuracy:.0%}. LIBSVM's copy of "
        "USPS numbers the digits from 1 to 10. Pass labels from 0 with --labels."
    )


def _transposed_hint(model: Any, data: Dataset, y: np.ndarray, transposed: bool) -> str:
    """Say so if a sample of the images reads well with rows and columns swapped."""
    if not is_square(data.X.shape[1]):
        return ""
    sample = slice(None, None, math.ceil(len(y) / _TRIED))
    X, side = data.X[sample], math.isqrt(data.X.shape[1])
    swapped = X.reshape(-1, side, side).mT.reshape(X.shape)
    answers = answer(model, replace(data, X=swapped))
    accuracy = evaluate_predictions(y[sample], answers.labels_or_blank).accuracy
    if accuracy < _WELL:
        return ""
    remedy = "Leave out" if transposed else "Read them with"
    return (
        f"\nTransposed, they score {accuracy:.0%}. EMNIST and MATLAB files store their "
        f"images that way. {remedy} --transpose (in Python, transpose=True)."
    )
