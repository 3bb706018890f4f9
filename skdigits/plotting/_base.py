"""What all displays share."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from skdigits._images import flatten, resolve_image_shape


class Display(ABC):
    """Keeps what it shows as attributes, and draws it on one Axes."""

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw, and set ``ax_`` and ``figure_``.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. ``None`` makes a new figure.

        Returns
        -------
        self
        """
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(figsize=self.figsize, layout="constrained")
        self.ax_, self.figure_ = ax, ax.figure
        self._draw(ax)
        return self

    @property
    def figsize(self) -> tuple[float, float]:
        """The size in inches that suits the contents."""
        return 6.4, 4.0

    @abstractmethod
    def _draw(self, ax: Axes) -> None: ...


def literal(text: Any) -> str:
    """Keep Matplotlib from reading a name or a label as a formula."""
    return str(text).replace("$", r"\$")


def as_images(X: ArrayLike, image_shape: Any = None) -> np.ndarray:
    """Return rows or images as an array of shape ``(n, h, w, c)``."""
    rows, shape = flatten(X)
    rows = np.asarray(rows)
    return rows.reshape(-1, *(shape or resolve_image_shape(image_shape, rows.shape[1])))
