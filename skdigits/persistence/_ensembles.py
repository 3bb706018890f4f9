"""The parts of scikit-learn's ensembles that are no documented attributes.

A file holds them as plain numbers. They come back through public calls: a small fit
makes the objects, which then get the stored values.
"""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Bunch

# The numbers of a sigmoid, of a temperature, and of an isotonic curve.
_CALIBRATOR = ("a_", "b_", "beta_", "X_thresholds_", "y_thresholds_")


def hidden_parts(estimator: BaseEstimator) -> dict[str, Any]:
    """Return what a fitted ensemble needs beside its documented attributes."""
    pairs = [
        (
            pair.estimator,
            [
                {k: v for k, v in vars(c).items() if k in _CALIBRATOR}
                for c in pair.calibrators
            ],
        )
        for pair in getattr(estimator, "calibrated_classifiers_", ())
    ]
    is_calibrated = type(estimator).__name__ == "CalibratedClassifierCV"
    return {"calibrated": pairs} if is_calibrated and pairs else {}


def restore_hidden_parts(estimator: BaseEstimator, fitted: dict[str, Any]) -> None:
    """Undo :func:`hidden_parts`, and derive what follows from the rest."""
    name = type(estimator).__name__
    if name in ("VotingClassifier", "StackingClassifier"):
        members = iter(estimator.estimators_)
        named = {
            n: e if e == "drop" else next(members) for n, e in estimator.estimators
        }
        estimator.named_estimators_ = Bunch(**named)
    if name == "StackingClassifier":
        toy = _toy_fit(
            type(estimator)([("toy", _toy())], _toy(), cv=2), estimator.classes_
        )
        vars(estimator).update(
            {k: v for k, v in vars(toy).items() if k.startswith("_")}
        )
    if name == "CalibratedClassifierCV":
        estimator.calibrated_classifiers_ = [
            _calibrated(estimator, *pair) for pair in fitted["calibrated"]
        ]


def _calibrated(
    estimator: BaseEstimator, member: BaseEstimator, calibrators: list[dict[str, Any]]
) -> Any:
    toy = type(estimator)(_toy(), method=estimator.method, cv=2, ensemble=False)
    (pair,) = _toy_fit(toy, estimator.classes_).calibrated_classifiers_
    pair.estimator, blank = member, pair.calibrators[0]
    pair.calibrators = [_calibrator(clone(blank), stored) for stored in calibrators]
    return pair


def _calibrator(calibrator: BaseEstimator, stored: dict[str, Any]) -> BaseEstimator:
    if "X_thresholds_" in stored:
        return calibrator.fit(stored["X_thresholds_"], stored["y_thresholds_"])
    vars(calibrator).update({k: v for k, v in stored.items() if k in _CALIBRATOR})
    return calibrator


def _toy() -> BaseEstimator:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression()


def _toy_fit(estimator: BaseEstimator, classes: np.ndarray) -> BaseEstimator:
    y = np.tile(classes, 4)
    return estimator.fit(np.arange(len(y))[:, None] % 2, y)
