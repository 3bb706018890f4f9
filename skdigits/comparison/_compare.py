"""Cross-validating several models on the same folds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import column_or_1d, indexable
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from skdigits._files import StrPath
from skdigits.catalog import make_model
from skdigits.comparison import _statistics
from skdigits.comparison._cache import TrialCache, fingerprint
from skdigits.comparison._trials import Trial, run_trial
from skdigits.keras_nets import needs_tensorflow

Split = tuple[np.ndarray, np.ndarray]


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
    """

    table: pd.DataFrame
    scores: pd.DataFrame
    predictions: pd.DataFrame
    test_predictions: pd.DataFrame | None

    def __repr__(self) -> str:
        return self.table.dropna(axis=1, how="all").to_string(
            float_format="{:.4f}".format
        )


def compare_models(
    models: str | Iterable[str] | Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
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
    cv : int, splitter or iterable of splits, default=5
        An integer gives that many shuffled, stratified folds.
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
        A test set, scored after one more fit on all of ``X``.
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
    scorer = check_scoring(scoring="accuracy" if scoring is None else scoring)
    X, y, groups = indexable(X, column_or_1d(y), groups)
    folds: list[Split] = list(
        make_folds(cv, y, groups, random_state).split(X, y, groups)
    )
    test = None if X_test is None else tuple(indexable(X_test, column_or_1d(y_test)))
    splits = [*folds, None] if test else [*folds]
    trials = _run(estimators, scorer, (X, y, test), splits, n_jobs, cache_dir, verbose)
    return _summarize(trials, folds, test[1] if test else None)


def make_folds(cv: Any, y: Any, groups: Any, random_state: int | None) -> Any:
    """Return a splitter. Unlike scikit-learn's, an integer means shuffled folds."""
    if not isinstance(cv, Integral):
        return check_cv(cv, y, classifier=True)
    splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
    # A RandomState of its own keeps None from drawing on the global one.
    seed = np.random.RandomState() if random_state is None else random_state
    return splitter(cv, shuffle=True, random_state=seed)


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


def _keyed_trial(key: Any, *arguments: Any) -> tuple[Any, Trial]:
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
    # joblib restarts a worker as leaky if it loads TensorFlow after its first job.
    names = sorted(estimators, key=lambda name: not needs_tensorflow(estimators[name]))
    jobs = [(name, i) for name in names for i in range(len(splits))]
    done: dict[tuple[str, int], Trial] = {}
    cache = None if cache_dir is None else TrialCache(cache_dir)
    if cache:
        shared = fingerprint(X, y, scorer)
        parts = [fingerprint(shared, test if s is None else s) for s in splits]
        keys = {(name, i): fingerprint(estimators[name], parts[i]) for name, i in jobs}
        done = {job: trial for job in jobs if (trial := cache.get(keys[job]))}
    calls = [
        delayed(_keyed_trial)(
            (name, i), estimators[name], scorer, X, y, splits[i], test
        )
        for name, i in jobs
        if (name, i) not in done
    ]
    # Results arrive one by one, so that an interruption loses only the running fits.
    results = Parallel(n_jobs, batch_size=1, return_as="generator_unordered")(calls)
    bar = tqdm(results, "fits", len(jobs), initial=len(done), disable=not verbose)
    for job, trial in bar:
        done[job] = trial
        if cache:
            cache.put(keys[job], trial)
    return {name: [done[name, i] for i in range(len(splits))] for name in estimators}


def _summarize(
    trials: dict[str, list[Trial]], folds: list[Split], y_test: np.ndarray | None
) -> Comparison:
    errors = {
        name: next((t.error for t in own if t.error), None)
        for name, own in trials.items()
    }
    on_folds = {
        name: own[: len(folds)] for name, own in trials.items() if not errors[name]
    }
    scores = {name: np.array([t.score for t in own]) for name, own in on_folds.items()}
    ratio = sum(len(test) for _, test in folds) / sum(len(train) for train, _ in folds)
    table = pd.DataFrame(
        np.nan,
        index=pd.Index(list(trials), name="model"),
        columns=[
            "mean",
            "std",
            "low",
            "high",
            "train_score",
            "fit_time",
            "predict_time",
        ],
    )
    for name, own in on_folds.items():
        costs = np.mean(
            [(t.train_score, t.fit_time, t.predict_time) for t in own], axis=0
        )
        interval = _statistics.fold_interval(scores[name], ratio)
        table.loc[name] = [scores[name].mean(), scores[name].std(), *interval, *costs]

    def add_test(prefix: str, results: dict[str, np.ndarray], test: Any) -> None:
        p_values = pd.Series(_statistics.against_best(results, test), dtype=float)
        table[f"{prefix}p_value"] = p_values
        table[f"{prefix}differs"] = table[f"{prefix}p_value"] < _statistics.ALPHA

    add_test("", scores, partial(_statistics.corrected_t_test, test_to_train=ratio))
    test_predictions = None
    if y_test is not None:
        finals = {name: trials[name][-1] for name in on_folds}
        table["test_score"] = pd.Series(
            {n: t.score for n, t in finals.items()}, dtype=float
        )
        test_predictions = pd.DataFrame({n: t.predictions for n, t in finals.items()})
        correct = {n: np.asarray(t.predictions == y_test) for n, t in finals.items()}
        add_test("test_", correct, _statistics.mcnemar_test)
    table["error"] = pd.Series(errors, dtype=object)
    predictions = pd.DataFrame(
        {
            name: np.concatenate([np.asarray(t.predictions) for t in own])
            for name, own in on_folds.items()
        },
        index=pd.Index(np.concatenate([test for _, test in folds]), name="row"),
    )
    return Comparison(
        table.sort_values("mean", ascending=False, kind="stable"),
        pd.DataFrame(scores).rename_axis("fold"),
        predictions.sort_index(kind="stable"),
        test_predictions,
    )
