"""scikit-learn's own searches, set up for a model of the catalogue."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    ParameterGrid,
    RandomizedSearchCV,
)

from skdigits._parts import classifier_of
from skdigits.catalog import make_model, param_distributions, param_grid, parameter_path
from skdigits.comparison._folds import make_folds
from skdigits.estimators._fit import auto_epochs

SEARCHES = ("grid", "random", "halving")

# The share of the rows in halving's last round, and the fewest rows in any round.
_LAST_ROUND, _FEWEST_ROWS = 1 / 3, 400


class HalvingSearch(HalvingGridSearchCV):
    """Successive halving whose small rounds are cheap.

    Every round trains for the epochs that all rows would get, whereas ``epochs="auto"``
    gives fewer rows more. And there is no round for a lone survivor.
    """

    estimator: BaseEstimator
    min_resources: int | str
    max_resources: int | str

    def fit(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Run the search, as ``HalvingGridSearchCV.fit`` does."""
        given = self.get_params(deep=False)
        try:
            self._plan(len(y))
            return super().fit(X, y, **params)
        finally:
            self.set_params(**given)

    def _plan(self, n_rows: int) -> None:
        network = classifier_of(model := clone(self.estimator))
        searched = any(name.endswith("epochs") for name in self.param_grid)
        if getattr(network, "epochs", None) == "auto" and not searched:
            network.set_params(epochs=auto_epochs(network.auto_epochs, n_rows))
            self.estimator = model
        if (self.min_resources, self.max_resources) == ("exhaust", "auto"):
            n_cuts = math.log(len(ParameterGrid(self.param_grid)), self.factor)
            growth = self.factor ** max(math.ceil(n_cuts - 1e-9) - 1, 0)
            first = min(max(int(_LAST_ROUND * n_rows / growth), _FEWEST_ROWS), n_rows)
            self.min_resources, self.max_resources = (
                first,
                min(int(first * growth), n_rows),
            )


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
    return HalvingSearch(model, candidates, return_train_score=False, **shared)


def all_results(search: BaseEstimator) -> dict[str, Any]:
    """Return every round's results, which scikit-learn 1.10 keeps apart for halving."""
    results = dict(getattr(search, "all_cv_results_", search.cv_results_))
    if "params" not in results:
        # Optuna keeps them with its trials, of which only the finished have scores.
        done = [
            trial for trial in search.trials_ if "mean_test_score" in trial.user_attrs
        ]
        results = {
            k: np.array([t.user_attrs[k] for t in done]) for k in done[0].user_attrs
        }
        results["params"] = [trial.params for trial in done]
    return results


def parameter_table(candidates: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """Tabulate candidates' parameters, dropping the classifier's step prefix."""
    table = pd.DataFrame(list(candidates), dtype=object)
    short = [re.sub("^classifier__(estimator__)?", "", name) for name in table.columns]
    return table.set_axis(short, axis=1) if len(set(short)) == len(short) else table


def rank_candidates(search: BaseEstimator) -> pd.DataFrame:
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
