"""A picture with what was read in it."""

from dataclasses import dataclass
from typing import Any, Self

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from sklearn.base import BaseEstimator

from skdigits.plotting._base import Display
from skdigits.reading import Reading
from skdigits.reading._loading import PAGE_AREA, load_picture

SURE, DOUBTFUL = "darkgreen", "crimson"


@dataclass(eq=False)
class ReadingDisplay(Display):
    """A picture, with a box, the text and the confidence of each number.

    Parameters
    ----------
    picture : path, Pillow image or array
        The picture that was read.
    reading : Reading
        From :meth:`skdigits.reading.NumberReader.read`.
    sure : float, default=0.95
        Numbers of a lower confidence are drawn in red, to be checked.
    """

    picture: Any
    reading: Reading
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
        """Read a picture, and show the result."""
        return cls(picture, reader.read([picture])[0], sure).plot(ax)

    @property
    def figsize(self) -> tuple[float, float]:
        return 7.0, 5.0

    def _draw(self, ax: Axes) -> None:
        show_picture(self.picture, ax)
        for number in self.reading.numbers:
            left, top, right, bottom = number.box
            colour = SURE if number.confidence >= self.sure else DOUBTFUL
            ax.add_patch(
                Rectangle(
                    (left, top), right - left, bottom - top, fill=False, color=colour
                )
            )
            ax.annotate(
                f"{number.text} ({number.confidence:.0%})",
                (left, top),
                xytext=(1, 2),
                textcoords="offset points",
                color="white",
                size=8,
                bbox={"color": colour, "pad": 1},
            )


def show_picture(picture: Any, ax: Axes) -> None:
    """Draw a picture in the pixels of its file, without axes."""
    loaded = load_picture(picture, "The picture", PAGE_AREA)
    height, width = (side * loaded.scale for side in loaded.planes.shape[1:])
    ax.imshow(loaded.colours(), extent=(0, width, height, 0))
    ax.set_axis_off()
