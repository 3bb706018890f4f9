"""What stands where on a sheet: its tables with their cells, and its other lines."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from skdigits.reading._alignment import Words
from skdigits.reading._cells import Place, lines_by_cell
from skdigits.reading._decoding import Decoder, Span
from skdigits.reading._finder import (
    SIDEWAYS,
    STEP,
    USUAL_HEIGHT,
    WRITING,
    Level,
    Piece,
    is_ink,
    join,
    pieces_of,
    pyramid,
)
from skdigits.reading._grid import Grid, loose_grids, ruled_grid
from skdigits.reading._ink import Line, Sheet
from skdigits.reading._rulings import networks

#: The most cells, or runs of writing, on one page.
MAX_CELLS = 10_000

# Writing that is lower than the largest on its page by this factor is not looked for.
_DWARFED = 8.0
_ALWAYS_SEEN = 250_000
# The finder's score from which a piece counts as evidence of a page's structure.
_SURE = 0.65
# Pieces are one word below this gap, in heights.
_WORD_GAP = 0.2
# Rules are traced at the size that brings the writing closest to this many pixels.
_RULED_HEIGHT = 0.9 * USUAL_HEIGHT
# A piece that is higher than its row by this factor is a part of the grid itself.
_TOO_HIGH = 1.5
# A table is enlarged until its rows have so many pixels, or by this factor at most.
_RESOLVED, _MOST_ZOOM = 30, 2.5
# From this many points on, a rule shows how the rows beside it run.
_GUIDE = 30
# So many of the words in a band are read, to tell whether it holds rows of numbers.
_SAMPLE = 60

_Reader = Callable[[Sequence[Line]], list[list[Span]]]


class TooManyCells(ValueError):
    """A page is beyond :data:`MAX_CELLS`."""


class Block(NamedTuple):
    """A table's grid, the line in each cell that has writing, and any ``others``."""

    grid: Grid
    lines: dict[Place, Line]
    others: dict[Place, list[Line]]


class Layout(NamedTuple):
    """A sheet's tables, from the top down, and the lines outside them."""

    sheet: Sheet
    levels: list[Level]
    blocks: list[Block]
    lines: list[Line]

    @property
    def all_lines(self) -> list[Line]:
        stacked = [
            o for block in self.blocks for os in block.others.values() for o in os
        ]
        return [*self.columns, *stacked, *self.lines]

    @property
    def columns(self) -> dict[Line, int]:
        """The column of each line that stands in a cell."""
        return {
            line: column
            for block in self.blocks
            for (_, column), line in block.lines.items()
        }

    @property
    def sideways(self) -> float:
        """The share of what the finder takes for writing that runs down."""
        down, across = (
            sum(level.count(answer) for level in self.levels)
            for answer in (SIDEWAYS, WRITING)
        )
        return down / max(down + across, 1)


def lay_out(sheet: Sheet, decoder: Decoder, expects_tables: bool) -> Layout:
    """Find the writing and the tables on a sheet.

    Digits that stand close, in rows and columns, are cells if it ``expects_tables``,
    and otherwise numbers in a wide hand.
    """
    levels, read = (
        list(pyramid(sheet, _DWARFED, area=_ALWAYS_SEEN)),
        partial(decoder.glance, sheet),
    )
    blocks, pieces, guides = _ruled_blocks(levels, read)
    # A table's rows tell how small its writing can be, also in a small picture.
    lowest = min(
        (np.quantile(np.diff(b.grid.ys), 0.25) for b in blocks), default=np.inf
    )
    if finer := list(_finer_levels(sheet, levels[-1].zoom, lowest)):
        blocks, pieces, guides = _ruled_blocks(levels := levels + finer, read)
    words = join(pieces, _WORD_GAP) if len(pieces) > 1 else pieces
    if (
        len(sure := _sure_lines(words)) > 1
        and np.ptp([o.y for o in sure]) > sure[0].height
    ):
        for grid in loose_grids(decoder.glyphs(sheet, sure), guides, expects_tables):
            inside = grid.holds(Words.of([line for line, _ in words], grid.flattening))
            blocks.append(Block(grid, *lines_by_cell(grid, [*compress(words, inside)])))
            pieces = words = [*compress(words, ~inside)]
    _check_count(sum(math.prod(block.grid.shape) for block in blocks))
    lines = [line for line, _ in join(pieces) if is_ink(sheet, line)]
    return Layout(sheet, levels, [*_in_order(blocks)], lines)


def _finer_levels(sheet: Sheet, zoom: float, row_height: float) -> Iterator[Level]:
    while zoom * row_height < _RESOLVED and zoom < _MOST_ZOOM:
        yield Level(sheet, zoom := zoom * STEP)


def _ruled_blocks(
    levels: list[Level], read: _Reader
) -> tuple[list[Block], list[Piece], list[np.ndarray]]:
    """Return the ruled tables, the pieces outside them, and all long rules across."""
    _check_count(max(len(level.pieces) for level in levels))
    pieces, blocks = pieces_of(levels), []
    if len(heights := [line.height for line in _sure_lines(pieces)]) < 3:
        return [], pieces, []
    height = float(np.median(heights))
    level = min(levels, key=lambda at: abs(np.log(at.zoom * height / _RULED_HEIGHT)))
    rules = sorted(networks(level), key=lambda both: -sum(map(len, both)))
    for segments in rules:
        grid = ruled_grid(segments, level.pixel.max(), height)
        if grid and pieces and (found := _ruled_block(grid, pieces, read)):
            blocks.append(found[0])
            pieces = found[1]
    return blocks, pieces, [p for _, across in rules for p in across if len(p) > _GUIDE]


def _check_count(count: int) -> None:
    if count > MAX_CELLS:
        raise TooManyCells(
            f"it has about {count:,} cells or words; the limit is {MAX_CELLS:,} on a "
            "page. Cut it into parts."
        )


def _sure_lines(words: Sequence[Piece]) -> list[Line]:
    return [line for line, _ in words if line.score > _SURE]


def _ruled_block(
    grid: Grid, pieces: list[Piece], read: _Reader
) -> tuple[Block, list[Piece]] | None:
    """Return a grid with its writing, and the pieces outside it, if it is a table."""
    _check_count(math.prod(grid.shape))
    flat = Words.of([line for line, _ in pieces], grid.flattening)
    inside = grid.holds(flat)
    fits = flat.height < _TOO_HIGH * np.diff(grid.ys)[grid.places(flat.x, flat.y)[0]]
    words = join(compress(pieces, inside & fits), _WORD_GAP)
    if len(lines := _sure_lines(words)) < 2:
        return None
    sure = Words.of(lines, grid.flattening)

    def numbers_among(chosen: np.ndarray) -> np.ndarray:
        said = read([lines[i] for i in chosen[:_SAMPLE]])
        is_number = [any("?" not in span.text for span in spans) for spans in said]
        return chosen[:_SAMPLE][np.array(is_number, bool)]

    grid = grid.aligned(sure, numbers_among).without_slivers(sure)
    if min(grid.shape) < 2 or _is_only_paper(grid, sure):
        return None
    grid = grid.with_headings(flat.only(np.array([o.score > _SURE for o, _ in pieces])))
    words += join(compress(pieces, grid.holds(flat) & ~inside), _WORD_GAP)
    return Block(grid, *lines_by_cell(grid, words)), [
        *compress(pieces, ~grid.holds(flat))
    ]


def _is_only_paper(grid: Grid, words: Words) -> bool:
    """Tell a table from lined paper with a margin, and from squared paper.

    The one has a single column of writing, and on the other it runs across the lines.
    """
    counts = np.sort(np.bincount(grid.places(words.x, words.y)[1], minlength=2))
    if counts[-2] < min(2, counts[-1] / 4):
        return True
    rows = [
        grid.places(words.x, words.y + side * words.height)[0] for side in (-0.3, 0.3)
    ]
    inset = np.minimum(0.6 * words.height, (words.right - words.left) / 2)
    columns = [
        grid.places(x, words.y)[1] for x in (words.left + inset, words.right - inset)
    ]
    return bool(np.mean((rows[0] != rows[1]) | (columns[0] != columns[1])) > 0.5)


def _in_order(blocks: list[Block]) -> Iterator[Block]:
    """Yield tables from the top down, and those side by side from the left."""
    boxes = [block.grid.corners()[[0, -1], [0, -1]] for block in blocks]
    left = sorted(range(len(blocks)), key=lambda i: boxes[i][0, 1])
    while left:
        middle = boxes[left[0]][:, 1].mean()
        row = [i for i in left if boxes[i][0, 1] <= middle] or left[:1]
        yield from (blocks[i] for i in sorted(row, key=lambda i: boxes[i][0, 0]))
        left = [i for i in left if i not in row]
