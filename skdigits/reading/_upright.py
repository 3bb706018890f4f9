"""Reading all of a picture's lines, after turning it the way that its writing shows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from skdigits.reading._decoding import Decoder, Span, clarity
from skdigits.reading._finder import weight
from skdigits.reading._ink import Line, Sheet
from skdigits.reading._layout import Layout, TooManyCells, lay_out
from skdigits.reading._loading import Picture

# So many of a page's lines decide which way is up.
_SAMPLE = 16
# Turning over is tried if less than this share of the marks are clear digits.
_POOR = 0.5
# A quarter turn is tried from this share of writing that seems to run down.
_MAY_BE_SIDEWAYS = 0.15
# A picture is turned over if it then has this many times the clear digits, and more.
_FACTOR, _MORE_DIGITS = 1.5, 1.3
# Each digit that reads clearly one way up only multiplies that way's odds by this.
_ODDS_PER_DIGIT = 8.0
# Below this confidence, a cell is also tried with its light and dark swapped.
_UNREAD = 0.4
# A picture is cut tightly if its writing has this share of its height, or if it is this
# low and shows strong ink but no writing.
_TIGHT, _STRIP = 0.68, 160


class Upright(NamedTuple):
    """A layout, the numbers on each of its lines, and the odds that it is upright."""

    layout: Layout
    spans: dict[Line, list[Span]]
    odds: float = 1.0


def upright(decoder: Decoder, picture: Picture, *, as_tables: bool = False) -> Upright:
    """Read a picture. It stays as it lies, unless its writing speaks against that.

    Reading it ``as_tables`` takes each cell for one number, and leaves out the rest.
    """
    try:
        return _upright(decoder, Sheet(picture.grey(), picture.detail), as_tables)
    except TooManyCells as error:
        raise ValueError(f"{picture.name} cannot be read: {error}") from error


def _upright(decoder: Decoder, sheet: Sheet, as_tables: bool) -> Upright:
    def laid_out(turns: int) -> Layout:
        return lay_out(sheet.turned(turns) if turns else sheet, decoder, as_tables)

    def read(layout: Layout, odds: float = 1.0) -> Upright:
        return Upright(layout, _spans(decoder, layout, as_tables), odds)

    layout = laid_out(0)
    if _is_cut_tightly(layout):
        # At the very edge, a 1 looks like the wall of a cell.
        sheet = sheet.with_margin(margin := min(sheet.size) // 3 + 1)
        lines = [
            o._replace(left=o.left + margin, right=o.right + margin, y=o.y + margin)
            for o in layout.lines
        ]
        is_whole = lines and not layout.blocks
        layout = layout._replace(sheet=sheet, lines=lines) if is_whole else laid_out(0)
    odds = 1.0
    if layout.sideways > _MAY_BE_SIDEWAYS:
        turned, unturned = laid_out(1), _evidence(decoder, layout, False)
        ways = [_evidence(decoder, turned, over) for over in (False, True)]
        *_, second, best = sorted([unturned, *ways])
        odds = 1 / (1 + _ODDS_PER_DIGIT ** (second - best))
        if max(ways) > (
            unturned if layout.sideways > 0.5 else _FACTOR * unturned + _MORE_DIGITS
        ):
            return read(turned if ways[0] > ways[1] else laid_out(3), odds)
    as_it_lies = read(layout, odds)
    spans = [span for spans in as_it_lies.spans.values() for span in spans]
    if _clear_digits(spans) > _POOR * sum(
        len(span.text.strip(".,-")) for span in spans
    ):
        return as_it_lies
    needed = (_evidence(decoder, layout, True) - _MORE_DIGITS) / _FACTOR
    if needed > 0 and needed > _evidence(decoder, layout, False):
        return read(laid_out(2))
    return as_it_lies


def _is_cut_tightly(layout: Layout) -> bool:
    """Tell whether a picture is no higher than its writing, which may hide it."""
    sheet = layout.sheet
    if layout.all_lines:
        return max(line.height for line in layout.all_lines) > _TIGHT * sheet.height
    return bool(sheet.height < _STRIP and np.ptp(np.asarray(sheet.grey)) > 0.5)


def _spans(decoder: Decoder, layout: Layout, as_tables: bool) -> dict[Line, list[Span]]:
    sheet, cells = layout.sheet, layout.columns
    columns = cells if as_tables else dict.fromkeys(layout.all_lines)
    spans = dict(
        zip(columns, decoder.read(sheet, [*columns], [*columns.values()]), strict=True)
    )
    # On a coloured band, the finder may take dark writing for light, or the reverse.
    unread = [line for line in cells if clarity(spans[line]) < _UNREAD]
    inverted = [line._replace(is_light=not line.is_light) for line in unread]
    for line, other, said in zip(
        unread, inverted, decoder.glance(sheet, inverted), strict=True
    ):
        if clarity(said) > 1 - _UNREAD / 2:
            (spans[line],) = decoder.read(sheet, [other], [columns[line]])
    return spans


def _evidence(decoder: Decoder, layout: Layout, turned_over: bool) -> float:
    """Return the number of clear digits in a sample of the lines."""
    sheet, lines = layout.sheet, sorted(layout.all_lines, key=weight)[::-1]
    lines = lines[:: len(lines) // _SAMPLE + 1]
    if turned_over and lines:
        sheet, lines = sheet.turned(2), [_turned_over(line, sheet) for line in lines]
    return _clear_digits(
        span for spans in decoder.glance(sheet, lines) for span in spans
    )


def _clear_digits(spans: Iterable[Span]) -> float:
    return sum(
        span.confidence * sum(map(str.isdigit, span.text))
        for span in spans
        if "?" not in span.text
    )


def _turned_over(line: Line, sheet: Sheet) -> Line:
    width, height = sheet.size
    return line._replace(
        left=width - line.right,
        right=width - line.left,
        y=height - line.y,
        start=width - line.stop,
        stop=width - line.start,
    )
