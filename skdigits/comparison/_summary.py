"""From the trials of several models to a table that says how sure it is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from skdigits.comparison import _statistics
from skdigits.comparison._trials import TestSet, Trial

Split = tuple[np.ndarray, np.ndarray]

# Scores that count right answers, and so vary at least as accuracy does.
_COUNTING = re.compile(
    r"(balanced_)?accuracy|(f1|precision|recall|jaccard)(_\w+)?|matthews.*"
)
_FIGURES = ["mean", "std", "low", "high", "train_score", "fit_time", "predict_time"]


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of :func:`~skdigits.compare_models`.

    Attributes
    ----------
    table : DataFrame
        One row for each model, best first: the ``mean`` and ``std`` of the folds'
        scores, the mean's 95% interval from ``low`` to ``high``, ``train_score``,
        ``fit_time`` and ``predict_time`` in seconds per fold, the adjusted
        ``p_value`` against the best model and whether it ``differs``. A test set
        adds ``test_score``, ``test_p_value`` and ``test_differs``. A model that
        failed has only its ``error``.
    scores : DataFrame of shape (n_folds, n_models)
        Each fold's score.
    predictions : DataFrame
        Out-of-fold predictions, one column for each model, indexed and sorted by
        row position. A row appears once for each fold that tested it.
    test_predictions : DataFrame or None
        Predictions for the test set, after a fit on all rows.
    probabilities : dict of ndarray of shape (n, n_classes)
        Out-of-fold probabilities of each model that gives some, with the sorted labels
        as columns. Repeated folds are averaged, and a row that none tested is NaN.
    notes : list of str
        Sentences that count the copies of images, if there were any.
    """

    table: pd.DataFrame
    scores: pd.DataFrame
    predictions: pd.DataFrame
    test_predictions: pd.DataFrame | None
    probabilities: dict[str, np.ndarray] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        table = self.table.dropna(axis=1, how="all")
        return "\n".join([table.to_string(float_format="{:.4f}".format), *self.notes])


@dataclass(frozen=True)
class Design:
    """How the models were tried. ``scoring`` is the scorer's name, if it has one.

    ``originals`` has the first copy of each row. Copies add no evidence.
    """

    y: np.ndarray
    originals: np.ndarray
    folds: list[Split]
    test: TestSet | None
    scoring: Any
    grouped: bool

    def summarize(self, trials: dict[str, list[Trial]]) -> Comparison:
        """Sum up each model's trials: one for each fold, then any on the test set."""
        k = len(self.folds)
        done = {
            n: fits for n, fits in trials.items() if not any(t.error for t in fits[:k])
        }
        scores = {
            name: np.array([t.score for t in fits[:k]]) for name, fits in done.items()
        }
        predicted = {
            name: np.concatenate([np.asarray(t.predictions) for t in fits[:k]])
            for name, fits in done.items()
        }
        index = pd.Index(list(trials), name="model")
        table = pd.DataFrame(np.nan, index=index, columns=_FIGURES)
        for name, fits in done.items():
            costs = [(t.train_score, t.fit_time, t.predict_time) for t in fits[:k]]
            interval = _statistics.fold_interval(
                scores[name], self._ratio, self._n_counted
            )
            table.loc[name] = [
                scores[name].mean(),
                scores[name].std(),
                *interval,
                *np.mean(costs, axis=0),
            ]
        table = table.sort_values("mean", ascending=False, kind="stable")
        # "Best" always means the first row, on the test set too.
        ranked = [name for name in table.index if name in done]

        def add_tests(prefix: str, names: list[str], test: Any) -> None:
            p_values = pd.Series(_statistics.against_best(names, test), dtype=float)
            table[f"{prefix}p_value"] = p_values
            table[f"{prefix}differs"] = table[f"{prefix}p_value"] < _statistics.ALPHA

        add_tests(
            "",
            ranked,
            lambda a, b: self._on_folds(
                scores[a], scores[b], predicted[a], predicted[b]
            ),
        )
        test_predictions = None
        if self.test is not None:
            last = {name: fits[-1] for name, fits in done.items() if not fits[-1].error}
            table["test_score"] = pd.Series(
                {n: t.score for n, t in last.items()}, dtype=float
            )
            test_predictions = pd.DataFrame({n: t.predictions for n, t in last.items()})
            names = [name for name in ranked if name in last and ranked[0] in last]
            add_tests("test_", names, lambda a, b: self._on_test_set(last[a], last[b]))
        errors = {
            n: next((t.error for t in fits if t.error), None)
            for n, fits in trials.items()
        }
        table["error"] = pd.Series(errors, dtype=object)
        predictions = pd.DataFrame(predicted, index=pd.Index(self._tested, name="row"))
        return Comparison(
            table,
            pd.DataFrame(scores).rename_axis("fold"),
            predictions.sort_index(kind="stable"),
            test_predictions,
            {
                name: self._by_row([np.asarray(t.probabilities) for t in fits[:k]])
                for name, fits in done.items()
                if fits[0].probabilities is not None
            },
            list(self._notes()),
        )

    def _by_row(self, by_fold: list[np.ndarray]) -> np.ndarray:
        means = pd.DataFrame(np.vstack(by_fold)).groupby(self._tested).mean()
        return np.array(means.reindex(range(len(self.y))))

    def _notes(self) -> Iterator[str]:
        if n_copies := len(self.y) - len(np.unique(self.originals)):
            leak = any(
                np.isin(self.originals[b], self.originals[a]).any()
                for a, b in self.folds
            )
            yield f"{n_copies:,} of the images are copies of others. " + (
                "These folds test on copies of their training images; an integer cv "
                "does not."
                if leak
                else "No fold tests on a copy of a training image."
            )
        used = np.union1d(*self.folds[0])
        if self.grouped and (n_unused := len(self.y) - len(used)) and n_copies:
            yield f"{n_unused:,} copies in other groups are left out of the folds."
        if self.test and (n_seen := len(self.test.y) - len(self._scored)):
            yield (
                f"{n_seen:,} test images are training images, and are left out of the "
                f"test score, which is of the other {len(self._scored):,}."
            )

    @property
    def _scored(self) -> np.ndarray:
        assert self.test is not None
        return np.asarray(self.test.scored)

    @property
    def _tested(self) -> np.ndarray:
        return np.concatenate([test for _, test in self.folds])

    @property
    def _ratio(self) -> float:
        return len(self._tested) / sum(len(train) for train, _ in self.folds)

    @property
    def _n_counted(self) -> int | None:
        """The number of images that were tested, if the score counts right answers."""
        counts = isinstance(self.scoring, str) and _COUNTING.fullmatch(self.scoring)
        return len(np.unique(self.originals[self._tested])) if counts else None

    def _on_folds(self, a: np.ndarray, b: np.ndarray, *predicted: np.ndarray) -> float:
        if (n_rows := self._n_counted) is None:
            return _statistics.corrected_t_test(a, b, self._ratio)
        a_right, b_right = (
            np.asarray(labels == self.y[self._tested]) for labels in predicted
        )
        once_each = len(np.unique(self._tested)) == len(a_right) and len(a) > 1
        if self.scoring == "accuracy" and once_each and not self.grouped:
            first = np.unique(self.originals[self._tested], return_index=True)[1]
            return _statistics.out_of_fold_test(a_right[first], b_right[first], a - b)
        least = _statistics.image_variance(a_right, b_right, n_rows)
        return _statistics.corrected_t_test(a, b, self._ratio, least)

    def _on_test_set(self, a: Trial, b: Trial) -> float:
        assert self.test is not None
        a_right, b_right = (
            np.asarray(trial.predictions == self.test.y)[self._scored]
            for trial in (a, b)
        )
        if self.scoring == "accuracy":
            return _statistics.mcnemar_test(a_right, b_right)
        least = (
            _statistics.image_variance(a_right, b_right, len(a_right))
            if self._n_counted
            else 0.0
        )
        return _statistics.corrected_t_test(a.block_scores, b.block_scores, 0.0, least)
