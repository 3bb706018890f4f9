"""Cross-validating several models on the same folds."""

import math
import os
import warnings
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import column_or_1d, indexable
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from skdigits._copies import originals
from skdigits._files import StrPath
from skdigits._images import flatten, size_difference
from skdigits._parts import first_step_of, takes_pictures
from skdigits._workers import exit_with_parent
from skdigits.catalog import make_model
from skdigits.comparison._cache import TrialCache, fingerprint
from skdigits.comparison._folds import make_folds
from skdigits.comparison._summary import Comparison, Design
from skdigits.comparison._trials import TestSet, Trial, run_trial
from skdigits.estimators._keras import needs_keras
from skdigits.training._pixels import PixelStatistics

# A test set is cut into this many blocks, whose scores show how a scorer's varies.
_BLOCKS = 10


def compare_models(
    models: str | Iterable[str] | Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    cv: Any = "auto",
    scoring: Any = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
    groups: Any = None,
    X_test: Any = None,
    y_test: Any = None,
    cache_dir: StrPath | None = None,
    verbose: bool = False,
) -> Comparison:
    """Cross-validate models on the same folds, and test whether they really differ.

    Parameters
    ----------
    models : list of str, or dict
        Names from the catalogue, or ``{name: classifier}``. A dictionary's values
        may be catalogue names too.
    X : array-like of shape (n, ...)
        The images.
    y : array-like of shape (n,)
        Their labels.
    cv : "auto", int, splitter or iterable of splits, default="auto"
        An integer gives that many shuffled, stratified folds. "auto" is 10, and 5 with
        10,000 rows or more, with ``groups``, or with a class of fewer than 10 rows.
        These folds never train on a copy of an image that they test.
    scoring : str or callable, default=None
        One scikit-learn scorer. ``None`` means accuracy.
    n_jobs : int, default=None
        Fits to run at once. It also takes joblib's ``parallel_config``.
    random_state : int or None, default=0
        Seed of the folds and of the models given by name.
    groups : array-like of shape (n,), default=None
        Such as the writer of each image. With an integer ``cv``, no group is
        divided between training and testing.
    X_test, y_test : array-like, default=None
        A test set, scored after one more fit on all of ``X``. Its copies of images in
        ``X`` are left out of the score.
    cache_dir : str or path, default=None
        A folder that keeps each finished fit, from which a later call resumes.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skdigits import compare_models
    >>> X, y = load_digits(return_X_y=True)
    >>> result = compare_models({"linear": "logistic", "bayes": GaussianNB()}, X, y)
    >>> result.table["differs"].to_dict()
    {'linear': False, 'bayes': True}
    """
    estimators = _estimators(models, random_state)
    if y is None or (X_test is None) != (y_test is None):
        raise ValueError("X needs its labels in y, and X_test its labels in y_test.")
    if isinstance(scoring, list | tuple | set | dict):
        raise ValueError("scoring must be one scorer, by which to rank the models.")
    scoring = "accuracy" if scoring is None else scoring
    scorer = check_scoring(scoring=scoring)
    X, y, groups = indexable(X, column_or_1d(y), groups)
    folds = list(make_folds(cv, y, groups, random_state).split(X, y, groups))
    first = originals(X) if X_test is None else originals(X, X_test)
    if groups is not None and isinstance(cv, Integral | str):
        # A copy in another group can go along neither with that nor with its original.
        stays = np.asarray(groups) == np.asarray(groups)[first[: len(y)]]
        folds = [(train[stays[train]], test[stays[test]]) for train, test in folds]
    splits, test = list(folds), None
    if X_test is not None:
        X_test, y_test = indexable(X_test, column_or_1d(y_test))
        _check_test_set(estimators.values(), X, y, X_test, y_test)
        if not len(scored := np.flatnonzero(first[len(y) :] >= len(y))):
            raise ValueError(
                "Every image of the test set is one of the training images, so there "
                "is no test part to score. Pass other images, or no test set."
            )
        splits.append(None)
        blocks = [] if scoring == "accuracy" else _blocks(y_test[scored])
        test = TestSet(X_test, y_test, scored, [scored[block] for block in blocks])
    trials = _run(estimators, scorer, (X, y, test), splits, n_jobs, cache_dir, verbose)
    design = Design(y, first[: len(y)], folds, test, scoring, groups is not None)
    return design.summarize(trials)


def _check_test_set(
    models: Iterable[Any], X: Any, y: np.ndarray, X_test: Any, y_test: np.ndarray
) -> None:
    """Refuse now what would otherwise fail, or mislead, after all the fits."""
    if set(y.tolist()).isdisjoint(y_test.tolist()):
        raise ValueError(
            f"The labels of y_test, such as {y_test.tolist()[0]!r}, are none of those "
            f"of y, such as {y.tolist()[0]!r}."
        )
    firsts = [first_step_of(model) for model in models]
    if all(map(takes_pictures, firsts)) or not hasattr(X, "shape"):
        return
    names = [list(getattr(part, "columns", ())) for part in (X, X_test)]
    X, X_test = (
        part if issparse(part) else np.asarray(flatten(part)[0]) for part in (X, X_test)
    )
    difference = size_difference(math.prod(X_test.shape[1:]), math.prod(X.shape[1:]))
    if not difference and all(names) and names[0] != names[1]:
        difference = "other columns than X, or the same in another order"
    on_pixels = any(
        getattr(first, "check_pixels", isinstance(first, MinMaxScaler))
        and getattr(first, "input_scaling", None) not in ("auto", "image")
        for first in firsts
    )
    if not difference and on_pixels and {X.dtype.kind, X_test.dtype.kind} <= set("iuf"):
        difference = PixelStatistics.of(X).difference(X_test)
    if difference:
        raise ValueError(f"The test set has {difference}. Convert it, or use another.")


def _blocks(y: np.ndarray) -> list[np.ndarray]:
    """Cut rows into blocks that each have every class."""
    count = min(_BLOCKS, int(pd.Series(y).value_counts().min()))
    return [rows for _, rows in StratifiedKFold(count).split(y, y)] if count > 1 else []


def _estimators(models: Any, random_state: int | None) -> dict[str, Any]:
    if not isinstance(models, Mapping):
        names = [models] if isinstance(models, str) else list(models)
        if not all(isinstance(name, str) for name in names):
            raise ValueError("Pass estimators as a dictionary: {name: estimator}.")
        models = {name: name for name in names}
    if not models:
        raise ValueError("There are no models to compare.")
    return {
        name: make_model(m, random_state=random_state)
        if isinstance(m, str)
        else clone(m)
        for name, m in models.items()
    }


def _keyed_trial(key: Any, caller: int, *arguments: Any) -> tuple[Any, Trial]:
    if caller == os.getppid():
        exit_with_parent(caller)
    return key, run_trial(*arguments)


def _run(
    estimators: dict[str, Any],
    scorer: Any,
    data: tuple[Any, Any, Any],
    splits: list[Any],
    n_jobs: int | None,
    cache_dir: StrPath | None,
    verbose: bool,
) -> dict[str, list[Trial]]:
    """Return each model's trials, in the order of ``splits``."""
    X, y, test = data
    # joblib restarts a worker as leaky if it loads Keras after its first job.
    names = sorted(estimators, key=lambda name: not needs_keras(estimators[name]))
    jobs = [(name, i) for name in names for i in range(len(splits))]
    done: dict[tuple[str, int], Trial] = {}
    cache = None if cache_dir is None else TrialCache(cache_dir)
    keys: dict[tuple[str, int], str] = {}
    if cache:
        shared = fingerprint(X, y, scorer)
        parts = [
            fingerprint(test) if split is None else joblib.hash(split)
            for split in splits
        ]
        for name in names:
            if shared and all(parts) and (model_key := fingerprint(estimators[name])):
                hashes = (joblib.hash([shared, model_key, part]) for part in parts)
                keys |= {(name, i): key for i, key in enumerate(hashes)}
            else:
                warnings.warn(
                    f"The fits of {name} are not cached, as they run code that is no "
                    "installed library's, and whose changes could go unnoticed.",
                    stacklevel=3,
                )
        done = {job: trial for job, key in keys.items() if (trial := cache.get(key))}
    calls = [
        delayed(_keyed_trial)(
            (name, i), os.getpid(), estimators[name], scorer, X, y, splits[i], test
        )
        for name, i in jobs
        if (name, i) not in done
    ]
    # Results arrive one by one, so that an interruption loses only the running fits.
    results = Parallel(n_jobs, batch_size=1, return_as="generator_unordered")(calls)
    bar = tqdm(results, "fits", len(jobs), initial=len(done), disable=not verbose)
    for job, trial in bar:
        done[job] = trial
        if cache and job in keys:
            cache.put(keys[job], trial)
    return {name: [done[name, i] for i in range(len(splits))] for name in estimators}
