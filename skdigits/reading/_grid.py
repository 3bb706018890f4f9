"""A table's grid: its borders, from rules where it has them and else from alignment."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from skdigits.reading._alignment import (
    Words,
    column_borders,
    levelled,
    row_borders,
)
from skdigits.reading._flattening import Flattening
from skdigits.reading._ink import Line
from skdigits.reading._rulings import Rule, Segments, straightened

# A wall of a cell is there if a rule covers this share of it.
_WALL = 0.6
# A rule has walls along this share of the longest one.
_LONG = 0.3
# Rules that run on by this share of a usual cell, past the last one, make another cell.
_OVERHANG = 0.6
# In heights of the writing: the space within a double rule, and the gap between columns
# in a ruled band. Without rules, a gap is measured against the widest, within bounds.
_THIN, _GAP_IN_A_BAND, _LOOSE_GAPS = 0.45, 0.6, (0.35, 1.1)
# A band is thin below this share of the usual one.
_SLIVER = 0.5
# Rows that lie apart by this many times the usual distance belong to different tables.
_APART = 3.5


class Grid(NamedTuple):
    """The borders of the columns ``xs`` and the rows ``ys``, on a flattened sheet.

    ``rules`` are those that run down and those that run across.
    """

    flattening: Flattening
    xs: np.ndarray
    ys: np.ndarray
    rules: Sequence[Sequence[Rule]] = ((), ())

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ys) - 1, len(self.xs) - 1

    def corners(self) -> np.ndarray:
        """Return the cells' corners on the sheet, as ``(rows + 1, columns + 1, 2)``."""
        return self.flattening.bent(np.stack(np.meshgrid(self.xs, self.ys), axis=-1))

    def holds(self, words: Words) -> np.ndarray:
        """Tell which words have their middle inside the grid."""
        across = (self.xs[0] < words.x) & (words.x < self.xs[-1])
        return across & (self.ys[0] < words.y) & (words.y < self.ys[-1])

    def places(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the row and the column that lie nearest to each flat point."""
        return np.searchsorted(self.ys[1:-1], y), np.searchsorted(self.xs[1:-1], x)

    def openings(self, axis: int) -> np.ndarray:
        """Tell where an inner rule, which is clear elsewhere, leaves out a cell's wall.

        The result has a row for each inner border on ``axis``.
        """
        borders, along = (self.xs, self.ys) if axis == 0 else (self.ys, self.xs)
        by_place = {rule.at: rule for rule in self.rules[axis]}
        result = np.zeros((len(borders) - 2, len(along) - 1), bool)
        for i, at in enumerate(borders[1:-1]):
            if at in by_place:
                result[i] = by_place[at].coverage(along) < _WALL
        return result

    def without_slivers(self, words: Words) -> Self:
        """Drop thin, all but empty bands: at the edge, or beside a doubtful rule."""
        both, places = [self.xs, self.ys], self.places(words.x, words.y)[::-1]
        for axis, (borders, along) in enumerate(
            [(self.xs, self.ys), (self.ys, self.xs)]
        ):
            sizes = np.diff(borders)
            filled = np.bincount(np.unique(places, axis=1)[axis], minlength=len(sizes))
            walls = {r.at: r.coverage(along).mean() for r in self.rules[axis]}
            dropped = []
            for i in np.flatnonzero(sizes < _SLIVER * np.median(sizes)):
                weaker = min((i, i + 1), key=lambda j: walls.get(borders[j], 0))
                if i in (0, len(sizes) - 1) and not filled[i]:
                    dropped.append(i + (i > 0))
                elif filled[i] < len(along) / 4 and 0 < weaker < len(sizes):
                    dropped += [weaker] * int(walls.get(borders[weaker], 0) < 0.8)
            both[axis] = np.delete(borders, np.array(dropped, int))
        return self._replace(xs=both[0], ys=both[1])

    def with_headings(self, words: Words) -> Self:
        """Add the row above the grid, if that has a heading over most columns."""
        usual = np.median(np.diff(self.ys))
        above = words.only((self.ys[0] - usual < words.y) & (words.y < self.ys[0]))
        first, last = np.searchsorted(self.xs, [above.left, above.right])
        inside = (first == last) & (first > 0) & (first < len(self.xs))
        if inside.sum() < 0.7 * len(first) or len(set(first[inside])) < max(
            2, self.shape[1] / 2
        ):
            return self
        top = (above.y - above.height)[inside].min()
        return self._replace(ys=np.append(min(top, self.ys[0] - usual), self.ys))

    def aligned(
        self, words: Words, numbers_among: Callable[[np.ndarray], np.ndarray]
    ) -> Self:
        """Divide the bands between rules that hold several rows or columns.

        ``numbers_among`` takes the indices of words, and keeps those of numbers.
        """
        ys = [*self.ys]
        rows, columns = self.places(words.x, words.y)
        for row in np.flatnonzero(np.bincount(rows) >= 3):
            band = np.flatnonzero(rows == row)
            borders = row_borders(words.only(band))
            places = np.column_stack([columns, np.searchsorted(borders, words.y)])
            # Words that stand below each other may be one heading that wraps.
            if _is_stacked(places[band]) and _is_stacked(places[numbers_among(band)]):
                ys += [*borders]
        grid, xs = self._replace(ys=np.sort(ys)), [*self.xs]
        rows, _ = grid.places(words.x, words.y)
        for column in np.flatnonzero(np.bincount(columns) >= 4):
            strip, within = words.only(columns == column), rows[columns == column]
            for border in column_borders(strip, within, _GAP_IN_A_BAND):
                both = set(within[strip.x < border]) & set(within[strip.x > border])
                if len(both) >= max(2, 0.4 * len(set(within))):
                    xs.append(border)
        return grid._replace(xs=np.sort(xs))


def _is_stacked(places: np.ndarray) -> bool:
    """Tell from the words' columns and lines whether most columns have several."""
    _, depths = np.unique(np.unique(places, axis=0)[:, 0], return_counts=True)
    return bool(depths.sum() >= 3 and np.median(depths) >= 2)


def ruled_grid(segments: Segments, pixel: float, height: float) -> Grid | None:
    """Return the grid of a network of rules, around writing of about this height."""
    if not all(segments) or sum(map(len, segments)) < 4:
        return None
    flattening, rules = straightened(segments, pixel)
    for _ in range(2):
        borders = [_borders(rules[a], rules[1 - a], height) for a in (0, 1)]
        if min(map(len, borders)) < 2:
            return None
        rules = [_long(rules[a], borders[1 - a], height) for a in (0, 1)]
        if not all(rules):
            return None
    xs, ys = (_borders(rules[a], rules[1 - a], height) for a in (0, 1))
    return Grid(flattening, xs, ys, rules) if min(len(xs), len(ys)) >= 2 else None


def _borders(
    rules: Sequence[Rule], crossing: Sequence[Rule], height: float
) -> np.ndarray:
    """Return the rules' places, as far as the ``crossing`` rules reach."""
    at = np.array([rule.at for rule in rules])
    usual = np.median(np.diff(at)) if len(at) > 2 else 2 * height
    slack = max(_OVERHANG * min(usual, 4 * height), height)
    starts = np.sort([rule.stretches.min() for rule in crossing])
    ends = np.sort([rule.stretches.max() for rule in crossing])
    # A band at the edge needs two rules along it, such as a title's frame has.
    second = min(1, len(crossing) - 1)
    at = at[(starts[second] - slack < at) & (at < ends[-1 - second] + slack)]
    if not len(at):
        return at
    first, last = np.quantile(starts, 0.4), np.quantile(ends, 0.6)
    whole = slack / _OVERHANG
    before = [min(first, at[0] - whole)] * int(at[0] - first > slack)
    after = [max(last, at[-1] + whole)] * int(last - at[-1] > slack)
    return np.concatenate([before, at, after])


def _long(rules: Sequence[Rule], borders: np.ndarray, height: float) -> list[Rule]:
    """Return the rules that wall many cells, with double ones as one."""
    lengths = [np.diff(borders) @ (r.coverage(borders) > _WALL) for r in rules]
    kept: list[Rule] = []
    for i in np.argsort(lengths)[::-1]:
        near = [
            j
            for j, other in enumerate(kept)
            if abs(other.at - rules[i].at) < _THIN * height
        ]
        if near:
            both = np.vstack([kept[near[0]].stretches, rules[i].stretches])
            kept[near[0]] = kept[near[0]]._replace(stretches=both)
        elif lengths[i] > _LONG * max(lengths):
            kept.append(rules[i])
    return sorted(kept, key=lambda rule: rule.at)


def _between_numbers(glyphs: Words, rows: np.ndarray, narrow: bool) -> np.ndarray:
    """Return the gaps between columns, without those inside numbers of a wide hand."""
    borders = column_borders(glyphs, rows, 0)
    if not len(borders):
        return borders
    _, rows = np.unique(rows, return_inverse=True)
    columns = np.searchsorted(borders, glyphs.x)
    starts = np.full((rows.max() + 1, len(borders) + 1), np.nan)
    ends = starts.copy()
    np.fmin.at(starts, (rows, columns), glyphs.left)
    np.fmax.at(ends, (rows, columns), glyphs.right)
    gaps = np.ma.median(np.ma.masked_invalid(starts[:, 1:] - ends[:, :-1]), axis=0)
    gaps = gaps.filled(0) / np.median(glyphs.height)
    if not narrow:
        # Any doubtful gap makes them numbers in a wide hand.
        is_wide = gaps > _LOOSE_GAPS[1]
        return borders[is_wide & (gaps[~is_wide].max(initial=0) < _LOOSE_GAPS[1] / 2)]
    least = np.clip(0.3 * gaps.max(), *_LOOSE_GAPS)
    return borders[(gaps > least) & (gaps.max() > 2 * _LOOSE_GAPS[0])]


def loose_grids(
    lines: Sequence[Line], guides: Sequence[np.ndarray], narrow: bool
) -> Iterator[Grid]:
    """Yield a grid for each block of glyphs that stand in rows and columns.

    The gaps between columns may be ``narrow``, as they are in a matrix.
    """
    if len(lines) < 4:
        return
    flattening = levelled(lines, guides)
    words = Words.of(lines, flattening)
    rows = np.searchsorted(row_borders(words), words.y)
    used = np.unique(rows)
    levels = np.array([np.median(words.y[rows == row]) for row in used])
    if len(levels) < 2:
        return
    pitch = np.median(np.diff(levels))
    cuts = np.flatnonzero(np.diff(levels) > _APART * pitch) + 1
    for first, stop in pairwise([0, *cuts, len(used)]):
        inside = np.isin(rows, used[first:stop])
        block, middles = words.only(inside), levels[first:stop]
        inner = _between_numbers(block, rows[inside], narrow)
        if len(inner) and len(middles) > 1:
            height = np.median(block.height)
            room = min(pitch / 2, 1.2 * height)
            xs = [block.left.min() - height / 2, *inner, block.right.max() + height / 2]
            between = (middles[1:] + middles[:-1]) / 2
            ys = [middles[0] - room, *between, middles[-1] + room]
            yield Grid(flattening, np.array(xs), np.array(ys))
