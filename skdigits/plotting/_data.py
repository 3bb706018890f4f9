"""Plots of a data set."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from skdigits.plotting._base import Display, as_images, literal


@dataclass(eq=False)
class PixelValueDisplay(Display):
    """One image, with the value of each pixel written in.

    Parameters
    ----------
    image : ndarray of shape (h, w)
        The pixels.
    """

    image: np.ndarray

    @classmethod
    def from_image(cls, image: ArrayLike, *, ax: Axes | None = None) -> Self:
        """Show an image, or the flat row of a square one."""
        return cls(as_images([np.asarray(image)])[0].mean(axis=2)).plot(ax)

    @property
    def figsize(self) -> tuple[float, float]:
        side = float(np.clip(0.28 * max(self.image.shape), 4, 12))
        return side, side

    def _draw(self, ax: Axes) -> None:
        ax.imshow(self.image, cmap="gray")
        middle = (self.image.min() + self.image.max()) / 2
        size = 10 if max(self.image.shape) <= 12 else 6
        for (y, x), value in np.ndenumerate(self.image):
            colour = "black" if value > middle else "white"
            text = f"{round(float(value), 2):g}"
            ax.text(x, y, text, ha="center", va="center", size=size, color=colour)
        ax.set_axis_off()


@dataclass(eq=False)
class ClassCountDisplay(Display):
    """A bar for the number of images in each class.

    Parameters
    ----------
    counts : Series
        Counts, indexed by label.
    """

    counts: pd.Series

    @classmethod
    def from_labels(cls, y: ArrayLike, *, ax: Axes | None = None) -> Self:
        """Count the labels ``y``."""
        return cls(pd.Series(y).value_counts().sort_index()).plot(ax)

    def _draw(self, ax: Axes) -> None:
        labels = [literal(label) for label in self.counts.index]
        ax.bar_label(ax.bar(range(len(labels)), self.counts, tick_label=labels), size=8)
        ax.set(xlabel="Label", ylabel="Images")
