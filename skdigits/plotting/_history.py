"""Training and validation curves."""

from dataclasses import dataclass
from typing import Self

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skdigits._parts import classifier_of
from skdigits.plotting._base import Display, literal


@dataclass(eq=False)
class HistoryDisplay(Display):
    """A column of a network's ``history_`` by epoch, with its validation twin.

    Parameters
    ----------
    history : dict of lists
        As in ``history_``.
    metric : str, default="loss"
        "loss", "accuracy", "learning_rate" or "seconds".
    best_epoch : int, default=None
        Index of the epoch to mark.
    name : str, default=None
        What the legend calls the model, where several share one Axes.
    """

    history: dict[str, list[float]]
    metric: str = "loss"
    best_epoch: int | None = None
    name: str | None = None

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        *,
        metric: str = "loss",
        name: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Show the curves of a fitted network, also inside a Pipeline or search."""
        network = classifier_of(estimator)
        check_is_fitted(network)
        history = getattr(network, "history_", {})
        if metric not in history:
            raise ValueError(
                f"{type(network).__name__} has no history of {metric!r}. It has "
                f"{list(history)}."
            )
        return cls(history, metric, network.best_epoch_, name).plot(ax)

    def _draw(self, ax: Axes) -> None:
        epochs = range(1, len(self.history[self.metric]) + 1)
        prefix = "" if self.name is None else f"{literal(self.name)}: "
        for label, key in (
            ("training", self.metric),
            ("validation", f"val_{self.metric}"),
        ):
            if key in self.history:
                ax.plot(epochs, self.history[key], marker=".", label=prefix + label)
        if self.best_epoch is not None:
            ax.axvline(
                self.best_epoch + 1,
                color="grey",
                linestyle=":",
                label=f"{prefix}best epoch",
            )
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set(xlabel="Epoch", ylabel=self.metric.replace("_", " ").capitalize())
        ax.legend()
