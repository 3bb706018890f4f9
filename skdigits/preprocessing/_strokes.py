"""Picking the digit's strokes from among specks, ruled lines and the page's edges."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from skdigits.preprocessing._paper import SMALL, centrality
from skdigits.preprocessing._ruling import ruling

# Ink must darken the paper by this share, and stand this far above its grain.
_FAINTEST, _ABOVE_GRAIN = 0.03, 5.0
_UNMISTAKABLE = 0.12
_EIGHT_WAYS = np.ones((3, 3), dtype=bool)


def find_digit(ink: np.ndarray) -> np.ndarray | None:
    """Return the digit's strokes, from 0 to 1 and tightly cropped, or ``None``."""
    if max(ink.shape) <= SMALL:
        return _strokes(ink, min(_grain(ink, 0.1, 0.25)[1], 0.2), soft=True)
    level, floor = _grain(ink, 0.25, 0.5)
    ink = (ink - level).clip(min=0)
    lines = ruling(ink, floor / 2)
    rest = (ink - 1.25 * lines).clip(min=0)
    digit = _strokes(rest, floor)
    # In a tight crop, the digit's own strokes run from side to side.
    strong = lines > max(0.5 * ink.max(), floor)
    if strong.any():
        if digit is None:
            is_own = ndimage.label(strong)[1] == 1 and strong.any(axis=1).mean() > 0.9
        else:
            extent = np.ptp(np.nonzero(rest > rest.max() / 2), axis=1)
            is_own = max(extent / ink.shape) > 0.85
        if is_own and not _repeats(strong):
            return _strokes((ink - 1.25 * lines * ~strong).clip(min=0), floor)
    return digit


def _repeats(lines: np.ndarray) -> bool:
    """Whether there are more parallel lines than any digit has."""
    middles = lines[len(lines) // 3], lines[:, lines.shape[1] // 3]
    return max(ndimage.label(cut)[1] for cut in middles) > 2


def _grain(ink: np.ndarray, lower: float, upper: float) -> tuple[float, float]:
    """Return the bare paper's level, and how far above it real ink begins."""
    low, high = np.quantile(ink[:: 1 + len(ink) // 200], [lower, upper])
    return float(high), max(_FAINTEST, _ABOVE_GRAIN * 1.5 * float(high - low))


def _strokes(ink: np.ndarray, floor: float, soft: bool = False) -> np.ndarray | None:
    if ink.max() < 1.5 * floor:
        return None
    weights = centrality(ink.shape)
    # The first guess at the pen's strength may be a table edge's. The second is
    # taken from the strokes that the first one found.
    strength = float((ink * weights).max())
    for _ in range(2):
        chosen = _main_group(ink, max(0.25 * strength, 0.7 * floor), weights)
        if not chosen.any():
            return None
        strength = float(np.quantile(ink[chosen], 0.9))
    (box,) = ndimage.find_objects(chosen.astype(np.uint8))
    ink, chosen = ink[box], chosen[box]
    if max(ink.shape) < max(4, 0.02 * max(weights.shape)) or strength < floor:
        return None
    # What is faint, and blurred or flat, is a crease or a shadow.
    if strength < _UNMISTAKABLE and not soft:
        sharp = ndimage.white_tophat(np.pad(ink, 5, mode="edge"), 11)[5:-5, 5:-5]
        blurred = np.median(sharp[chosen]) < 0.5 * np.median(ink[chosen])
        if blurred or ink.shape[1] > 2 * ink.shape[0]:
            return None
    if soft:
        return (ink / strength).clip(max=1) * ndimage.binary_dilation(
            chosen, _EIGHT_WAYS
        )
    # Judged by the ink nearby, a stroke is as wide where the pen pressed lightly.
    nearby = ndimage.maximum_filter(ink, max(ink.shape) // 16 + 3)
    return (chosen & (ink > 0.4 * np.minimum(nearby, strength))).astype(np.float32)


def _main_group(ink: np.ndarray, threshold: float, weights: np.ndarray) -> np.ndarray:
    """Mark the weightiest stroke, and the others that lie close enough to belong."""
    labels, count = ndimage.label(ink > threshold, _EIGHT_WAYS)
    if not count:
        return labels > 0
    y, x = np.nonzero(labels)
    owner = labels[y, x] - 1
    mass = np.bincount(owner, ink[y, x])
    margin = max(ink.shape) // 100
    at_edge = np.minimum(
        np.minimum(y, ink.shape[0] - 1 - y), np.minimum(x, ink.shape[1] - 1 - x)
    )
    touches = (np.bincount(owner, at_edge <= margin) > 0) & (max(ink.shape) > SMALL)
    score = np.bincount(owner, (ink[y, x] * weights[y, x]) ** 2) * np.where(
        touches, 0.2, 1
    )
    main = int(score.argmax())
    boxes = np.array(
        [[r.start, c.start, r.stop, c.stop] for r, c in ndimage.find_objects(labels)]
    )
    sizes = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    group = np.arange(count) == main
    eligible = (mass > 0.015 * mass[main]) & (touches[main] | ~touches)
    for _ in range(6):
        size = (boxes[group, 2:].max(axis=0) - boxes[group, :2].min(axis=0)).max()
        waiting = (eligible & ~group)[owner]
        if not waiting.any():
            break
        points = np.column_stack([y, x])
        distance = KDTree(points[group[owner]]).query(points[waiting])[0]
        gaps = np.full(count, np.inf)
        np.minimum.at(gaps, owner[waiting], distance)
        # A speck has to lie closer than a whole stroke does.
        joins = gaps < np.minimum(0.3 * size, 1.5 * sizes) + 1.5
        if not joins.any():
            break
        group |= joins
    return np.append(False, group)[labels]
