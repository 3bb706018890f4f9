"""Labels and weights as training wants them, and their validation split."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from skdigits._images import Pixels
from skdigits.training._batches import Rows


def make_rows(
    X: Pixels,
    y: np.ndarray,
    classes: np.ndarray,
    sample_weight: ArrayLike | None,
    class_weight: Any,
) -> Rows:
    """Encode the labels and scale the weights to a mean of one.

    Rows of zero weight are left out, so they shape neither the input scaling
    nor the statistics of batch normalisation.
    """
    seen, distinct = pd.factorize(y)
    codes = pd.Index(classes.astype(object)).get_indexer(distinct.astype(object))[seen]
    if (codes < 0).any():
        raise ValueError(
            f"The labels {np.unique(y[codes < 0]).tolist()} are not among the "
            f"model's classes, {classes.tolist()}."
        )
    weights = _check_weights(sample_weight, len(y))
    if class_weight == "balanced":
        totals = np.bincount(codes, weights)[codes]
        weights = weights / np.where(totals > 0, totals, 1)
    elif class_weight is not None:
        weights = weights * _class_factors(class_weight, classes)[codes]
    if not weights.any():
        raise ValueError(
            "The weights of all rows are zero. sample_weight and class_weight must "
            "leave at least one non-zero weight."
        )
    Y = np.zeros((len(y), len(classes)), dtype=np.uint8)
    Y[np.arange(len(y)), codes] = 1
    used = weights > 0
    rows = Rows(X, Y, (weights / weights[used].mean()).astype(np.float32))
    return rows if used.all() else rows.take(used)


def _class_factors(class_weight: dict[Any, float], classes: np.ndarray) -> np.ndarray:
    """Return each class's weight. The keys 7 and "7" mean the same class."""
    names = classes.tolist()
    places = {str(name): i for i, name in enumerate(names)}
    places |= {name: i for i, name in enumerate(names)}
    found = {key: places.get(key, places.get(str(key))) for key in class_weight}
    unknown = [key for key, place in found.items() if place is None]
    # A weight for each class may well include a class that one fold lacks.
    if unknown and len(found) - len(unknown) < len(names):
        raise ValueError(
            f"class_weight has the keys {unknown}, which are not among the classes "
            f"{names}."
        )
    factors = np.ones(len(names))
    for key, place in found.items():
        if place is not None:
            factors[place] = class_weight[key]
    return factors


def _check_weights(sample_weight: ArrayLike | None, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        sample_weight = 1.0
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        sample_weight,
        ensure_2d=False,
        dtype=np.float64,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}; expected ({n_rows},), "
            "one weight for each row."
        )
    return weights


def validation_mask(labels: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    """Mark a random ``fraction`` of each class.

    Unlike ``train_test_split``, this copes with rare classes: every class keeps
    a training row, and lends a row to validation if it has two.
    """
    rng = np.random.default_rng(seed)
    held_out = np.zeros(len(labels), dtype=bool)
    for label in np.unique(labels):
        members = rng.permutation(np.flatnonzero(labels == label))
        count = min(max(round(fraction * len(members)), 1), len(members) - 1)
        held_out[members[:count]] = True
    if not held_out.any():
        raise ValueError(
            "No row can be held out for validation, as each class has only one. "
            "Pass X_val and y_val, or turn early_stopping and validation_fraction off."
        )
    return held_out
