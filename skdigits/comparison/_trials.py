"""One fit of one model, as it runs on a worker."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from skdigits._parts import in_form_for
from skdigits.estimators._keras import load_keras_for


@dataclass(frozen=True)
class Trial:
    """What a fit gave or, in ``error``, why it gave nothing."""

    score: float = np.nan
    train_score: float = np.nan
    fit_time: float = np.nan
    predict_time: float = np.nan
    predictions: np.ndarray | None = None
    #: For a test set, the scores of its blocks.
    block_scores: Any = ()
    #: With a column for each of the sorted labels of all rows.
    probabilities: np.ndarray | None = None
    error: str | None = None


def take_rows(X: Any, rows: np.ndarray) -> Any:
    """Select rows from a DataFrame, a list or an array."""
    if isinstance(X, list | tuple):
        return [X[i] for i in rows]
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


class TestSet(NamedTuple):
    """Images and labels, the rows that count, and blocks of those to score apart."""

    X: Any
    y: np.ndarray
    scored: np.ndarray | None = None
    blocks: Sequence[np.ndarray] = ()


def run_trial(
    model: BaseEstimator,
    scorer: Any,
    X: Any,
    y: Any,
    split: tuple[Any, Any] | None,
    test: Any,
) -> Trial:
    """Fit on a ``split`` of the rows or, without one, on all for the ``test`` set."""

    def score_of(rows: np.ndarray | None) -> float:
        if rows is None or len(rows) == len(test.y):
            return float(scorer(fitted, X_test, test.y))
        return float(scorer(fitted, take_rows(X_test, rows), test.y[rows]))

    classes = pd.Index(np.unique(y))
    try:
        if split is not None:
            test = TestSet(take_rows(X, split[1]), y[split[1]])
            X, y = take_rows(X, split[0]), y[split[0]]
        X, X_test = in_form_for(model, X), in_form_for(model, test.X)
        load_keras_for(model)
        started = time.perf_counter()
        fitted = clone(model).fit(X, y)
        fit_time = time.perf_counter() - started
        predictions = np.asarray(fitted.predict(X_test))
        predict_time = time.perf_counter() - started - fit_time
        score, train_score = score_of(test.scored), float(scorer(fitted, X, y))
        if not np.isfinite(score):
            raise ValueError(f"The scorer returned {score}.")
        proba = None
        if split is not None and hasattr(fitted, "predict_proba"):
            known = pd.DataFrame(fitted.predict_proba(X_test), columns=fitted.classes_)
            proba = known.reindex(columns=classes, fill_value=0.0).to_numpy()
        by_block = np.array([score_of(block) for block in test.blocks])
    # Whatever one model raises must not cost the others their results.
    except Exception as error:
        return Trial(error=f"{type(error).__name__}: {error}")
    return Trial(
        score, train_score, fit_time, predict_time, predictions, by_block, proba
    )
