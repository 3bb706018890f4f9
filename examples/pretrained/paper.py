"""What is on the paper besides the writing: rules, boxes, patterns and shadows."""

import cv2
import numpy as np
from writing import log_uniform

from skdigits.reading._ink import Line

# Strokes are drawn at twice the resolution.
FINE = 2


def distance(points, shape):
    """Return each fine pixel's distance from the nearest point, in plain pixels."""
    canvas = np.ones((shape[0] * FINE, shape[1] * FINE), np.uint8)
    x, y = np.floor(points * FINE).astype(int).T
    inside = (x >= 0) & (y >= 0) & (x < canvas.shape[1]) & (y < canvas.shape[0])
    canvas[y[inside], x[inside]] = 0
    return cv2.distanceTransform(canvas, cv2.DIST_L2, 3).clip(max=99) / FINE


def stroked(distances, width):
    return _plain(((width / 2 - distances) * FINE + 0.6).clip(0, 1))


def filled(writings, shape, boldness=0.0):
    """Return printed writings, whose ink has spread by ``boldness`` pixels."""
    canvas = np.zeros((shape[0] * FINE, shape[1] * FINE), np.uint8)
    for writing in writings:
        corners = np.rint(16 * (writing.glyphs * FINE - 0.5)).astype(np.int32)
        cv2.fillPoly(canvas, np.split(corners, writing.cuts), 255, cv2.LINE_8, 4)
    if boldness > 0.5:
        away = cv2.distanceTransform(255 - canvas, cv2.DIST_L2, 3).clip(max=99)
        return stroked(away / FINE, boldness)
    # The outline itself is drawn too, which is taken back by half.
    thin = cv2.erode(canvas, np.ones((2, 2), np.uint8))
    return _plain((canvas.astype(np.float32) + thin) / 510)


def covered(writing, shape, pen):
    """Return the ink of a writing's glyphs alone, on bare paper."""
    if writing.cuts is None:
        return stroked(distance(writing.glyphs, shape), pen)
    return filled([writing], shape)


def _plain(fine):
    return cv2.resize(
        fine, None, fx=1 / FINE, fy=1 / FINE, interpolation=cv2.INTER_AREA
    )


def clouds(shape, size, rng):
    """Return noise that varies over about ``size`` pixels."""
    coarse = rng.standard_normal([int(n / size) + 2 for n in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def rule(start, end, dashes=None):
    """Return the points of a straight rule, or of its ``dashes``: period and share."""
    length = np.hypot(*np.subtract(end, start)) + 1e-6
    along = np.arange(0, length, 0.4)
    if dashes:
        along = along[along % dashes[0] < max(dashes[0] * dashes[1], 0.4)]
    return start + along[:, None] / length * np.subtract(end, start)


def random_dashes(height, rng, share):
    if rng.random() < share:
        return max(height * log_uniform(rng, 0.15, 0.6), 2.5), rng.choice(
            [0.05, 0.2, 0.55]
        )
    return None


def _drawn(rules, line, shape, slope, rng):
    """Draw rules that are given from the middle of a line."""
    middle = [(line.left + line.right) / 2, line.y]
    points = np.vstack([np.empty((0, 2)), *rules]) @ [[1, slope], [-slope, 1]] + middle
    width = max(0.9, line.height / 40) * log_uniform(rng, 0.8, 2.4)
    return stroked(distance(points, shape), width)


def printed(shape, lines, height, rng):
    """Return the rules, grid or box of a form."""
    anywhere = Line(0, shape[1] * rng.random(), shape[0] * rng.random(), height)
    line = lines[0] if lines else anywhere
    slope = line.slope + rng.normal(0, 0.02 if rng.random() < 0.75 else 0.1)
    kind, half, far = rng.random(), (line.right - line.left) / 2, max(shape)
    dashes, rules = random_dashes(height, rng, 0.2), []
    if (
        kind < 0.14
    ):  # One rule at the digits' feet, which a 2's foot or a dash resembles.
        y, ends = (
            rng.normal(0.55, 0.06) * height,
            half + rng.uniform(0.1, 3, 2) * height,
        )
        rules = [rule([-ends[0], y], [ends[1], y], random_dashes(height, rng, 0.45))]
        slope = line.slope + rng.normal(0, 0.01)
    elif kind < 0.5:
        pitch = max(height * log_uniform(rng, 0.3, 2.6), 5)
        is_on_it = rng.random() < 0.6
        base = rng.uniform(0.4, 0.75) * height if is_on_it else rng.uniform(0, pitch)
        steps = pitch * np.arange(-(count := int(far / pitch) + 1), count)
        near = steps[abs(steps) < shape[0] + pitch]
        rules = [rule([-far, base + y], [far, base + y], dashes) for y in near]
        margin = [-half - height * rng.uniform(0, 0.6)] * (rng.random() < 0.3)
        for x in steps + rng.uniform(0, pitch) if kind < 0.32 else margin:
            rules.append(rule([x, -shape[0]], [x, shape[0]], dashes))
    else:
        top, bottom, left, right = height * (rng.exponential(0.38, 4) - 0.04)
        if rng.random() < 0.2:  # A box that the digits fill.
            top, bottom = height * rng.uniform(-0.04, 0.06, 2)
            left, right = height * rng.uniform(0, 0.25, 2)
        elif rng.random() < 0.15:  # A cell that is much larger than what it holds.
            top, bottom, left, right = height * rng.uniform(0.3, 2.5, 4)
        top, bottom = -height / 2 - top, height / 2 + bottom
        left, right = -max(half, 0.3 * height) - left, max(half, 0.3 * height) + right
        reach = far * (kind < 0.75)
        shown = rng.random(4) < (0.7 if reach else 0.97)
        for y in np.array([top, bottom])[shown[:2]]:
            rules.append(rule([left - reach, y], [right + reach, y], dashes))
        for x in np.array([left, right])[shown[2:]]:
            rules.append(rule([x, top - reach], [x, bottom + reach]))
    return _drawn(rules, line, shape, slope, rng)


def comb(shape, line, borders, rng):
    """Return a box for each digit, or ticks between them, at these ``borders``."""
    xs = borders - (line.left + line.right) / 2
    top, foot = line.height * (0.5 + rng.exponential(0.2, 2) + 0.02) * [-1, 1]
    kind, dashes = rng.random(), random_dashes(line.height, rng, 0.12)
    if kind < 0.2:  # Boxes that stand apart.
        room = line.height * rng.uniform(0.04, 0.12)
        boxes = np.column_stack([xs[:-1] + room, xs[1:] - room])
        rules = [rule([a, y], [b, y], dashes) for a, b in boxes for y in (top, foot)]
        rules += [rule([x, top], [x, foot], dashes) for x in boxes.ravel()]
    else:
        is_ticked, is_open = kind < 0.5, kind < 0.45
        tip = foot - line.height * rng.uniform(0.15, 0.6) if is_ticked else top
        rules = [rule([xs[0], y], [xs[-1], y]) for y in (foot, top)[: 2 - is_open]]
        rules += [rule([x, tip], [x, foot], dashes) for x in xs]
    return _drawn(rules, line, shape, line.slope + rng.normal(0, 0.008), rng)


def pattern(shape, rng):
    """Return the waves or the speckle of security paper, from 0 to 1."""
    if rng.random() < 0.25:
        return (0.4 + 0.3 * clouds(shape, rng.uniform(1, 2.5), rng)).clip(0, 1)
    y, x = np.indices(shape, np.float32)
    waves = []
    for _ in range(rng.integers(1, 3)):
        angle, period = rng.uniform(0, np.pi), log_uniform(rng, 2.2, 8)
        bend = clouds(shape, rng.uniform(25, 70), rng) * rng.uniform(0, 9)
        phase = (x * float(np.cos(angle)) + y * float(np.sin(angle)) + bend) * (
            np.pi / period
        )
        waves.append(np.sin(phase) ** int(rng.choice([2, 4, 8])))
    return np.max(waves, axis=0)


def surroundings(shape, rng):
    """Return the share of light that a shadow, a table or a spiral binding leaves."""
    y, x = np.indices(shape, np.float32)
    angle = rng.integers(4) * np.pi / 2 + rng.normal(
        0, 0.15 if rng.random() < 0.7 else 1
    )
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    out, along = x * cos + y * sin, y * cos - x * sin
    if rng.random() < 0.5:
        out += clouds(shape, 40, rng) * rng.uniform(0, 10) - rng.uniform(
            out.min(), out.max()
        )
        return 1 - rng.uniform(0.05, 0.5) * (
            0.5 + 0.5 * np.tanh(out / log_uniform(rng, 0.7, 15))
        )
    out -= out.max() - rng.uniform(1, 0.16 * np.ptp(out) + 1)
    table = (out + 0.5).clip(0, 1) * (
        rng.uniform(0.2, 0.85) + clouds(shape, 3, rng) * rng.uniform(0, 0.08)
    )
    if rng.random() < 0.45:
        pitch = log_uniform(rng, 3, 12)
        rings = np.sin((along + out * rng.normal(0, 0.3)) * (np.pi / pitch)) ** 4
        table = np.maximum(
            table, 0.7 * rings * (abs(out + pitch / 2) < pitch * rng.uniform(0.4, 1.2))
        )
    return 1 - table.clip(0, 0.95)


def shadow_across(shape, line, rng):
    """Return the share of light that the shadow of a hand or a phone leaves a line."""
    y, x = np.indices(shape, np.float32)
    angle, (dx, dy) = rng.uniform(0, 2 * np.pi), rng.normal(0, 0.3 * line.height, 2)
    out = (x - (line.left + line.right) / 2 - dx) * np.cos(angle)
    out += (y - line.y - dy) * np.sin(angle) + clouds(shape, 60, rng) * rng.uniform(
        0, 6
    )
    edge = np.tanh(out / log_uniform(rng, 1.5, 10))
    return 1 - rng.uniform(0.15, 0.55) * (0.5 + 0.5 * edge)
