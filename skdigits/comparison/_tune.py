"""scikit-learn's own searches, set up for a model of the catalogue."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    ParameterGrid,
    RandomizedSearchCV,
)

from skdigits.catalog import make_model, param_distributions, param_grid, parameter_path
from skdigits.comparison._compare import make_folds

SEARCHES = ("grid", "random", "halving")


def make_search(
    name: str,
    search: str = "grid",
    space: Mapping[str, Sequence[Any]] | None = None,
    *,
    fixed: Mapping[str, Any] | None = None,
    cv: Any = 3,
    n_iter: int = 10,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> Any:
    """Return an unfitted scikit-learn search over a model of the catalogue.

    Parameters
    ----------
    name : str
        One of :func:`~skdigits.list_models`.
    search : {"grid", "random", "halving"}, default="grid"
        ``GridSearchCV``, ``RandomizedSearchCV`` or ``HalvingGridSearchCV``.
    space : dict, default=None
        Values to try for the classifier's own parameters, with no step prefix.
        ``None`` means the catalogue's space.
    fixed : dict, default=None
        Parameters of the classifier to set, and to leave out of the catalogue's space.
    cv : int or splitter, default=3
        An integer gives that many shuffled, stratified folds.
    n_iter : int, default=10
        Candidates of a random search.
    n_jobs : int, default=None
        Fits to run at once.
    random_state : int or None, default=0
        Seed of the folds, the candidates and the model.

    Returns
    -------
    search estimator
    """
    if search not in SEARCHES:
        raise ValueError(f"search must be one of {SEARCHES}, not {search!r}.")
    model = make_model(name, **{"random_state": random_state, **(fixed or {})})
    if space:
        candidates = {parameter_path(name, key): list(v) for key, v in space.items()}
        n_iter = min(n_iter, len(ParameterGrid(candidates)))
    else:
        candidates = (param_distributions if search == "random" else param_grid)(name)
        for key in fixed or ():
            candidates.pop(parameter_path(name, key), None)
    shared = {"cv": make_folds(cv, None, None, random_state), "n_jobs": n_jobs}
    if search == "grid":
        return GridSearchCV(model, candidates, **shared)
    shared["random_state"] = random_state
    if search == "random":
        return RandomizedSearchCV(model, candidates, n_iter=n_iter, **shared)
    return HalvingGridSearchCV(model, candidates, return_train_score=False, **shared)


def all_results(search: Any) -> dict[str, Any]:
    """Return every round's results, which scikit-learn 1.10 keeps apart for halving."""
    return getattr(search, "all_cv_results_", search.cv_results_)


def parameter_table(candidates: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """Tabulate candidates' parameters, dropping the classifier's step prefix."""
    table = pd.DataFrame(list(candidates), dtype=object)
    short = [re.sub("^classifier__(estimator__)?", "", name) for name in table.columns]
    return table.set_axis(short, axis=1) if len(set(short)) == len(short) else table


def rank_candidates(search: Any) -> pd.DataFrame:
    """Tabulate a fitted search, best first.

    Parameters
    ----------
    search : fitted search estimator
        Any of scikit-learn's.

    Returns
    -------
    DataFrame
        Each candidate's parameters without their step prefixes, then ``mean``,
        ``std`` and ``fit_time``. After halving, a candidate stands with its last
        round, whose size is in ``rows``.
    """
    results = all_results(search)
    table = parameter_table(results["params"])
    table["mean"], table["std"] = results["mean_test_score"], results["std_test_score"]
    table["fit_time"] = results["mean_fit_time"]
    order = ["mean"]
    if "n_resources" in results:
        table["rows"], order = results["n_resources"], ["rows", "mean"]
        table = table[~pd.Series(map(repr, results["params"])).duplicated(keep="last")]
    table = table.sort_values(order, ascending=False, kind="stable")
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="rank"))
