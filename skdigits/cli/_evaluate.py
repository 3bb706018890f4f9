"""``skdigits evaluate``."""

import math
from argparse import Namespace
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import ConfusionMatrixDisplay

from skdigits._images import flatten, is_square
from skdigits._labels import label_text
from skdigits._parts import classifier_of, in_form_for
from skdigits.cli import _corrected, _numbers
from skdigits.cli._answers import answer
from skdigits.cli._inputs import found_data, open_model, read_labelled
from skdigits.cli._outputs import REPORT, Outputs
from skdigits.comparison import evaluate_predictions
from skdigits.datasets._dataset import Dataset
from skdigits.datasets._naming import listing
from skdigits.datasets._reader import transposed_images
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
    outputs = Outputs((arguments.report, REPORT))
    model = open_model(arguments.model)
    with _corrected.corrected_tables(arguments, outputs) as paired:
        if paired:
            reader = model if arguments.model else load_pretrained("numbers")
            reader = _numbers.with_pattern(reader, arguments.pattern)
            return _corrected.evaluate(reader, paired, arguments)
    with found_data(arguments, "test", outputs) as found:
        is_reader = isinstance(model, NumberReader) if arguments.model else None
        is_reader = True if arguments.pattern and is_reader is None else is_reader
        if (texts := _numbers.texts_of(found, arguments, is_reader)) is not None:
            reader = model if arguments.model else load_pretrained("numbers")
            reader = _numbers.with_pattern(reader, arguments.pattern)
            return _numbers.evaluate(reader, found, texts, arguments)
        _numbers.with_pattern(model, arguments.pattern)
        data, y = read_labelled(found, arguments)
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
    summary += _hints(model, data, y, answers.labels_or_blank, arguments.transpose)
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
    X = in_form_for(model, data.images)
    if inked.any() and (shape or X.ndim > 2 or is_square(X.shape[1])):
        mistakes = partial(DigitGridDisplay.from_mistakes, model, X[inked], y[inked])
        report.add_plot("Most confident mistakes (true → predicted)", mistakes)
        why = partial(DigitGridDisplay.from_attributions, *mistakes.args)
        report.add_plot("Their ink: red speaks for the answer, and blue against", why)
    if hasattr(classifier_of(model), "history_"):
        report.add_plot("Training", partial(HistoryDisplay.from_estimator, model))
    report.write(arguments.report)


def _hints(
    model: BaseEstimator,
    data: Dataset,
    y: np.ndarray,
    predicted: np.ndarray,
    transposed: bool,
) -> str:
    """Say so if the images read better transposed, or under another numbering."""
    unknown = sorted(set(label_text(y)) - {*label_text(model.classes_), *predicted})
    hints = [f"The model has no class {listing(unknown)}."] if unknown else []
    if _accuracy(y, predicted) < _NEAR_CHANCE and _has_square_images(data):
        sample = slice(None, None, math.ceil(len(y) / _TRIED))
        swapped = transposed_images(data.source, data.images[sample])
        other = answer(model, replace(data, X=swapped.reshape(len(swapped), -1)))
        if (accuracy := _accuracy(y[sample], other.labels_or_blank)) >= _WELL:
            y, predicted = y[sample], other.labels_or_blank
            remedy = "Leave out" if transposed else "Read them with"
            hints.append(
                f"Transposed, they score {accuracy:.0%}. EMNIST and MATLAB files store "
                f"their images that way. {remedy} --transpose (in Python, "
                "transpose=True)."
            )
    if unknown and y.dtype.kind in "iu":
        accuracy, numbering = max(
            (_accuracy(y - 1, predicted), "With 1 taken from each label"),
            (
                _accuracy(np.where(y == 10, 0, y), predicted),
                "If 10 means 0, as in SVHN",
            ),
        )
        if accuracy > _accuracy(y, predicted):
            hints.append(
                f"{numbering}, they score {accuracy:.0%}. Pass labels from 0 to 9 with "
                "--labels."
            )
    return "".join(f"\n{hint}" for hint in hints)


def _accuracy(y: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean(label_text(y) == predicted))


def _has_square_images(data: Dataset) -> bool:
    shape = flatten(data.images[:1])[1]
    return shape[0] == shape[1] if shape else is_square(data.X.shape[1])
