"""What the networks see of a picture: its local contrast, and strips cut from it."""

import copy
import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

# Lighting changes over more pixels than a stroke is wide, and a pen's strength over
# more than a digit is high. Pictures are scaled so that digits are 14 to 30 pixels.
_PAPER_WINDOW, _STRENGTH_WINDOW = 17, 49
# Differences below half of one of 255 grey levels are not stretched any further.
_FAINTEST = 0.002
# A hairline is narrower than this. Shrinking fades it only up to this factor.
_HAIRLINE, _KEPT_WIDTH = 7, 2.0


class Line(NamedTuple):
    """A run of writing: from ``left`` to ``right``, around a straight middle line.

    ``y`` is the height of that line halfway along, and ``height`` that of the digits.
    """

    left: float
    right: float
    y: float
    height: float
    slope: float = 0.0
    is_light: bool = False
    score: float = 1.0

    def y_at(self, x: float) -> float:
        """Return the height of the middle line at ``x``."""
        return self.y + self.slope * (x - (self.left + self.right) / 2)


def ink(grey: np.ndarray) -> np.ndarray:
    """Return how much darker each pixel is than the paper, for the local contrast."""
    depth = ndimage.uniform_filter(grey, _PAPER_WINDOW) - grey
    power = ndimage.uniform_filter(depth * depth, _STRENGTH_WINDOW)
    # arcsinh leaves faint marks their share beside a strong edge.
    return np.arcsinh(depth / (np.sqrt(power.clip(min=0)) + _FAINTEST))


def _extreme(pick: np.ufunc, grey: np.ndarray) -> np.ndarray:
    """Return SciPy's minimum or maximum filter for hairlines, several times as fast."""
    grey = np.pad(grey, _HAIRLINE // 2, mode="edge")
    # Windows of 2, 4 and 7 pixels, each from two of the size before.
    for step in (1, 2, _HAIRLINE - 4):
        grey = pick(grey[step:], grey[:-step])
        grey = pick(grey[:, step:], grey[:, :-step])
    return grey


class Sheet:
    """A grey picture, which can be shrunk without its hairlines fading away."""

    def __init__(self, grey: np.ndarray) -> None:
        self.grey, self._kept_width = Image.fromarray(grey), _KEPT_WIDTH
        self.width, self.height = self.size = self.grey.size

    def hairlines(self) -> "Sheet":
        """Return only what is narrow, without shadows or broad edges."""
        other = copy.copy(self)
        other.grey, other._kept_width = self._thin, math.inf
        return other

    @cached_property
    def _thin(self) -> Image.Image:
        """What is narrow, as its difference from what lies on both sides."""
        grey = np.asarray(self.grey)
        opened = _extreme(np.maximum, _extreme(np.minimum, grey))
        closed = _extreme(np.minimum, _extreme(np.maximum, grey))
        return Image.fromarray(2 * grey - opened - closed)

    def scaled(self, size: tuple[int, int], box: Any = None) -> np.ndarray:
        """Return the picture, or a box of it, at another size."""

        def resized(image: Image.Image) -> np.ndarray:
            return np.asarray(
                image.resize(size, Image.Resampling.BICUBIC, box, reducing_gap=3)
            )

        factor = (self.height if box is None else box[3] - box[1]) / size[1]
        if factor <= self._kept_width:
            return resized(self.grey)
        return resized(self.grey) + (factor / _KEPT_WIDTH - 1) * resized(self._thin)


def cut(
    sheet: Sheet, line: Line, digit_height: float, height: int, margin: float
) -> np.ndarray:
    """Return the ink of a line, level and at a standard size, as if it were dark.

    The strip is ``height`` pixels high, and has ``margin`` pixels at either end.
    """
    zoom, turn = digit_height / line.height, math.atan(line.slope)
    cos, sin = math.cos(turn), math.sin(turn)
    width = math.ceil((line.right - line.left) / cos * zoom + 2 * margin)
    middle = np.array([(line.left + line.right) / 2, line.y])
    reach = np.array([width * cos + height * abs(sin), width * abs(sin) + height * cos])
    low = np.clip(middle - reach / 2 / zoom, 0, np.subtract(sheet.size, 1))
    high = np.clip(middle + reach / 2 / zoom, low + 1, sheet.size)
    size = np.maximum(np.rint((high - low) * zoom), 1).astype(int)
    region = ink(sheet.scaled((size[0], size[1]), (*low, *high)))
    # What lies outside the picture stays 0, which is bare paper.
    x, y = (middle - low) * size / (high - low)
    x, y = x - (width * cos - height * sin) / 2, y - (width * sin + height * cos) / 2
    strip = Image.fromarray(-region if line.is_light else region).transform(
        (width, height),
        Image.Transform.AFFINE,
        (cos, -sin, x, sin, cos, y),
        Image.Resampling.BILINEAR,
    )
    return np.asarray(strip)
