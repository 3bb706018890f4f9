"""From the lines of a picture to its text: numbers, their boxes, and their order."""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from skdigits.preprocessing._finder import find_lines
from skdigits.preprocessing._ink import Line, Sheet
from skdigits.preprocessing._loading import Picture
from skdigits.reading._decoding import Decoder, Span

# The finder's scores from which a line is kept: any line, one of several marks, and one
# that also reads clearly. The best line of a picture is always kept.
_SURE, _LIKELY, _POSSIBLE = 0.85, 0.8, 0.6


@dataclass(frozen=True)
class Number:
    """One number in a picture.

    Attributes
    ----------
    text : str
        Digits, points, commas and dashes, with ``?`` for any other mark.
    box : tuple of int
        Left, top, right and bottom, in pixels of the upright picture.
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


def rows_of(sheet: Sheet) -> list[list[Line]]:
    """Return a picture's runs of writing: in rows, each from left to right."""
    lines = find_lines(sheet)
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
    return [sorted(row) for row in rows]


def read_picture(decoder: Decoder, picture: Picture) -> Reading:
    """Read all numbers of a picture."""
    sheet = Sheet(picture.grey())
    rows = rows_of(sheet)
    best = max((line.score for row in rows for line in row), default=0)
    found = []
    for row_number, row in enumerate(rows):
        for line in row:
            for span in decoder.read_line(sheet, line):
                if line.score >= min(_score_needed(span), best):
                    box = _box(line, span.left, span.right, picture)
                    found.append(Number(span.text, box, span.confidence, row_number))
    by_line = [
        list(numbers) for _, numbers in groupby(found, lambda number: number.line)
    ]
    return Reading(
        "\n".join(" ".join(number.text for number in numbers) for numbers in by_line),
        tuple(
            replace(number, line=i)
            for i, numbers in enumerate(by_line)
            for number in numbers
        ),
        float(np.prod([number.confidence for number in found])) if found else 0.0,
    )


def _score_needed(span: Span) -> float:
    """Specks and the edges of things read as one mark, or as a row of ones."""
    if len(span.text) == 1 or not span.text.strip("1?.,-"):
        return _SURE
    return _POSSIBLE if span.confidence > 0.5 else _LIKELY


def _box(
    line: Line, left: float, right: float, picture: Picture
) -> tuple[int, int, int, int]:
    ys, reach = (line.y_at(left), line.y_at(right)), 0.65 * line.height
    slack = 0.15 * line.height
    corners = np.array(
        [[left - slack, min(ys) - reach], [right + slack, max(ys) + reach]]
    )
    inside = corners.clip(0, picture.planes.shape[:0:-1]) * picture.scale
    x0, y0, x1, y1 = np.rint(inside).astype(int).ravel().tolist()
    return x0, y0, x1, y1
