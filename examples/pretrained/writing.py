"""Setting a text in a hand or a typeface, as the points of its strokes or outlines."""

from typing import NamedTuple

import numpy as np

from skdigits.reading._ink import Line

ALONG = np.linspace(0, 1, 150)[:, None]
NOTHING = np.empty((0, 2))
_FRACTIONS = {"½": "12", "¼": "14", "¾": "34"}


class Writing(NamedTuple):
    """The points of a line's ``glyphs`` and other ``marks``, and glyphs' ``spans``.

    In print, ``glyphs`` are the corners of outlines, which end at ``cuts``.
    """

    glyphs: np.ndarray
    marks: np.ndarray
    spans: np.ndarray
    cuts: np.ndarray | None = None

    def placed(self, x, y, height, slope):
        """Return the writing in pixels, starting at ``(x, y)``, and its Line."""
        turn = np.array([[1, slope], [-slope, 1]]) * height / np.hypot(1, slope)
        glyphs, marks = (points @ turn + [x, y] for points in self[:2])
        spans = x + self.spans * turn[0, 0]
        left, right = spans.min(), spans.max()
        line = Line(left, right, y + slope * ((left + right) / 2 - x), height, slope)
        return Writing(glyphs, marks, spans, self.cuts), line

    def marked(self, points):
        """Return the writing with one more stroke of the pen."""
        return self._replace(marks=np.vstack([self.marks, points]))


def log_uniform(rng, low, high):
    return low * (high / low) ** rng.random()


def curve(start, end, bend=0):
    return start + ALONG * np.subtract(end, start) + ALONG * (1 - ALONG) * bend


def dot(x, y, rng):
    return curve([x, y], [x, y] + rng.normal(0, 0.045, 2))[::10]


def punctuation(mark, is_last, rng):
    if mark == ".":  # Some raise it to the middle of the digits, or above.
        is_raised = rng.random() < 0.28 and not is_last
        return dot(
            0, rng.uniform(-0.25, 0.2) if is_raised else rng.uniform(0.2, 0.55), rng
        )
    if mark == ",":
        start, length = np.array([0, rng.uniform(0.2, 0.5)]), rng.uniform(0.22, 0.6)
        end = start + length * np.array([rng.uniform(-0.6, 0.1), 1])
        return curve(start, end, [rng.uniform(0, 0.3), 0])
    if mark == ":":
        middle, half = rng.uniform(-0.05, 0.15), rng.uniform(0.14, 0.33)
        return np.vstack(
            [dot(rng.normal(0, 0.03), middle + y, rng) for y in (-half, half)]
        )
    if mark == "/":
        half = np.array([rng.uniform(0.02, 0.45), -1]) * rng.uniform(0.62, 1.05)
        return curve(-half, half, rng.normal(0, 0.06, 2)) + [0, rng.normal(0.05, 0.07)]
    start = np.array([0, rng.uniform(-0.1, 0.45)])
    length = log_uniform(rng, 0.28, 2 if is_last else 0.8)
    return curve(start, start + [length, rng.normal(0, 0.04)], rng.normal(0, 0.1, 2))


def _fraction(mark, hand, rng, density):
    """Return two small digits, on either side of a slash or above and below a bar."""
    size = rng.uniform(0.3, 0.85)
    above, below = (hand.get(d, rng, density) - [0, 0.5] for d in _FRACTIONS[mark])
    if mark != "¾" and rng.random() < 0.7:
        above = curve([rng.normal(0, 0.08), -0.5], [0, 0.5])
    above, below = (p * size * np.exp(rng.normal(0, 0.12, 2)) for p in (above, below))
    above, below = (
        p - [(p[:, 0].min() + p[:, 0].max()) / 2, 0] for p in (above, below)
    )
    if rng.random() < 0.12:
        rise = [0, size * rng.uniform(0.6, 0.7)]
        return (
            np.vstack([above - rise, curve([-0.3, 0], [0.3, 0]), below + rise]) * 0.85
        )
    half = np.array([rng.uniform(0.2, 0.8), -1]) * rng.uniform(0.45, 0.85)
    first = [-rng.uniform(0.08, 0.32), -rng.uniform(0.12, 0.4)]
    second = [np.ptp(below[:, 0]) / 2 + rng.uniform(-0.02, 0.2), rng.uniform(0.12, 0.5)]
    slash = curve(-half, half, rng.normal(0, 0.08, 2))
    if rng.random() < 0.35:  # In haste, the pen runs on from the slash into a flat 2.
        below = below * [rng.uniform(0.8, 1.5), rng.uniform(0.6, 1)]
        second = [
            np.ptp(below[:, 0]) / 2 - rng.uniform(0.05, 0.2),
            rng.uniform(0.2, 0.45),
        ]
        slash = np.vstack(
            [slash, curve(-0.7 * half, below[(below @ [1, 1]).argmin()] + second)]
        )
    return np.vstack([above + first, slash, below + second])


def _slashed(zero, rng):
    middle = (zero.min(axis=0) + zero.max(axis=0)) / 2
    half = np.ptp(zero, axis=0) * [1, -1] * rng.uniform([0.3, 0.35], [0.7, 0.68])
    return np.vstack([zero, middle + curve(-half, half)])


def _long_digits(rng):
    """Return the digits that a hand lets hang below the line, or stand above it."""
    if rng.random() > 0.2:
        return {}
    odds = {"9": 0.9, "7": 0.85, "4": 0.4, "3": 0.3, "5": 0.3, "6": 0.6, "8": 0.35}
    longer = rng.uniform(1.15, 2.2)
    return {
        digit: longer ** rng.uniform(0.6, 1) * (-1 if digit in "68" else 1)
        for digit, share in odds.items()
        if rng.random() < share
    }


def write(text, hand, rng, density=None, pitch=None):
    """Set a text around y=0 and from x=0: freely, or with each mark a ``pitch`` on."""
    if hand.is_print:
        return _typeset(text, hand, rng, pitch)
    is_row, is_word = len(text) > 1, text.isalpha()
    # A neat hand's strokes are as straight and upright as a printed box.
    loose = 1 if rng.random() < (0.75 if is_row else 0.6) else 0.15
    loose = rng.uniform(0, 0.4) if hand.is_neat else loose
    stretch, slant = log_uniform(rng, 0.66, 1.5), loose * rng.normal(0.19, 0.23)
    gap = rng.normal(0.12, 0.11) if rng.random() < 0.87 else rng.uniform(0.3, 1.1)
    gap = rng.uniform(-0.08, 0.2) if is_word else gap
    slant *= 0.5 if pitch else 1
    unsteady = rng.uniform(0.03, 0.14 if rng.random() < 0.85 else 0.25) * is_row
    unsteady *= loose if hand.is_neat else 1
    joined, slashes = rng.random() < 0.2 and not pitch, rng.random() < 0.06
    small_zeros = rng.uniform(0.55, 1) if rng.random() < 0.3 and is_row else 1
    long_digits = _long_digits(rng) if is_row else {}
    x, parts, marks, spans, levels = 0.0, [], [NOTHING], [], []
    for i, mark in enumerate(text):
        if mark in ".,-:/" and not pitch:
            points = punctuation(mark, i == len(text) - 1, rng)
            overlap = np.ptp(points[:, 0]) * rng.uniform(0, 0.35) * (mark == "/")
            points = points + [x + 0.03 - overlap - points[:, 0].min(), 0]
            marks.append(points)
            x = (
                points[:, 0].max()
                + max(gap, 0.05) * rng.uniform(0.3, 1.6)
                + 0.04
                - overlap
            )
            spans += [points[:, 0]] * (i == 0 or (mark in "-/:" and i < len(text) - 1))
            continue
        if mark in _FRACTIONS:
            points = _fraction(mark, hand, rng, density)
        else:
            points = hand.get(mark, rng, density) - [0, 0.5]
        if mark == "0" and slashes:
            points = _slashed(points, rng)
        wave = np.sin(points[:, ::-1] * 5 + rng.uniform(0, 6, 2))
        points = points + rng.normal(0, 0.035 * loose, 2) * wave
        if length := long_digits.get(mark):
            # The tail grows, and the head stays as it is.
            along = points[:, 1] * np.sign(length) + 0.5
            more = (abs(length) - 1) * along.clip(min=0) ** 1.4 * np.sign(length)
            points = points + more[:, None] * [0, 1]
        size = np.exp(rng.normal(0, unsteady)) * (small_zeros if mark == "0" else 1)
        wide = stretch * np.exp(rng.normal(0, 0.1))
        rise, lean = rng.normal(0, 0.075 * loose, 2)
        points = points @ [[wide, rise], [lean, 1]] * size
        drop = rng.normal(0, 0.6 * unsteady) + (1 - size) * rng.uniform(0, 0.5)
        if pitch:
            points[:, 0] *= min(1, 0.9 * pitch / (np.ptp(points[:, 0]) + 1e-6))
            free = pitch - np.ptp(points[:, 0])
            x = i * pitch + free * np.clip(rng.normal(0.5, 0.17), 0.08, 0.92)
        points += [x - points[:, 0].min(), drop * is_row]
        if joined and parts and text[i - 1] in "0256" and rng.random() < 0.7:
            # The pen runs on, from the foot of a 2 or the top of the others.
            last = parts[-1]
            leaves = last[(last @ [0.5, 1 if text[i - 1] == "2" else -1]).argmax()]
            arrives = points[(points @ [0.3, 1]).argmin()]
            marks.append(curve(leaves, arrives, [0, rng.uniform(0, 0.4)]))
        parts.append(points)
        spans.append(points[:, 0] - slant * points[:, 1])
        levels.append([points[:, 1].min(), points[:, 1].max()])
        x = points[:, 0].max() + max(gap + rng.normal(0, 0.07), -0.13)
        x += 0.12 * (np.ptp(points[:, 0]) < 0.25)
        x += rng.uniform(0.3, 0.9) * (rng.random() < 0.03)
    if rng.random() < (0.08 if is_row else 0.03) and not pitch:  # An underline.
        y = rng.uniform(0.65 if is_row else 0.85, 1.1)
        left, right = rng.uniform(-0.4, 0.3, 2) + [0, x]
        end = [right, y + rng.normal(0, 0.1)]
        marks.append(curve([left, y], end, [0, rng.normal(0, 0.3)]))
    # A line is as high as its digits are on average.
    top, foot = np.mean(levels, axis=0) if long_digits else (-0.5, 0.5)
    scale = 1 if pitch else max(foot - top, 1)
    lean = np.array([[1, 0], [-slant, 1]]) / scale
    glyphs, marks = (
        (np.vstack(p) - [0, (top + foot) / 2]) @ lean for p in (parts, marks)
    )
    return Writing(glyphs, marks, np.array([[s.min(), s.max()] for s in spans]) / scale)


def _typeset(text, hand, rng, pitch):
    stretch, tracking = np.exp(rng.normal(0, 0.1)), abs(rng.normal(0, 0.05)) - 0.02
    x, outlines, spans = 0.0, [], []
    for i, mark in enumerate(text):
        character = hand.character(mark, rng)
        advance = character.advance * stretch
        x = (i + 0.5) * pitch - advance / 2 if pitch else x
        placed = [outline * [stretch, 1] + [x, 0] for outline in character.outlines]
        outlines += placed
        if mark not in ".,-" or i < len(text) - 1:
            spans.append(
                [f(f(outline[:, 0]) for outline in placed) for f in (min, max)]
            )
        x += advance + tracking
    cuts = np.cumsum([len(outline) for outline in outlines])[:-1]
    return Writing(np.vstack(outlines), NOTHING, np.array(spans), cuts)


def ringed(writing, rng):
    """Return the writing inside a ring, whose ends may miss or pass each other."""
    low, high = writing.glyphs.min(axis=0), writing.glyphs.max(axis=0)
    radii = (high - low) / 2 * rng.uniform(1.1, 1.4, 2) + rng.uniform(0, 0.45, 2)
    radii[0] = max(radii[0], rng.uniform(0.65, 1.05) * radii[1])
    turns = np.linspace(0, rng.uniform(0.93, 1.2) if rng.random() < 0.7 else 1, 900)
    angles = 2 * np.pi * (turns + rng.random())
    unsteady = rng.uniform(0, 1) * (turns[-1] != 1)
    wobble = 1 + unsteady * (
        rng.normal(0, 0.1) * (turns - 0.5)
        + rng.normal(0, 0.06) * np.sin(2 * angles + rng.uniform(0, 6))
    )
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * wobble[:, None] * radii
    return writing.marked(ring + (low + high) / 2 + rng.normal(0, 0.08, 2))


def crossed_out(writing, rng):
    """Return the writing under a scribble."""
    ends = writing.spans.min() - 0.15, writing.spans.max() + 0.15
    corners = [
        [ends[i % 2] + rng.normal(0, 0.12), rng.uniform(-0.45, 0.45)]
        for i in range(rng.integers(4, 8))
    ]
    return writing.marked(np.vstack([*map(curve, corners, corners[1:])]))
