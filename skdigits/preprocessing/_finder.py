"""Finding the writing in a picture, with a network that has learnt what paper holds.

It knows digits of 14 to 30 pixels, and so looks at the picture at several sizes. At
each place it says whether that is the middle of a line of writing, how high the line
is, and which pixels are pen strokes and not rules, boxes, shadows or patterns.
"""

import math
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

import numpy as np
from scipy import ndimage
from scipy.special import expit

from skdigits.architecture import Activation, Architecture, Convolution
from skdigits.preprocessing._ink import Line, Sheet, cut, ink
from skdigits.scratch._shipped import load_network, run_on_one
from skdigits.scratch.network import Network

#: The network answers for blocks of this side: for each pixel, and for each cell.
BLOCK, CELL = 8, 4
#: What it says of a cell. The height is a logarithm, and the offset a share of it.
WRITING, HEIGHT, OFFSET, LIGHT = range(4)
USUAL_HEIGHT = 20

# Sizes lie closer than the range of heights that the network knows.
_STEP = 1.6
# A picture is enlarged once, for small writing, if it stays within this many pixels.
_ENLARGED_AREA = 250_000
_SURE, _VERY_SURE = 0.8, 0.85
# No part of a digit passes for a surer digit, or row, below this share of its height.
_FRAMED, _FRAMED_ROW = 0.4, 0.55
# Strokes are picked in a strip this high, with digits and margins of this size.
_STRIP, _DIGIT, _MARGIN = 64, 26, 20
# Ink of this share of the pen's strength may be the pen's.
_AS_DARK = 0.3
# Pieces of one line differ in height by this factor at most, and in place by this gap.
_ALIKE, _WIDEST_GAP = 1.6, 1.7


def layers() -> tuple[Convolution | Activation, ...]:
    """Return the network's layers."""
    blocks = [(16, 5, 2), (32, 3, 2), (32, 3, 1), (80, 3, 2), (80, 3, 1), (80, 3, 1)]
    hidden = [
        layer
        for i, block in enumerate(blocks, 1)
        for layer in (
            Convolution(*block, name=f"conv_{i}"),
            Activation(name=f"relu_{i}"),
        )
    ]
    return *hidden, Convolution(BLOCK**2 + 4 * (BLOCK // CELL) ** 2, 1, name="output")


@cache
def _network() -> Network:
    architecture = Architecture((BLOCK, BLOCK, 1), layers())
    return load_network(architecture, files("skdigits.preprocessing") / "finder.npz")


def _look(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's logit for being a stroke, and each cell's answers."""
    z = run_on_one(_network(), image, BLOCK)
    rows, columns, per_side = len(z), z.shape[1], BLOCK // CELL
    pixels = z[..., : BLOCK**2].reshape(rows, columns, BLOCK, BLOCK).swapaxes(1, 2)
    cells = (
        z[..., BLOCK**2 :].reshape(rows, columns, per_side, per_side, 4).swapaxes(1, 2)
    )
    return (
        pixels.reshape(rows * BLOCK, -1)[: len(image), : image.shape[1]],
        cells.reshape(rows * per_side, -1, 4),
    )


def strokes_of(sheet: Sheet, line: Line) -> np.ndarray:
    """Return how surely each pixel around a line is one of its pen strokes."""
    strip = cut(sheet, line._replace(is_light=False), _DIGIT, _STRIP, _MARGIN)
    sure = expit(_look(strip)[0])
    # Print is thinner than the pen, which shows only where hairlines may fade.
    plain = cut(sheet.plain(), line, _DIGIT, _STRIP, _MARGIN)
    sure = _completed(sure, np.minimum(plain, -strip if line.is_light else strip))
    parts, _ = ndimage.label(sure > 0.3, np.ones((3, 3)))
    # Strokes that reach into the line's own box belong to it, as far as they go.
    top = (_STRIP - _DIGIT) // 2 - 1
    inside = parts[top:-top, _MARGIN - 3 : 3 - _MARGIN]
    return sure * np.isin(parts, inside[inside > 0])


def _completed(sure: np.ndarray, strip: np.ndarray) -> np.ndarray:
    """Add straight strokes that passed for print, but are part of a small pen mark."""
    picked = sure > 0.5
    if not picked.any():
        return sure
    depth = ndimage.gaussian_filter(np.sinh(strip), 0.6)
    inked = depth > _AS_DARK * np.quantile(depth[picked], 0.75)
    marks, _ = ndimage.label(inked | picked, np.ones((3, 3)))
    missed = inked & ~ndimage.binary_dilation(picked)
    for number, box in enumerate(ndimage.find_objects(marks), 1):
        own = marks[box] == number
        had = picked[box] & own
        # A rule runs on further, and a box encloses more paper than a digit's loop.
        if max(own.shape) < 2 * _DIGIT and 4 < missed[box][own].sum() < 2 * had.sum():
            enclosed = ndimage.binary_fill_holes(own) & ~ndimage.binary_fill_holes(had)
            if (enclosed & ~own).sum() < (_DIGIT / 3) ** 2:
                sure[box][own] = 1
    return sure


def refitted(sheet: Sheet, line: Line) -> Line:
    """Fit the box of a line that may be one digit to that digit's strokes."""
    if line.right - line.left > 2 * line.height:
        return line
    line = line._replace(slope=0.0)
    strokes = strokes_of(sheet, line)
    y, x = np.nonzero(strokes > 0.5)
    if len(y) < _DIGIT:
        return line
    pixel = line.height / _DIGIT
    left, right = (line.left + line.right) / 2 + (
        np.array([x.min(), x.max() + 1]) - strokes.shape[1] / 2
    ) * pixel
    middle = line.y + ((y.min() + y.max() + 1) / 2 - _STRIP / 2) * pixel
    height = max((np.ptp(y) - 1) * pixel, 0.8 * line.height)
    return line._replace(left=left, right=right, y=middle, height=height)


def find_lines(sheet: Sheet, dwarfed: float = 5.0) -> list[Line]:
    """Return the runs of writing in a picture, the weightiest first.

    Writing that is lower than a sure line by the factor ``dwarfed`` is not looked for.
    """
    pieces: list[np.ndarray] = []
    tallest = 0.0
    for zoom in _zooms(*sheet.size):
        if dwarfed * USUAL_HEIGHT / zoom < tallest:
            break
        size = max(1, round(sheet.width * zoom)), max(1, round(sheet.height * zoom))
        found = _pieces(*_look(ink(sheet.scaled(size))), np.divide(sheet.size, size))
        sure = [line.height for line in map(_fit, found) if line.score > _SURE]
        tallest, pieces = max([tallest, *sure]), pieces + found
    lines = list(map(_fit, pieces))
    inner = [line for line in lines if line.score > _VERY_SURE]
    framing = [any(_frames(line, other) for other in inner) for line in lines]
    return _join([p for p, gone in zip(pieces, framing, strict=True) if not gone])


def _frames(line: Line, other: Line) -> bool:
    """Tell whether seeming writing is only the paper around smaller, surer writing."""
    is_row = other.right - other.left > 2.5 * other.height
    is_digit = line.right - line.left < 1.5 * line.height
    return (
        other.height < line.height * (_FRAMED_ROW if is_row else _FRAMED * is_digit)
        and other.score > line.score + 0.02
        and line.left < (other.left + other.right) / 2 < line.right
        and abs(other.y - line.y) < line.height / 2
    )


def _zooms(width: int, height: int) -> Iterator[float]:
    """Yield the sizes to look at, from where one digit fills the picture upwards."""
    coarsest = math.ceil(math.log(max(min(height, 2.5 * width) / 28, 1), _STEP))
    enlarge = width * height * _STEP**2 <= _ENLARGED_AREA
    return (_STEP**-level for level in range(coarsest, -1 - enlarge, -1))


def _pieces(
    strokes: np.ndarray, cells: np.ndarray, pixel: np.ndarray
) -> list[np.ndarray]:
    """Group cells of writing. Each gives: left, right, y, height, light and weight."""
    sure = expit(cells[..., WRITING])
    groups, _ = ndimage.label(sure > 0.3)
    pieces = []
    for number, box in enumerate(ndimage.find_objects(groups), 1):
        own = groups[box] == number
        weights, said = sure[box][own], cells[box][own]
        if len(weights) < 2 or weights.max() < 0.45:
            continue
        y, x = CELL * (np.argwhere(own) + [box[0].start, box[1].start]).T
        heights = USUAL_HEIGHT * np.exp(said[:, HEIGHT].clip(-1, 1))
        middles = y + CELL / 2 + said[:, OFFSET] * heights
        # Writing has strokes over most of its height.
        middle, half = middles.mean(), heights.mean() / 2
        rows = strokes[
            max(int(middle - half), 0) : max(int(middle + half), 0),
            max(x.min() - CELL, 0) : x.max() + 2 * CELL,
        ]
        weights = weights * min(1, 0.4 + (rows > -1).any(axis=1).sum() / (2 * half))
        places = [
            x * pixel[0],
            (x + CELL) * pixel[0],
            middles * pixel[1],
            heights * pixel[1],
        ]
        pieces.append(np.array([*places, said[:, LIGHT], weights]))
    return pieces


def _fit(piece: np.ndarray) -> Line:
    """Lay one line through cells."""
    lefts, rights, ys, heights, lights, weights = piece
    shares = weights**2 / (weights**2).sum()
    left, right, height = lefts.min(), rights.max(), shares @ heights
    xs = (lefts + rights) / 2 - (left + right) / 2
    x, y = shares @ xs, shares @ ys
    # The second term holds short lines level, where a slope is only uneven writing.
    slope = shares @ ((xs - x) * (ys - y)) / (shares @ (xs - x) ** 2 + 0.15 * height**2)
    is_light, score = bool(shares @ lights > 0), shares @ weights
    return Line(left, right, y - slope * x, height, slope, is_light, score)


def _weight(line: Line) -> float:
    return (line.right - line.left) * line.height * line.score**6


def _join(pieces: list[np.ndarray]) -> list[Line]:
    """Join pieces that continue each other, and drop those that others cover."""
    kept: list[np.ndarray] = []
    lines = np.empty((0, len(Line._fields)))
    for piece in sorted(pieces, key=lambda piece: -_weight(_fit(piece))):
        line = _fit(piece)
        left, right, y, height, slope = lines.T[:5]
        gaps = np.maximum(left - line.right, line.left - right)
        meeting = (np.maximum(left, line.left) + np.minimum(right, line.right)) / 2
        apart = abs(y + slope * (meeting - (left + right) / 2) - line.y_at(meeting))
        alike = abs(np.log(height / line.height)) < math.log(_ALIKE)
        joins = alike & (gaps < _WIDEST_GAP * height) & (apart < 0.5 * height)
        shared = (height + line.height) / 2 - apart
        covers = (gaps < 0) & (shared > 0.35 * np.minimum(height, line.height))
        if joins.any():
            piece = np.hstack([piece, *(kept[i] for i in np.flatnonzero(joins))])
        elif covers.any():
            continue
        kept = [own for own, gone in zip(kept, joins, strict=True) if not gone] + [
            piece
        ]
        lines = np.vstack([lines[~joins], _fit(piece)])
    return sorted(map(_fit, kept), key=_weight, reverse=True)
