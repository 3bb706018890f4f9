"""Handing out the writing in a grid to its cells."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage

from skdigits.reading._finder import Piece, fit, weight
from skdigits.reading._grid import Grid
from skdigits.reading._ink import Line

#: A cell's row and column.
Place = tuple[int, int]

# Writing that enters a cell by less than this share of its width only overflows there.
_ENTERS = 0.42
# Nor is a part of a word an entry of its own below this share of the word's height.
_NARROWEST = 0.35
# The finder's score from which a second line in a cell is no speck.
_CLEAR = 0.75


def lines_by_cell(
    grid: Grid, words: Sequence[Piece]
) -> tuple[dict[Place, Line], dict[Place, list[Line]]]:
    """Return each cell's line, within its borders, and any others above or below."""
    openings = grid.openings(0).T, grid.openings(1)
    parts: dict[Place, list[Piece]] = defaultdict(list)
    for word in words:
        for place, part in _divided(grid, word, openings[0]):
            parts[place].append(part)
    lines = {place: _one_line(pieces) for place, pieces in parts.items()}
    others = {place: _apart(parts[place], line) for place, line in lines.items()}
    spans = {place: (place[1], place[1] + 1) for place in lines}
    for rows, columns in _merged_cells(*openings):
        inside = [
            (row, column)
            for row in range(rows.start, rows.stop)
            for column in range(columns.start, columns.stop)
            if (row, column) in lines
        ]
        if len(inside) == 1 and _is_central(
            grid, lines[inside[0]], inside[0], rows, columns
        ):
            lines[rows.start, columns.start] = lines.pop(inside[0])
            spans[rows.start, columns.start] = columns.start, columns.stop
    corners = grid.corners()
    walls = (corners[:-1, :, 0] + corners[1:, :, 0]) / 2
    return {
        place: line.within(*walls[place[0], list(spans[place])].tolist())
        for place, line in sorted(lines.items())
    }, others


def _divided(
    grid: Grid, word: Piece, openings: np.ndarray
) -> Iterator[tuple[Place, Piece]]:
    """Cut a word at the walls between the cells that it reaches well into."""
    line, cells = word
    flat = grid.flattening.flat(np.column_stack([cells[:2].mean(axis=0), cells[2]]))
    xs = flat[:, 0]
    row, columns = grid.places(xs, flat[:, 1].mean())
    reached = [
        column
        for column in np.unique(columns).tolist()
        if _enters(xs[columns == column], grid.xs[column : column + 2], line.height)
    ]
    # Where a wall is left out, the writing on both sides is one entry.
    reached = [c for c in reached if not (c - 1 in reached and openings[row, c - 1])]
    if len(reached) < 2:
        yield (int(row), int(grid.places((xs.min() + xs.max()) / 2, row)[1])), word
        return
    owners = np.searchsorted(grid.xs[reached[1:]], xs)
    for i, column in enumerate(reached):
        yield (int(row), column), (fit(cells[:, owners == i]), cells[:, owners == i])


def _enters(xs: np.ndarray, walls: np.ndarray, height: float) -> bool:
    left, right = walls
    depth = min(xs.max() - left, right - xs.min())
    return bool(
        depth > min(_ENTERS * (right - left), 1.5 * height)
        and np.ptp(xs) > _NARROWEST * height / 2
    )


def _one_line(pieces: Sequence[Piece]) -> Line:
    """Join what stands in a row with a cell's weightiest piece."""
    main = max((line for line, _ in pieces), key=weight)
    beside = [
        abs(line.y - main.y) < 0.6 * main.height
        and line.score > 0.75 * main.score
        and line.height > 0.5 * main.height
        for line, _ in pieces
    ]
    if sum(beside) == 1:
        return main
    return fit(
        np.hstack([cells for (_, cells), b in zip(pieces, beside, strict=True) if b])
    )


def _apart(pieces: Sequence[Piece], main: Line) -> list[Line]:
    return [
        line
        for line, _ in pieces
        if abs(line.y - main.y) > 0.6 * main.height and line.score > _CLEAR
    ]


def _merged_cells(
    sideways: np.ndarray, downwards: np.ndarray
) -> list[tuple[slice, slice]]:
    """Return the blocks of cells that have no walls between them."""
    floor = np.zeros((2 * len(sideways) - 1, 2 * downwards.shape[1] - 1), bool)
    floor[::2, ::2], floor[::2, 1::2], floor[1::2, ::2] = True, sideways, downwards
    rooms = ndimage.label(floor)[0][::2, ::2]
    return [
        block
        for number, block in enumerate(ndimage.find_objects(rooms), 1)
        if rooms[block].size > 1 and (rooms[block] == number).all()
    ]


def _is_central(
    grid: Grid, line: Line, place: Place, rows: slice, columns: slice
) -> bool:
    """Tell a merged cell's entry from one in a plain cell whose wall is too faint."""
    at = grid.flattening.flat(np.array([(line.left + line.right) / 2, line.y]))
    row, column = place
    cell = grid.xs[column : column + 2].mean(), grid.ys[row : row + 2].mean()
    block = (
        grid.xs[[columns.start, columns.stop]].mean(),
        grid.ys[[rows.start, rows.stop]].mean(),
    )
    return bool(np.hypot(*(at - block)) < np.hypot(*(at - cell)) + line.height / 2)
