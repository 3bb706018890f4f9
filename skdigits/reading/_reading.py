"""From the lines of a picture to its text: numbers, their boxes, and their order."""

import math
from dataclasses import dataclass
from itertools import groupby, product

import numpy as np

from skdigits.reading._cell_texts import entries
from skdigits.reading._decoding import Decoder, Span, clarity
from skdigits.reading._finder import stands_out
from skdigits.reading._ink import Line, Sheet
from skdigits.reading._loading import Picture
from skdigits.reading._upright import Upright, upright

# The finder's scores from which a line is kept: any line, one of several marks, one
# clear digit, and a clear number. The best line of a picture is always kept.
_SURE, _LIKELY, _CLEAR_DIGIT, _POSSIBLE = 0.82, 0.77, 0.72, 0.62
# A reading that is less sure than this has to come from ink that stands out.
_CLEAR = 0.7


@dataclass(frozen=True)
class Number:
    """One number in a picture.

    Attributes
    ----------
    text : str
        Digits and the marks ``. , - / : ½``, with ``?`` for any other mark.
    box : tuple of int
        Left, top, right and bottom, in pixels of the picture after any EXIF rotation.
    confidence : float
        The probability that all of ``text`` is right. Point and comma count alike.
    line : int
        The line that it stands on, from 0.
    """

    text: str
    box: tuple[int, int, int, int]
    confidence: float
    line: int = 0


@dataclass(frozen=True)
class Reading:
    """What a picture says.

    Attributes
    ----------
    text : str
        A space between numbers and a newline between lines; empty for a blank.
    numbers : tuple of Number
        In the order of the text.
    confidence : float
        The probability that all numbers are right, or 0 for a blank.
    """

    text: str
    numbers: tuple[Number, ...]
    confidence: float


def rows_of(lines: list[Line]) -> list[list[Line]]:
    """Return runs of writing in rows, each from left to right."""
    if not lines:
        return []
    widths = np.array([line.right - line.left for line in lines])
    tilt = np.average([line.slope for line in lines], weights=widths**2)

    def level(line: Line) -> float:
        return line.y - tilt * (line.left + line.right) / 2

    rows: list[list[Line]] = []
    for line in sorted(lines, key=level):
        last = rows[-1][-1] if rows else None
        if last and level(line) - level(last) < 0.6 * min(line.height, last.height):
            rows[-1].append(line)
        else:
            rows.append([line])
    joined = rows[:1]
    for row in rows[1:]:
        # A row that bends comes apart, into pieces whose ends still meet.
        if _continues(joined[-1], row):
            joined[-1] += row
        else:
            joined.append(row)
    return [sorted(row) for row in joined]


def _continues(row: list[Line], other: list[Line]) -> bool:
    def gap(pair: tuple[Line, Line]) -> float:
        return max(pair[0].left - pair[1].right, pair[1].left - pair[0].right)

    first, second = sorted(nearest := min(product(row, other), key=gap))
    apart = abs(first.y_at(first.right) - second.y_at(second.left))
    return gap(nearest) > 0 and apart < 0.75 * max(first.height, second.height)


def read_picture(decoder: Decoder, picture: Picture) -> Reading:
    """Read all numbers of a picture."""
    page = upright(decoder, picture)
    sheet = page.layout.sheet
    rows = [
        [
            Number(
                span.text,
                _box(line, span, sheet, picture),
                span.confidence * page.odds,
                i,
            )
            for line, span in row
        ]
        for i, row in enumerate(filter(None, _read_rows(page)))
    ]
    numbers = tuple(number for row in rows for number in row)
    return Reading(
        "\n".join(" ".join(number.text for number in row) for row in rows),
        numbers,
        math.prod(number.confidence for number in numbers) if numbers else 0.0,
    )


def _read_rows(page: Upright) -> list[list[tuple[Line, Span]]]:
    """Return each row's numbers, from the top down. A table's rows stay together."""
    layout, read, _ = page
    cells, best = layout.columns, max((line.score for line in read), default=0)
    rows = [
        (
            row[0].y,
            [
                (
                    line,
                    span.doubted(min(line.score / _POSSIBLE, 1)),
                )
                for line in row
                for span in read[line]
                if line.score >= min(_score_needed(span), best)
                and (span.confidence > _CLEAR or stands_out(layout.sheet, line))
            ],
        )
        for row in rows_of([line for line in read if line not in cells])
    ]
    for block in layout.blocks:
        said, top = entries(page, block), block.grid.corners()[0, 0, 1]
        for _, places in groupby(said, lambda place: place[0]):
            row = [
                (block.lines[place], span) for place in places for span in said[place]
            ]
            rows.append((top, row))
    if layout.blocks:
        rows.sort(key=lambda row: row[0])
    return [row for _, row in rows]


def _score_needed(span: Span) -> float:
    """Specks and the edges of things read as one mark, or as a row of ones."""
    if len(span.text) == 1 or not span.text.strip("1?.,-"):
        return _CLEAR_DIGIT if clarity([span]) > 0.9 else _SURE
    return _POSSIBLE if span.confidence > 0.5 else _LIKELY


def _box(
    line: Line, span: Span, sheet: Sheet, picture: Picture
) -> tuple[int, int, int, int]:
    ys, reach = (line.y_at(span.left), line.y_at(span.right)), 0.65 * line.height
    slack = 0.15 * line.height
    corners = np.array(
        [[span.left - slack, min(ys) - reach], [span.right + slack, max(ys) + reach]]
    )
    inside = np.sort(sheet.in_picture(corners), axis=0) * picture.scale
    x0, y0, x1, y1 = np.rint(inside).astype(int).ravel().tolist()
    return x0, y0, x1, y1
