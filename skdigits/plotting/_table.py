"""A picture with the grids of its tables, and what was read in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from sklearn.base import BaseEstimator

from skdigits.plotting._base import Display
from skdigits.plotting._reading import DOUBTFUL, SURE, show_picture
from skdigits.reading import Table


@dataclass(eq=False)
class TableDisplay(Display):
    """A picture, with each table's grid and the reading of each cell.

    Parameters
    ----------
    picture : path, Pillow image or array
        The picture that was read.
    tables : Table or list of Table
        Its tables, from :meth:`skdigits.reading.NumberReader.read_tables`.
    sure : float, default=0.95
        Cells of a lower confidence are drawn in red, to be checked.
    """

    picture: Any
    tables: Table | Sequence[Table]
    sure: float = 0.95

    @classmethod
    def from_estimator(
        cls,
        reader: BaseEstimator,
        picture: Any,
        *,
        sure: float = 0.95,
        ax: Axes | None = None,
    ) -> Self:
        """Read a picture's tables, and show the result."""
        return cls(picture, reader.read_tables([picture])[0], sure).plot(ax)

    @property
    def figsize(self) -> tuple[float, float]:
        return 9.0, 7.0

    def _draw(self, ax: Axes) -> None:
        show_picture(self.picture, ax)
        for table in [self.tables] if isinstance(self.tables, Table) else self.tables:
            at, is_sure = table.corners, table.confidence.to_numpy() >= self.sure
            lines = [*at, *at.swapaxes(0, 1)]
            ax.add_collection(
                LineCollection(lines, color="royalblue", linewidth=0.7), autolim=False
            )
            cells = np.stack(
                [at[:-1, :-1], at[:-1, 1:], at[1:, 1:], at[1:, :-1]], axis=2
            )
            ax.add_collection(
                PolyCollection(cells[~is_sure], color=DOUBTFUL, alpha=0.15),
                autolim=False,
            )
            size = float(np.clip(130 / max(table.text.shape), 4, 9))
            for place, text in np.ndenumerate(table.text.to_numpy()):
                if text:
                    ax.annotate(
                        text,
                        cells[place].min(axis=0),
                        xytext=(1.5, -1.5),
                        textcoords="offset points",
                        va="top",
                        color="white",
                        size=size,
                        bbox={
                            "color": SURE if is_sure[place] else DOUBTFUL,
                            "pad": 0.3,
                        },
                    )
