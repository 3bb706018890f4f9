"""A table's rules: from the finder's answers to segments, and from those to lines.

An ``axis`` is the coordinate that a rule fixes: 0 for rules down, 1 for those across.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import expit

from skdigits.reading._finder import ACROSS, CELL, DOWN, Level
from skdigits.reading._flattening import Flattening

_LIKELY = 0.35
# In the finder's cells: the shortest segment, and the widest gap within one network.
_SHORTEST, _BRIDGED = 3, 3
# Segments are one rule if they lie within this many of the level's pixels.
_TOGETHER = 4.5
# Of a set of rules, this share has to differ from the paper by the second number.
_DRAWN, _FAINTEST = 0.4, 0.03

#: The points of each segment, for those that run down and those that run across.
Segments = tuple[list[np.ndarray], list[np.ndarray]]


class Rule(NamedTuple):
    """A straight rule ``at`` one coordinate, with the ends of its ``stretches``."""

    at: float
    stretches: np.ndarray

    def coverage(self, borders: np.ndarray) -> np.ndarray:
        """Return the share of the way between each two borders that the rule covers."""
        starts, ends = self.stretches.T[..., None]
        shared = np.minimum(ends, borders[1:]) - np.maximum(starts, borders[:-1])
        return (shared.clip(min=0).sum(axis=0) / np.diff(borders)).clip(max=1)


def networks(level: Level) -> Iterator[Segments]:
    """Yield the segments of each set of rules that hang together."""
    rows, columns, _ = level.cells.shape
    down = expit(level.cells[..., DOWN]).reshape(rows, -1).T
    across = expit(level.cells[..., ACROSS]).swapaxes(1, 2).reshape(-1, columns)
    both = list(_segments(down)), list(_segments(across))
    both = [points[:, ::-1] for points in both[0]], both[1]
    drawn = np.zeros((rows, columns), bool)
    for points in (*both[0], *both[1]):
        drawn[*(points[:, ::-1] // CELL).astype(int).T] = True
    labels, count = ndimage.label(ndimage.maximum_filter(drawn, _BRIDGED))
    groups: list[Segments] = [([], []) for _ in range(count)]
    for axis, segments in enumerate(both):
        for points in segments:
            label = labels[*(points[0, ::-1] // CELL).astype(int)]
            groups[label - 1][axis].append(points * level.pixel)
    grey = np.asarray(level.sheet.grey)
    for group in groups:
        # The finder also sees rules that show through, or only an alignment suggests.
        lengths = [
            (
                len(points),
                len(points) * _is_drawn(grey, points, axis, level.pixel.max()),
            )
            for axis, segments in enumerate(group)
            for points in segments
        ]
        whole, drawn_length = np.sum(lengths, axis=0)
        if drawn_length > _DRAWN * whole:
            yield group


def _is_drawn(grey: np.ndarray, points: np.ndarray, axis: int, pixel: float) -> bool:
    """Tell whether the picture has a ridge or an edge along most of a segment."""
    across = np.linspace(-3, 3, 13)[:, None] * pixel * np.eye(2)[axis]
    places = np.moveaxis(points[:: len(points) // 16 + 1, None] + across - 0.5, -1, 0)
    profiles = ndimage.map_coordinates(grey, places[::-1], order=1, mode="nearest")
    return bool(np.ptp(np.median(profiles - profiles[:, :1], axis=0)) > _FAINTEST)


def _segments(odds: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the middle line of each ridge that runs from left to right."""
    labels, _ = ndimage.label(odds > _LIKELY, np.ones((3, 3)))
    for number, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        if columns.stop - columns.start >= _SHORTEST:
            weights = odds[rows, columns] * (labels[rows, columns] == number)
            ys = (
                (np.arange(rows.start, rows.stop) + 0.5) @ weights / weights.sum(axis=0)
            )
            xs = np.arange(columns.start, columns.stop) + 0.5
            yield np.column_stack([xs * CELL, ys * CELL / 2])


def straightened(
    segments: Segments, pixel: float
) -> tuple[Flattening, list[list[Rule]]]:
    """Return coordinates that make segments straight, and the rules on each axis."""
    flattening = Flattening.around(np.vstack([*segments[0], *segments[1]]))
    for axis, parts in enumerate(segments):
        flattening = flattening.fitted(axis, parts, pixel)
        # Segments that have turned out to be one rule say more together.
        for _ in range(2):
            groups = _in_line([flattening.flat(p) for p in parts], axis, pixel)
            joined = [np.vstack([parts[i] for i in group]) for group in groups]
            flattening = flattening.fitted(axis, joined, pixel)
    if not segments[0]:  # Columns stand at right angles to the rows.
        flattening.coefficients[0, 0] = -flattening.coefficients[1, 0]
    rules = []
    for axis, parts in enumerate(segments):
        flat = [flattening.flat(points) for points in parts]
        groups = _in_line(flat, axis, pixel)
        rules.append([_rule([flat[i] for i in group], axis, pixel) for group in groups])
    return flattening, rules


def _in_line(flat: Sequence[np.ndarray], axis: int, pixel: float) -> list[list[int]]:
    """Group segments around the longest ones, in the order of their places."""
    places = np.array([points[:, axis].mean() for points in flat])
    groups: dict[int, list[int]] = {}
    for i in np.argsort([-len(points) for points in flat]).tolist():
        leaders = list(groups)
        apart = abs(places[leaders] - places[i])
        is_near = len(leaders) and apart.min() < _TOGETHER * pixel
        groups.setdefault(leaders[apart.argmin()] if is_near else i, []).append(i)
    return [groups[i] for i in sorted(groups, key=places.__getitem__)]


def _rule(flat: Sequence[np.ndarray], axis: int, pixel: float) -> Rule:
    ends = np.array([points[[0, -1], 1 - axis] for points in flat])
    at = float(np.median(np.vstack(flat)[:, axis]))
    return Rule(at, ends + np.array([-0.5, 0.5]) * CELL * pixel)
