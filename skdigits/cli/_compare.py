"""``skdigits compare``."""

from argparse import Namespace
from functools import partial

import pandas as pd
from sklearn.datasets import load_digits

from skdigits.cli._console import complain, describe
from skdigits.cli._cores import fits_side_by_side
from skdigits.cli._inputs import read_data
from skdigits.cli._outputs import REPORT, Outputs
from skdigits.comparison import Comparison, compare_models
from skdigits.plotting import ComparisonDisplay, TradeoffDisplay
from skdigits.plotting._report import Report

_NOTE = (
    "vs best: a paired test on the out-of-fold predictions, Holm-adjusted. "
    "'unclear' means that the gap could be noise."
)
_TEST_NOTE = "test vs best: McNemar's exact test, Holm-adjusted."


def run(arguments: Namespace) -> int:
    """Cross-validate models side by side."""
    outputs = Outputs((arguments.report, REPORT))
    if arguments.test_labels and not arguments.test:
        raise ValueError("--test-labels needs --test, the images that they belong to.")
    if arguments.data is None:
        outputs.spare([])
        source, (X, y) = "scikit-learn's digits", load_digits(return_X_y=True)
    else:
        data, y = read_data(arguments, "train" if arguments.test else None, outputs)
        source, X = data.source, data.images
    X_test = y_test = None
    tested = ""
    if arguments.test is not None:
        for_test = {
            "data": arguments.test,
            "labels": arguments.test_labels,
            "subset": None,
        }
        test, y_test = read_data(
            Namespace(**vars(arguments) | for_test), "test", outputs
        )
        X_test = test.images
        tested = f" Test set: {test.source}, {len(y_test):,} images."
    names = [name.strip() for name in arguments.models.split(",") if name.strip()]
    with fits_side_by_side(arguments, len(names) * (arguments.cv or 10), len(y)):
        result = compare_models(
            names,
            X,
            y,
            cv="auto" if arguments.cv is None else arguments.cv,
            random_state=arguments.seed,
            X_test=X_test,
            y_test=y_test,
            cache_dir=arguments.cache,
            verbose=not arguments.quiet,
        )
    summary = (
        f"Accuracy on {source}: {len(X):,} images, {len(result.scores)} stratified "
        "folds." + tested
    )
    summary = "\n".join([summary, *result.notes])
    note = _NOTE if X_test is None else f"{_NOTE}\n{_TEST_NOTE}"
    table = _format(result.table)
    print(summary, table.rename_axis(None).to_string(), note, sep="\n\n")
    errors = result.table["error"].dropna()
    failures = [f"{name} failed: {describe(error)}" for name, error in errors.items()]
    for failure in failures:
        complain(failure)
    if arguments.report:
        _report(result, summary, table, "\n".join([note, *failures])).write(
            arguments.report
        )
    return int(bool(failures))


def _format(table: pd.DataFrame) -> pd.DataFrame:
    def verdict(p_value: float, differs: bool, ahead: bool = False) -> str:
        if pd.isna(p_value):
            return "best"
        p = "p<0.001" if p_value < 0.001 else f"p={p_value:.3f}"
        return f"{('better' if ahead else 'worse') if differs else 'unclear'} ({p})"

    rows = {}
    for name, row in table.iterrows():
        if pd.isna(row["mean"]):
            rows[name] = {"mean": "failed"}
            continue
        rows[name] = {
            "mean": f"{row['mean']:.2%}",
            "std": f"{row['std']:.2%}",
            "95% interval": f"{max(row['low'], 0):.2%}-{min(row['high'], 1):.2%}",
            "train": f"{row['train_score']:.2%}",
            "fit": f"{row['fit_time']:.2f} s",
            "predict": f"{row['predict_time']:.2f} s",
            "vs best": verdict(row["p_value"], row["differs"]),
        }
        if pd.notna(row.get("test_score")):
            rows[name]["test"] = f"{row['test_score']:.2%}"
            rows[name]["test vs best"] = verdict(
                row["test_p_value"],
                row["test_differs"],
                row["test_score"] > table["test_score"].iloc[0],
            )
    return pd.DataFrame(rows.values(), pd.Index(list(rows), name="model")).fillna("")


def _report(result: Comparison, summary: str, table: pd.DataFrame, note: str) -> Report:
    report = Report("Model comparison", summary).add_table("Results", table, note)
    if result.table["mean"].notna().any():
        report.add_plot("Scores", partial(ComparisonDisplay.from_comparison, result))
        report.add_plot("Cost", partial(TradeoffDisplay.from_comparison, result))
    return report
