"""Finding the writing in a picture, with a network that has learnt what paper holds.

It knows digits of 14 to 30 pixels, and so looks at the picture at several sizes. At
each place it says whether that is the middle of a line of writing, and how high that
line is.
"""

import math
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import compress

import numpy as np
from scipy import ndimage
from scipy.special import expit

from skdigits.architecture import Architecture
from skdigits.preprocessing._ink import Line, Sheet, ink
from skdigits.scratch._shipped import convolutions, load_network, run_on_one, unblocked
from skdigits.scratch.network import Network

#: The network answers for blocks of this side, which consist of cells.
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
# A line that covers this share of a picture leaves no room for a smaller one.
_FILLING = 0.3
# Pieces of one line differ in height by this factor at most, and in place by this gap.
_ALIKE, _WIDEST_GAP = 1.6, 1.7


ARCHITECTURE = Architecture(
    (64, 96, 1),
    convolutions(
        [(16, 5, 2), (32, 3, 2), (64, 3, 2), *[(64, 3, 1)] * 3],
        4 * (BLOCK // CELL) ** 2,
    ),
)


@cache
def _network() -> Network:
    return load_network(ARCHITECTURE, files("skdigits.preprocessing") / "finder.npz")


def _look(image: np.ndarray) -> np.ndarray:
    """Return each cell's answers."""
    return unblocked(run_on_one(_network(), image, BLOCK), BLOCK // CELL)


def find_lines(
    sheet: Sheet, dwarfed: float = 5.0, *, closely: bool = False
) -> list[Line]:
    """Return the runs of writing in a picture, the weightiest first.

    Writing that is lower than a sure line by the factor ``dwarfed`` is not looked for.
    Nor is any lower writing, once a sure line fills much of the picture. Looking
    ``closely`` enlarges even a large picture.
    """
    pieces: list[tuple[Line, np.ndarray]] = []
    lowest = 0.0
    for zoom in _zooms(*sheet.size, closely):
        if USUAL_HEIGHT / zoom < lowest:
            break
        size = max(1, round(sheet.width * zoom)), max(1, round(sheet.height * zoom))
        cells = _look(ink(sheet.scaled(size)))
        for piece in _pieces(cells, np.divide(sheet.size, size)):
            pieces.append((line := _fit(piece), piece))
            if line.score > _SURE:
                area = line.height * (line.right - line.left)
                fills = area > _FILLING * sheet.width * sheet.height
                lowest = max(lowest, line.height / (_STEP if fills else dwarfed))
    inner = [line for line, _ in pieces if line.score > _VERY_SURE]
    return _join(
        [p for p in pieces if not any(_frames(p[0], other) for other in inner)]
    )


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


def _zooms(width: int, height: int, closely: bool) -> Iterator[float]:
    """Yield the sizes to look at, from where one digit fills the picture upwards."""
    coarsest = math.ceil(math.log(max(min(height, 2.5 * width) / 28, 1), _STEP))
    enlarge = closely or width * height * _STEP**2 <= _ENLARGED_AREA
    return (_STEP**-level for level in range(coarsest, -1 - enlarge, -1))


def _pieces(cells: np.ndarray, pixel: np.ndarray) -> list[np.ndarray]:
    """Group cells of writing. Each gives: left, right, y, height, light and weight."""
    sure = expit(cells[..., WRITING])
    groups, _ = ndimage.label(sure > 0.3)
    pieces = []
    for number, box in enumerate(ndimage.find_objects(groups), 1):
        cells_in = groups[box] == number
        weights, said = sure[box][cells_in], cells[box][cells_in]
        if len(weights) < 2 or weights.max() < 0.45:
            continue
        y, x = CELL * (np.argwhere(cells_in) + [box[0].start, box[1].start]).T
        heights = USUAL_HEIGHT * np.exp(said[:, HEIGHT].clip(-1, 1))
        middles = y + CELL / 2 + said[:, OFFSET] * heights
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


def _join(pieces: list[tuple[Line, np.ndarray]]) -> list[Line]:
    """Join pieces that continue each other, and drop those that others cover."""
    kept: list[np.ndarray] = []
    lines = np.empty((0, len(Line._fields)))
    for line, piece in sorted(pieces, key=lambda pair: -_weight(pair[0])):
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
            line = _fit(piece)
        elif covers.any():
            continue
        kept = [*compress(kept, ~joins), piece]
        lines = np.vstack([lines[~joins], line])
    return sorted(map(_fit, kept), key=_weight, reverse=True)
