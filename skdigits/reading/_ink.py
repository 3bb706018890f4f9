"""What the networks see of a picture: its local contrast, and strips cut from it."""

import copy
import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from skdigits.reading._loading import Detail

# Lighting changes over more pixels than a stroke is wide, and a pen's strength over
# more than a digit is high. Pictures are scaled so that digits are 14 to 30 pixels.
_PAPER_WINDOW, _STRENGTH_WINDOW = 17, 49
# Differences below half of one of 255 grey levels are not stretched any further.
_FAINTEST = 0.002
# No paper has less grain than this, and one that varies more is unevenly lit.
_GRAIN = 0.008, 0.025
# A hairline is narrower than this. Shrinking fades it only up to this factor.
_HAIRLINE, _KEPT_WIDTH = 7, 2.0
# A digit may reach beyond the end of its line by this share of its height.
_OVERHANG = 0.15


class Line(NamedTuple):
    """A run of writing: from ``left`` to ``right``, around a straight middle line.

    ``y`` is the height of that line halfway along, and ``height`` that of the digits.
    What lies before ``start`` or beyond ``stop`` belongs to another cell of a table.
    """

    left: float
    right: float
    y: float
    height: float
    slope: float = 0.0
    is_light: bool = False
    score: float = 1.0
    start: float = -math.inf
    stop: float = math.inf

    def within(self, left: float, right: float) -> "Line":
        """Return the line between two borders, which its own ends may cross."""
        slack = _OVERHANG * self.height
        return self._replace(
            start=min(left, self.left - slack), stop=max(right, self.right + slack)
        )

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
    """A grey picture, which can be shrunk without its hairlines fading away.

    It is enlarged from the ``detail`` of its original, if it has one, and has been
    given so many quarter ``turns`` against the clock.
    """

    def __init__(self, grey: np.ndarray, detail: Detail | None = None, turns: int = 0):
        self.grey, self._kept_width = Image.fromarray(grey), _KEPT_WIDTH
        self.width, self.height = self.size = self.grey.size
        self.detail, self.turns, self.margin = detail, turns, 0

    def with_margin(self, margin: int) -> "Sheet":
        """Return the sheet in the middle of more paper."""
        grey = np.asarray(self.grey)
        other = Sheet(np.pad(grey, margin, constant_values=np.median(grey)))
        other.turns, other.margin = self.turns, margin
        return other

    def turned(self, turns: int) -> "Sheet":
        """Return the sheet after more quarter turns."""
        grey = np.ascontiguousarray(np.rot90(np.asarray(self.grey), turns))
        other = Sheet(grey, self.detail, (self.turns + turns) % 4)
        other.margin = self.margin
        return other

    def in_picture(self, points: np.ndarray) -> np.ndarray:
        """Return where points ``(..., 2)`` lie in the picture, or on its edge."""
        width, height = size = np.subtract(self.size, 2 * self.margin)
        x, y = np.moveaxis((points - self.margin).clip(0, size), -1, 0)
        for _ in range(self.turns):
            x, y, width, height = height - y, x, height, width
        return np.stack([x, y], axis=-1)

    def hairlines(self) -> "Sheet":
        """Return only what is narrow, without shadows or broad edges."""
        other = copy.copy(self)
        other.grey, other._kept_width, other.detail = self._thin, math.inf, None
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

        box = box or (0, 0, *self.size)
        factor = (box[3] - box[1]) / size[1]
        if self.detail and factor < 0.99:
            return self._in_detail(self.detail, size, box)
        if factor <= self._kept_width:
            return resized(self.grey)
        return resized(self.grey) + (factor / _KEPT_WIDTH - 1) * resized(self._thin)

    def _in_detail(self, detail: Detail, size: tuple[int, int], box: Any) -> np.ndarray:
        corners = self.in_picture(np.reshape(box, (2, 2))) * detail.zoom
        low, high = np.sort(corners, axis=0)
        # The shrunk picture may be rounded up by a pixel.
        start = np.minimum(low, high - 2 * detail.zoom).clip(min=0).astype(int)
        grey = detail.grey((*start.tolist(), *np.ceil(high).astype(int).tolist()))
        return Sheet(np.ascontiguousarray(np.rot90(grey, self.turns))).scaled(size)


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
    xs = middle[0] + (np.arange(width) + 0.5 - width / 2) * cos / zoom
    return np.asarray(strip) * ((line.start < xs) & (xs < line.stop))


def prominence(sheet: Sheet, line: Line) -> float:
    """Return by how many times the paper's grain a line's strokes stand out from it."""
    height = line.height
    inner = np.array(
        [[line.left, line.y - height / 2], [line.right, line.y + height / 2]]
    )
    low = (inner[0] - [height, 0.7 * height]).clip(0, np.subtract(sheet.size, 1))
    high = (inner[1] + [height, 0.7 * height]).clip(low + 1, sheet.size)
    zoom = _PAPER_WINDOW / (0.9 * height)
    size = np.maximum((high - low) * zoom, 2).astype(int)
    grey = ndimage.gaussian_filter(sheet.scaled((size[0], size[1]), (*low, *high)), 0.7)
    depth = (ndimage.uniform_filter(grey, _PAPER_WINDOW) - grey) * (
        1 - 2 * line.is_light
    )
    (left, top), (right, foot) = ((inner - low) * zoom).clip(0, size - 1).astype(int)
    strokes = np.quantile(depth[top : foot + 1, left : right + 1], 0.94)
    # Ink is on one side of the paper's level only, so the other shows the grain.
    lower, paper = np.quantile(depth, [0.25, 0.5])
    grain = np.clip(1.48 * (paper - lower), *_GRAIN)
    return float((strokes - paper) / grain)
