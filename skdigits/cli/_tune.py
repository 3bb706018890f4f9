"""``skdigits tune``."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from functools import partial
from typing import Any

import pandas as pd
from sklearn.callback import ProgressBar
from sklearn.model_selection import ParameterGrid
from tqdm import tqdm

from skdigits._parts import classifier_of, in_form_for
from skdigits.cli._cores import fits_side_by_side
from skdigits.cli._inputs import read_data
from skdigits.cli._outputs import MODEL, REPORT, Outputs
from skdigits.comparison import make_search, rank_candidates
from skdigits.persistence import save_model
from skdigits.plotting import HistoryDisplay, SearchDisplay
from skdigits.plotting._report import Report


def run(arguments: Namespace) -> None:
    """Search a model's parameters, and save the best."""
    outputs = Outputs((arguments.out, MODEL), (arguments.report, REPORT))
    space: dict[str, list[Any]] = {}
    for name, values in arguments.param:
        known = space.setdefault(name, [])
        known += [value for value in values if value not in known]
    if both := sorted(space.keys() & dict(arguments.set)):
        raise ValueError(f"{both[0]} is given to both --set and --param. Keep one.")
    search = make_search(
        arguments.model,
        arguments.search,
        space,
        fixed=dict(arguments.set),
        cv=arguments.cv,
        n_iter=arguments.candidates,
        random_state=arguments.seed,
    )
    data, y = read_data(arguments, "train", outputs)
    # scikit-learn's bar listens on a local socket, which other machines cannot reach.
    if not arguments.quiet and not arguments.scheduler:
        search.set_callbacks(ProgressBar(max_propagation_depth=0))
    n_candidates = getattr(search, "n_iter", None) or len(
        ParameterGrid(search.param_grid)
    )
    total = None if arguments.search == "halving" else n_candidates * arguments.cv
    bar = tqdm(
        desc="fits", total=total, disable=arguments.quiet or not arguments.scheduler
    )
    workers = fits_side_by_side(
        arguments, n_candidates * arguments.cv, len(y), bar.update
    )
    with bar, workers, redirect_stdout(sys.stderr):
        search.fit(in_form_for(search.estimator, data.images), y)
    save_model(search.best_estimator_, arguments.out)
    table = _format(rank_candidates(search))
    summary = (
        f"{arguments.search.capitalize()} search for {arguments.model} on "
        f"{data.source}: {len(y):,} images, {arguments.cv} folds."
    )
    note = "The best of many scores is optimistic: judge the model on other data."
    saved = f"Refitted the best on all images, and saved it to {arguments.out}."
    print(
        summary,
        table.reset_index().to_string(index=False),
        f"{saved}\n{note}",
        sep="\n\n",
    )
    if arguments.report:
        report = Report("Parameter search", summary).add_table("Ranking", table, note)
        heading = "Scores in the first round" if "rows" in table else "Scores"
        report.add_plot(heading, partial(SearchDisplay.from_estimator, search))
        if hasattr(classifier_of(search), "history_"):
            report.add_plot("The refit", partial(HistoryDisplay.from_estimator, search))
        report.write(arguments.report)


def _format(table: pd.DataFrame) -> pd.DataFrame:
    def cell(value: Any) -> str:
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    return table.map(cell).assign(
        mean=table["mean"].map("{:.2%}".format, na_action="ignore").fillna("failed"),
        std=table["std"].map("{:.2%}".format, na_action="ignore").fillna(""),
        fit_time=table["fit_time"].map("{:.2f} s".format),
    )
