"""One fit of one model, as it runs on a worker."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from skdigits.estimators._keras import start_tensorflow_for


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
    error: str | None = None


def take_rows(X: Any, rows: np.ndarray) -> Any:
    """Select rows from a DataFrame, a list or an array."""
    if isinstance(X, list | tuple):
        return [X[i] for i in rows]
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def run_trial(
    model: Any, scorer: Any, X: Any, y: Any, split: tuple[Any, Any] | None, test: Any
) -> Trial:
    """Fit on a ``split`` of the rows or, without one, on all for the ``test`` set.

    That is images, labels, and the rows of any blocks of them to score by themselves.
    """
    blocks = []
    try:
        if split is None:
            *test, blocks = test
        else:
            test = take_rows(X, split[1]), y[split[1]]
            X, y = take_rows(X, split[0]), y[split[0]]
        start_tensorflow_for(model)
        started = time.perf_counter()
        fitted = clone(model).fit(X, y)
        fit_time = time.perf_counter() - started
        predictions = np.asarray(fitted.predict(test[0]))
        predict_time = time.perf_counter() - started - fit_time
        score, train_score = float(scorer(fitted, *test)), float(scorer(fitted, X, y))
        if not np.isfinite(score):
            raise ValueError(f"The scorer returned {score}.")
        by_block = [scorer(fitted, take_rows(test[0], b), test[1][b]) for b in blocks]
    # Whatever one model raises must not cost the others their results.
    except Exception as error:
        return Trial(error=f"{type(error).__name__}: {error}")
    return Trial(
        score, train_score, fit_time, predict_time, predictions, np.array(by_block)
    )
