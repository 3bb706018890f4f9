"""Picking out a line's pen strokes, with a network that has learnt what paper holds.

It sees the line at a standard size, and says of each pixel whether that is a stroke of
this line, and not a rule, a box, a shadow, a pattern or other writing.
"""

from functools import cache
from importlib.resources import files

import numpy as np
from scipy import ndimage
from scipy.special import expit

from skdigits.architecture import Architecture
from skdigits.reading._ink import Line, Sheet, cut
from skdigits.scratch._shipped import convolutions, load_network, run_on_one, unblocked
from skdigits.scratch.network import Network

#: In pixels: a strip's height, that of its digits, and its margins.
HEIGHT, DIGIT_HEIGHT, MARGIN = 64, 26, 20
#: The network answers for blocks of this side.
BLOCK = 8
_SURE = 0.55
# The finder can miss a long stem, so a digit is first looked for in a higher box.
_HIGHER = 1.15

ARCHITECTURE = Architecture(
    (HEIGHT, HEIGHT, 3),
    convolutions([(24, 5, 2), (48, 3, 2), (96, 3, 2), *[(96, 3, 1)] * 3], BLOCK**2),
)


@cache
def _network() -> Network:
    return load_network(ARCHITECTURE, files("skdigits.reading") / "segmenter.npz")


def views_of(sheet: Sheet, line: Line) -> np.ndarray:
    """Return a line's strip in three channels: its ink, its hairlines and its box."""
    whole, thin = (
        cut(version, line, DIGIT_HEIGHT, HEIGHT, MARGIN)
        for version in (sheet, sheet.hairlines())
    )
    box, top = np.zeros_like(whole), (HEIGHT - DIGIT_HEIGHT) // 2
    box[top:-top, MARGIN:-MARGIN] = 1
    return np.stack([whole, thin, box], axis=2)


def _look(views: np.ndarray, offset: int) -> np.ndarray:
    moved = np.pad(views, [(offset, 0), (offset, 0), (0, 0)])
    z = unblocked(run_on_one(_network(), moved, BLOCK), BLOCK)
    return expit(z[offset : len(moved), offset : moved.shape[1], 0])


def strokes_of(sheet: Sheet, line: Line) -> np.ndarray:
    """Return how surely each pixel around a line is one of its pen strokes."""
    views = views_of(sheet, line)
    # The network errs differently where its blocks meet, so it looks at four offsets.
    sure = np.mean([_look(views, offset) for offset in range(0, BLOCK, 2)], axis=0)
    # It is less sure of the inside of a bold stroke than of its edges.
    sure = np.maximum(sure, ndimage.binary_erosion(sure > 0.5))
    # What is faint and far from any sure pixel is doubt, and no thin stroke.
    return sure * ndimage.binary_dilation(sure > _SURE)


def refitted(sheet: Sheet, line: Line) -> Line:
    """Fit the box of a line that may be one digit to that digit's strokes."""
    if line.right - line.left > 2 * line.height:
        return line
    line = line._replace(slope=0.0)
    strokes = strokes_of(sheet, line._replace(height=_HIGHER * line.height))
    y, x = np.nonzero(strokes > 0.5)
    if len(y) < DIGIT_HEIGHT:
        return line
    pixel = _HIGHER * line.height / DIGIT_HEIGHT
    left, right = (line.left + line.right) / 2 + (
        np.array([x.min(), x.max() + 1]) - strokes.shape[1] / 2
    ) * pixel
    middle = line.y + ((y.min() + y.max() + 1) / 2 - HEIGHT / 2) * pixel
    height = max((np.ptp(y) - 1) * pixel, 0.8 * line.height)
    return line._replace(left=left, right=right, y=middle, height=height)
