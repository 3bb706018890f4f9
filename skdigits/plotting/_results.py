"""Plots of comparisons and searches."""

from dataclasses import dataclass
from itertools import cycle
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from sklearn.base import BaseEstimator

from skdigits.comparison import Comparison
from skdigits.comparison._tune import all_results, parameter_table
from skdigits.plotting._base import Display, literal


@dataclass(eq=False)
class _TableDisplay(Display):
    table: pd.DataFrame

    @classmethod
    def from_comparison(cls, comparison: Comparison, *, ax: Axes | None = None) -> Self:
        """Show the models of a :func:`~skdigits.compare_models` result that ran."""
        return cls(comparison.table.dropna(subset="mean")).plot(ax)


class ComparisonDisplay(_TableDisplay):
    """Each model's mean score with its 95% interval.

    Parameters
    ----------
    table : DataFrame
        ``mean``, ``low``, ``high`` and ``differs``, indexed by model.
    """

    @property
    def figsize(self) -> tuple[float, float]:
        return 6.4, 1.6 + 0.35 * len(self.table)

    def _draw(self, ax: Axes) -> None:
        table = self.table.assign(place=range(len(self.table)))
        styles = {
            False: {"color": "C0", "label": "best, or not shown to differ"},
            True: {"color": "C1", "label": "worse than the best", "marker": "s"},
        }
        for differs, part in table.groupby("differs"):
            errors = [part["mean"] - part["low"], part["high"] - part["mean"]]
            style: Any = {"marker": "o", "ls": "", "capsize": 3} | styles[bool(differs)]
            ax.errorbar(part["mean"], part["place"], xerr=errors, **style)
        ax.set_yticks(table["place"], [literal(name) for name in table.index])
        ax.set(ylim=(len(table) - 0.5, -0.5), xlabel="Mean score and 95% interval")
        ax.grid(axis="x", alpha=0.3)
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)


class TradeoffDisplay(_TableDisplay):
    """Each model's score against its fit time.

    Parameters
    ----------
    table : DataFrame
        ``mean`` and ``fit_time``, indexed by model.
    """

    def _draw(self, ax: Axes) -> None:
        ax.scatter(self.table["fit_time"], self.table["mean"])
        # Labels go above and below in turn, which keeps close scores apart.
        ranked = self.table.sort_values("mean", ascending=False)
        for (name, row), lift in zip(ranked.iterrows(), cycle([3, -10])):
            point = row["fit_time"], row["mean"]
            ax.annotate(
                literal(name), point, (5, lift), textcoords="offset points", size=9
            )
        ax.set(xscale="log", xlabel="Fit time (s)", ylabel="Score")
        ax.margins(x=0.35, y=0.12)
        low, high = ax.get_xlim()
        # Three labels for each power of ten would overlap on a wide range.
        steps = (1, 2, 5) if high < 1000 * low else (1,)
        ax.xaxis.set_major_locator(LogLocator(subs=steps))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.grid(alpha=0.3)


@dataclass(eq=False)
class SearchDisplay(Display):
    """A search's mean scores as a heat map over two parameters.

    Parameters
    ----------
    scores : DataFrame
        One parameter's values down the side, the other's along the top.
    """

    scores: pd.DataFrame

    @classmethod
    def from_estimator(
        cls,
        search: BaseEstimator,
        x: str | None = None,
        y: str | None = None,
        *,
        ax: Any = None,
    ) -> Self:
        """Show a fitted search over ``x`` and ``y``, by default its most varied two.

        Each cell has the best score over the other parameters. For a halving search,
        it shows the first round, in which all candidates met on equal terms.
        """
        results = all_results(search)
        first = np.asarray(results.get("iter", np.zeros(len(results["params"])))) == 0
        table = parameter_table(np.array(results["params"])[first])
        varied = (
            table.map(repr).nunique().sort_values(ascending=False, kind="stable").index
        )
        x = x or next((name for name in varied if name != y), None)
        y = y or next((name for name in varied if name != x), None)
        if unknown := {x, y} - {*table.columns, None}:
            raise ValueError(
                f"The search has {list(table.columns)}, but not {unknown}."
            )
        keys = [_categories(table, name) for name in (y, x)]
        means = pd.Series(results["mean_test_score"][first])
        return cls(means.groupby(keys, observed=True).max().unstack()).plot(ax)

    @property
    def figsize(self) -> tuple[float, float]:
        rows, columns = self.scores.shape
        return min(3 + 0.9 * columns, 14), min(1.4 + 0.5 * rows, 10)

    def _draw(self, ax: Axes) -> None:
        values = self.scores.to_numpy(dtype=float)
        image = ax.imshow(values, aspect="auto", cmap="viridis")
        low, high = image.get_clim()
        for (row, column), value in np.ndenumerate(values):
            if np.isfinite(value):
                colour = "black" if value > (low + 2 * high) / 3 else "white"
                ax.text(
                    column, row, f"{value:.4f}", ha="center", va="center", color=colour
                )
        for axis, index in (
            (ax.xaxis, self.scores.columns),
            (ax.yaxis, self.scores.index),
        ):
            axis.set_ticks(range(len(index)), [literal(value) for value in index])
            axis.set_label_text(literal(index.name or ""))
        ax.figure.colorbar(image, ax=ax, label="Mean score")


def _categories(table: pd.DataFrame, name: str | None) -> pd.Series:
    """Turn a parameter's values into labels, keeping numbers in their order."""
    values = list(table[name]) if name else [""] * len(table)
    labels = [f"{v:.4g}" if isinstance(v, float) else str(v) for v in values]
    order = (
        np.argsort(values) if all(isinstance(v, Real) for v in values) else slice(None)
    )
    return pd.Series(
        pd.Categorical(labels, pd.unique(np.array(labels)[order])), name=name
    )
