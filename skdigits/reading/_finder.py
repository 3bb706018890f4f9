"""Finding the writing in a picture, with a network that has learnt what paper holds.

It knows digits of 14 to 30 pixels, and so looks at the picture at several sizes. At
each place it says whether that is the middle of a line of writing, how high that line
is, and whether a table's rule runs there.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from scipy import ndimage
from scipy.special import expit

from skdigits.architecture import Architecture
from skdigits.reading._ink import Line, Sheet, ink, prominence
from skdigits.scratch._shipped import convolutions, load_network, run_on_one, unblocked
from skdigits.scratch.network import Network

#: The network answers for blocks of this side, which consist of cells.
BLOCK, CELL = 8, 4
#: What it says of a cell. The height is a logarithm, and the offset a share of it.
WRITING, HEIGHT, OFFSET, LIGHT, SIDEWAYS = range(5)
#: Whether a rule runs across a cell's upper and lower half, or down its left and right.
ACROSS, DOWN = slice(5, 7), slice(7, 9)
N_ANSWERS = 9
USUAL_HEIGHT = 20

# Sizes lie closer than the range of heights that the network knows.
STEP = 1.6
# In pixels: the lowest writing that the network finds, and that any picture may have.
_LOWEST_KNOWN, _LOWEST_READ = 12.8, 16
# A large level is seen in tiles of this side, each with this margin.
_TILE, _CONTEXT = 640, 32
# A picture is enlarged once, for small writing, if it stays within this many pixels.
_ENLARGED_AREA = 250_000
_POSSIBLE, _SURE, _VERY_SURE = 0.54, 0.74, 0.82
# At these scores, a line has to stand out from the paper by so many times its grain.
_PROMINENT = (0.5, 0.7), (6.5, 2.7)
# No part of a digit passes for a surer digit, or row, below this share of its height.
_FRAMED, _FRAMED_ROW = 0.4, 0.55
# A line that covers this share of a picture this low leaves no room for a smaller one.
_FILLING, _STRIP = 0.25, 160
# More pieces than this on one level are the picture's writing, whatever seemed larger.
_FEW = 4
# A cell with less than this share of the best one's odds does not lengthen a line.
_FRINGE = 0.35
# Pieces of one line differ in height by this factor at most, and in place by this gap.
_ALIKE, _WIDEST_GAP = 1.6, 1.7
# Those that all but touch may differ by this factor.
_UNEQUAL = 2.5

#: A line, and the cells that it was fitted to.
Piece = tuple[Line, np.ndarray]

ARCHITECTURE = Architecture(
    (64, 96, 1),
    convolutions(
        [(20, 5, 2), (40, 3, 2), (72, 3, 2), *[(72, 3, 1)] * 3],
        N_ANSWERS * (BLOCK // CELL) ** 2,
    ),
)


@cache
def _network() -> Network:
    return load_network(ARCHITECTURE, files("skdigits.reading") / "finder.npz")


class Level:
    """What the network says of each cell of a picture at one size."""

    def __init__(self, sheet: Sheet, zoom: float) -> None:
        size = np.maximum(np.rint(np.multiply(sheet.size, zoom)), 1).astype(int)
        #: The width and height, on the sheet, of one of this level's pixels.
        self.pixel = np.divide(sheet.size, size)
        rows = (
            [
                self._look(sheet, np.array([x, y]), size)
                for x in range(0, size[0], _TILE)
            ]
            for y in range(0, size[1], _TILE)
        )
        self.sheet = sheet
        self.zoom, self.cells = zoom, np.vstack([np.hstack(row) for row in rows])
        self.pieces = [(fit(piece), piece) for piece in _pieces(self.cells, self.pixel)]

    def _look(self, sheet: Sheet, corner: np.ndarray, size: np.ndarray) -> np.ndarray:
        """Return the answers for one tile, which is seen with what lies around it."""
        low = np.maximum(corner - _CONTEXT, 0)
        high = np.minimum(corner + _TILE + _CONTEXT, size)
        box = *(low * self.pixel), *np.minimum(high * self.pixel, sheet.size)
        image = ink(sheet.scaled(tuple((high - low).tolist()), box))
        cells = unblocked(run_on_one(_network(), image, BLOCK), BLOCK // CELL)
        x, y = (corner - low) // CELL
        return cells[y : y + _TILE // CELL, x : x + _TILE // CELL]

    def count(self, answer: int) -> int:
        """Return the number of cells for which the answer is clearly yes."""
        return int((self.cells[..., answer] > 1).sum())


def pyramid(
    sheet: Sheet, dwarfed: float, *, closely: bool = False, area: int = 0
) -> Iterator[Level]:
    """Yield the levels, from where one digit fills the picture to the finest.

    Writing that is lower than the sure writing by the factor ``dwarfed`` is not looked
    for. From afar, a page can pass for writing, so levels of up to ``area`` pixels are
    seen in any case. Looking ``closely`` enlarges even a large picture.
    """
    lowest = 0.0
    for zoom in _zooms(sheet, closely):
        if USUAL_HEIGHT / zoom < lowest and sheet.width * sheet.height * zoom**2 > area:
            return
        yield (level := Level(sheet, zoom))
        sure = [line for line, _ in level.pieces if line.score > _VERY_SURE]
        if len(sure) > _FEW:
            lowest = min(line.height for line in sure) / dwarfed
        elif sure:
            lowest = max(lowest, *(line.height / dwarfed for line in sure))
        for line in (line for line in sure if _fills(line, sheet)):
            lowest, area = max(lowest, line.height / STEP), 0


def _fills(line: Line, sheet: Sheet) -> bool:
    """Tell whether a picture is a strip that one row of digits fills."""
    width = line.right - line.left
    is_row = width > 1.5 * line.height and sheet.height < _STRIP
    return is_row and width * line.height > _FILLING * sheet.width * sheet.height


def pieces_of(levels: Iterable[Level]) -> list[Piece]:
    """Return the pieces of writing on all levels, but for frames around others."""
    pieces = [piece for level in levels for piece in level.pieces]
    inner = as_columns([line for line, _ in pieces if line.score > _VERY_SURE])
    return [piece for piece in pieces if not _frames(piece[0], inner).any()]


def find_lines(
    sheet: Sheet, dwarfed: float = 5.0, *, closely: bool = False
) -> list[Line]:
    """Return the runs of writing on a :func:`pyramid`, the weightiest first."""
    pieces = join(pieces_of(pyramid(sheet, dwarfed, closely=closely)))
    return [line for line, _ in pieces if is_ink(sheet, line)]


def is_ink(sheet: Sheet, line: Line) -> bool:
    """Tell writing from a chance pattern in the grain of bare paper."""
    return line.score > _SURE or stands_out(sheet, line)


def stands_out(sheet: Sheet, line: Line) -> bool:
    """Tell whether a line's strokes are well beyond the paper's grain."""
    return bool(prominence(sheet, line) > np.interp(line.score, *_PROMINENT))


def as_columns(lines: Sequence[Line]) -> Any:
    """Return a Line whose fields are arrays, with an element for each line."""
    return Line(*np.array(lines, float).reshape(-1, len(Line._fields)).T)


def _frames(line: Line, others: Any) -> np.ndarray:
    """Tell whether seeming writing is only the paper around smaller, surer writing."""
    is_row = others.right - others.left > 2.5 * others.height
    is_digit = line.right - line.left < 1.5 * line.height
    middles = (others.left + others.right) / 2
    return (
        (
            others.height
            < line.height * np.where(is_row, _FRAMED_ROW, _FRAMED * is_digit)
        )
        & (others.score > line.score + 0.02)
        & (line.left < middles)
        & (middles < line.right)
        & (abs(others.y - line.y) < line.height / 2)
    )


def _zooms(sheet: Sheet, closely: bool) -> Iterator[float]:
    width, height = sheet.size
    coarsest = math.ceil(math.log(max(min(height, 2.5 * width) / 28, 1), STEP))
    finest = int(closely or width * height * STEP**2 <= _ENLARGED_AREA)
    if sheet.detail:
        needed = math.log(sheet.detail.zoom * _LOWEST_KNOWN / _LOWEST_READ, STEP)
        finest = max(finest, math.ceil(needed))
    return (STEP**level for level in range(-coarsest, finest + 1))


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


def fit(piece: np.ndarray) -> Line:
    """Lay one line through cells."""
    lefts, rights, ys, heights, lights, weights = piece
    shares = weights**2 / (weights**2).sum()
    core = weights > _FRINGE * weights.max()
    left, right, height = lefts[core].min(), rights[core].max(), shares @ heights
    xs = (lefts + rights) / 2 - (left + right) / 2
    x, y = shares @ xs, shares @ ys
    # The second term holds short lines level, where a slope is only uneven writing.
    slope = shares @ ((xs - x) * (ys - y)) / (shares @ (xs - x) ** 2 + 0.15 * height**2)
    left, right, y, height, slope = map(
        float, (left, right, y - slope * x, height, slope)
    )
    return Line(
        left,
        right,
        y,
        height,
        slope,
        bool(shares @ lights > 0),
        float(shares @ weights),
    )


def weight(line: Line) -> float:
    """Return a line's area, which counts for far less if the line is in doubt."""
    return (line.right - line.left) * line.height * line.score**6


def join(pieces: Iterable[Piece], widest_gap: float = _WIDEST_GAP) -> list[Piece]:
    """Join pieces that continue each other, and drop those that others cover."""
    kept: dict[int, Piece] = {}
    pieces = sorted(pieces, key=lambda piece: -weight(piece[0]))
    # The top and the foot of each kept piece, so that only those nearby are compared.
    reaches = np.full((2, len(pieces)), np.nan)
    for number, (line, cells) in enumerate(pieces):
        top, foot = _reach(line)
        near = np.flatnonzero((reaches[0] < foot) & (top < reaches[1])).tolist()
        relations = [_relation(kept[i][0], line, widest_gap) for i in near]
        if joined := [
            i for i, (joins, _) in zip(near, relations, strict=True) if joins
        ]:
            cells = np.hstack([cells, *(kept.pop(i)[1] for i in joined)])
            line, reaches[:, joined] = fit(cells), np.nan
        elif any(covers for _, covers in relations):
            continue
        kept[number], reaches[:, number] = (line, cells), _reach(line)
    return sorted(kept.values(), key=lambda piece: -weight(piece[0]))


def _reach(line: Line) -> tuple[float, float]:
    half = 0.6 * line.height + abs(line.slope) * (
        (line.right - line.left) / 2 + line.height
    )
    return line.y - half, line.y + half


def _relation(kept: Line, line: Line, widest_gap: float) -> tuple[bool, bool]:
    """Tell whether a line continues one that is kept, and whether that covers it."""
    gap = max(kept.left - line.right, line.left - kept.right)
    if gap >= widest_gap * kept.height:
        return False, False
    meeting = (max(kept.left, line.left) + min(kept.right, line.right)) / 2
    apart = abs(kept.y_at(meeting) - line.y_at(meeting))
    low, high = sorted([kept.height, line.height])
    joins = high < _ALIKE * low and apart < 0.5 * kept.height
    # A digit with a long tail is much higher than the one beside it.
    is_beside = (
        gap < 0.5 * low
        and max(kept.left - line.left, line.right - kept.right) > 0.4 * line.height
    )
    is_level = apart < (high - low) / 2 + 0.3 * low and high < _UNEQUAL * low
    joins |= is_beside and is_level and line.score > _POSSIBLE
    return joins, gap < 0 and (low + high) / 2 - apart > 0.35 * low
