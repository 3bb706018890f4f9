"""A picture's lines and cells, each with as much of the picture as learning needs."""

from typing import NamedTuple

import numpy as np

from skdigits.reading._cell_texts import texts_of
from skdigits.reading._decoding import Decoder, Span
from skdigits.reading._ink import Line, Sheet
from skdigits.reading._lines import DIGIT_HEIGHT
from skdigits.reading._loading import Picture
from skdigits.reading._reading import rows_of
from skdigits.reading._upright import upright

# Around a line, this many of its heights are kept for cutting it anew in each epoch.
_SURROUNDINGS = 1.6


class Example(NamedTuple):
    """A line with the part of its picture around it, and its column in a table."""

    sheet: Sheet
    line: Line
    column: int | None = None


class Examples(NamedTuple):
    """A picture's ``rows`` of writing, what its ``tables`` say, and their ``cells``."""

    rows: list[Example]
    tables: list[np.ndarray]
    cells: dict[tuple[int, int, int], Example]


def examples_in(decoder: Decoder, picture: Picture) -> Examples:
    """Return each row of writing, or else the whole picture, and each cell."""
    page = upright(decoder, picture, as_tables=True)
    layout, sheet = page.layout, page.layout.sheet
    whole = Line(
        0.1 * sheet.width, 0.9 * sheet.width, sheet.height / 2, 0.55 * sheet.height
    )
    rows = rows_of(layout.all_lines) or [[whole._replace(score=0)]]
    return Examples(
        [_example(sheet, _span(row)) for row in rows],
        [texts_of(page, block)[0] for block in layout.blocks],
        {
            (number, *place): _example(sheet, line, place[1])
            for number, block in enumerate(layout.blocks)
            for place, line in block.lines.items()
        },
    )


def read_example(decoder: Decoder, example: Example) -> list[Span]:
    """Return the numbers of a line."""
    return decoder.read(example.sheet, [example.line], [example.column])[0]


def _span(row: list[Line]) -> Line:
    """Return one line through those of a row that are about as sure as its best."""
    best = max(row, key=lambda line: line.score)
    sure = [line for line in row if line.score >= 0.9 * best.score]
    left, right = sure[0].left, max(line.right for line in sure)
    if len(sure) == 1:
        return best
    ends = sure[0].y_at(left), sure[-1].y_at(right)
    slope = (ends[1] - ends[0]) / (right - left)
    return Line(
        left, right, sum(ends) / 2, best.height, slope, best.is_light, best.score
    )


def _example(sheet: Sheet, line: Line, column: int | None = None) -> Example:
    """Keep no more of a picture than the line needs, at no more than twice the size."""
    reach, ys = (
        _SURROUNDINGS * line.height,
        (line.y_at(line.left), line.y_at(line.right)),
    )
    corners = np.array(
        [[line.left - reach, min(ys) - reach], [line.right + reach, max(ys) + reach]]
    )
    low = corners[0].clip(0, np.subtract(sheet.size, 1)).astype(int)
    high = corners[1].clip(low + 1, sheet.size).astype(int)
    factor: float = min(max(1, int(line.height / DIGIT_HEIGHT)), *(high - low))
    if sheet.detail and line.height < DIGIT_HEIGHT:
        factor = line.height / DIGIT_HEIGHT
    size = ((high - low) / factor).astype(int)
    xs = (np.array([line.left, line.right, line.start, line.stop]) - low[0]) / factor
    left, right, start, stop = xs.tolist()
    y, height = (line.y - low[1]) / factor, line.height / factor
    moved = line._replace(
        left=left, right=right, y=y, height=height, start=start, stop=stop
    )
    box = *low, *np.minimum(low + size * factor, high)
    return Example(Sheet(sheet.scaled(tuple(size.tolist()), box)), moved, column)
