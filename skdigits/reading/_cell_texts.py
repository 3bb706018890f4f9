"""From the cells of a picture's tables to what they say."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from skdigits.reading._cells import Place
from skdigits.reading._decoding import Decoder, Span, clarity
from skdigits.reading._finder import CELL, WRITING
from skdigits.reading._grid import Grid
from skdigits.reading._ink import Line
from skdigits.reading._layout import Block, Layout
from skdigits.reading._loading import Picture
from skdigits.reading._patterns import Pattern
from skdigits.reading._upright import Upright, upright

# The finder's scores from which a cell has writing: any, and a number that reads well.
_SURE, _POSSIBLE = 0.7, 0.5
# Against a filled cell's contrast: the most that bare paper has, and that of ink.
_INKED = 0.4, 0.8
# A column has a form if so many of its numbers share it, and this share of them.
_MANY, _MOST = 5, 0.7
# The confidence from which an odd cell takes that form: with decimals, and without.
_FITS = 0.4, 0.9
# The odds that an odd cell is what it seems.
_ODD = 0.9


class Cells(NamedTuple):
    """A table as plain arrays, which a worker can make without pandas."""

    text: np.ndarray
    confidence: np.ndarray
    corners: np.ndarray


def read_cells(decoder: Decoder, picture: Picture) -> list[Cells]:
    """Read the tables of a picture."""
    page, tables = upright(decoder, picture, as_tables=True), []
    sheet = page.layout.sheet
    for block in page.layout.blocks:
        text, confidence = texts_of(_conformed(decoder, page, block), block)
        corners = sheet.in_picture(block.grid.corners())
        # The words of prose may happen to stand below each other.
        if any(block.grid.rules) or (~np.isin(text, ["", "?"])).sum(axis=0).max() >= 2:
            tables.append(Cells(text, confidence * page.odds, corners * picture.scale))
    return tables


def texts_of(page: Upright, block: Block) -> tuple[np.ndarray, np.ndarray]:
    """Return the text of each of a table's cells, and its confidence."""
    text, confidence = np.full(block.grid.shape, "", object), np.ones(block.grid.shape)
    for place, (span, *_) in entries(page, block).items():
        text[place] = "?" if "?" in span.text else span.text
        # A number with a second line in its cell is not all that the cell says.
        is_whole = text[place] == "?" or not block.others.get(place)
        confidence[place] = (span if is_whole else span.doubted()).confidence
    is_filled, contrast = text != "", _contrasts(page.layout, block)
    contrast /= np.median(contrast[is_filled]) + 1e-6 if is_filled.any() else 1
    # What is both faint and unclear shows through from the back.
    is_unclear = (confidence < 0.5) | (text == "?") & (confidence < 0.95)
    text[is_unclear & (contrast < _INKED[0])] = ""
    # Ink that nothing was made of, such as tiny print, leaves a cell in doubt too.
    doubt = np.maximum(
        _traces(page.layout, block) ** 3, np.interp(contrast, _INKED, [0, 0.5])
    )
    doubt[is_filled] = np.maximum(doubt[is_filled], 0.5)
    return text, np.where(text == "", 1 - doubt, confidence)


def _conformed(decoder: Decoder, page: Upright, block: Block) -> Upright:
    """Read the odd cells of a column again, in the form that most of its others have.

    That recovers a faint decimal mark, and drops a stray one. Odd cells stay in doubt.
    """
    spans = dict(page.spans)
    by_column: dict[int, dict[Line, int | None]] = defaultdict(dict)
    for place, (span, *_) in entries(page, block).items():
        if (
            not {"?", "½"} & set(span.text)
            and not {place[1], None} & decoder.patterns.keys()
        ):
            by_column[place[1]][block.lines[place]] = _decimals(span.text)
    for decimals in by_column.values():
        ((usual, count),) = Counter(decimals.values()).most_common(1)
        if usual is None or count < max(_MANY, _MOST * len(decimals)):
            continue
        odd = [line for line, places in decimals.items() if places != usual]
        form = Pattern(rf"-?\d*[.,]\d{{{usual}}}" if usual else r"-?\d+")
        again = decoder._replace(patterns={0: form}).read(
            page.layout.sheet, odd, [0] * len(odd)
        )
        for line, fitting in zip(odd, again, strict=True):
            (span,) = fitting if clarity(fitting) > _FITS[not usual] else spans[line]
            spans[line] = [span.doubted(_ODD)]
    return page._replace(spans=spans)


def _decimals(text: str) -> int | None:
    """Return how many digits follow an amount's last mark, or None if it is none."""
    if not re.fullmatch(r"-?[\d.,]+", text):
        return None
    return 0 if text.lstrip("-").isdigit() else len(re.split("[.,]", text)[-1])


def entries(page: Upright, block: Block) -> dict[Place, list[Span]]:
    """Return what each cell with writing says."""
    return {
        place: spans
        for place, line in block.lines.items()
        if (spans := page.spans[line])
        and line.score > (_POSSIBLE if clarity(spans) > 0.5 else _SURE)
    }


def _traces(layout: Layout, block: Block) -> np.ndarray:
    """Return the finder's best odds of writing in the middle of each cell."""
    points = _inner_points(block.grid, 5)
    best = np.zeros(points.shape[:-1])
    for level in layout.levels:
        places = points / level.pixel // CELL
        best = np.maximum(best, expit(_at(level.cells[..., WRITING], places)))
    return best.max(axis=(1, 3))


def _contrasts(layout: Layout, block: Block) -> np.ndarray:
    """Return how much the middle of each cell varies, from one point to the next."""
    grey = _at(np.asarray(layout.sheet.grey), _inner_points(block.grid, 12))
    return abs(np.diff(grey, axis=3)).max(axis=(1, 3))


def _inner_points(grid: Grid, count: int) -> np.ndarray:
    """Return points in each cell, as ``(rows, count, columns, count, 2)``."""
    shares, at = np.linspace(0.27, 0.73, count), grid.corners()
    down, across = shares[:, None, None, None], shares[:, None]
    edges = at[:, None, :-1, None] * (1 - across) + at[:, None, 1:, None] * across
    return edges[:-1] * (1 - down) + edges[1:] * down


def _at(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, y = np.moveaxis(points.astype(int), -1, 0)
    return image[y.clip(0, len(image) - 1), x.clip(0, image.shape[1] - 1)]
