"""Generated pictures of writing: on ruled, boxed or patterned paper."""

from typing import NamedTuple

import cv2
import numpy as np
from glyphs import DIGITS

from skdigits.preprocessing._ink import Line

# Strokes are drawn at twice the resolution.
FINE = 2
ALONG = np.linspace(0, 1, 150)[:, None]


class Writing(NamedTuple):
    """A line's ``text``, with the points of its ``glyphs`` and ``marks``."""

    text: str
    glyphs: np.ndarray
    marks: np.ndarray
    spans: np.ndarray

    def placed(self, x, y, height, slope):
        """Return the writing in pixels, starting at ``(x, y)``, and its Line."""
        turn = np.array([[1, slope], [-slope, 1]]) * height / np.hypot(1, slope)
        glyphs, marks = (points @ turn + [x, y] for points in self[1:3])
        spans = x + self.spans * turn[0, 0]
        left, right = spans.min(), spans.max()
        line = Line(left, right, y + slope * ((left + right) / 2 - x), height, slope)
        return Writing(self.text, glyphs, marks, spans), line


class Scene(NamedTuple):
    """A ``picture`` of a ``line``, its ``glyphs``' points and the ``pen``'s width."""

    picture: np.ndarray
    line: Line
    glyphs: np.ndarray
    pen: float


def log_uniform(rng, low, high):
    return low * (high / low) ** rng.random()


def random_text(rng, length=None):
    """Return a number as people write them: some with zeros, marks or a letter."""
    length = (
        length or rng.choice(8, p=[0.17, 0.22, 0.2, 0.16, 0.13, 0.07, 0.03, 0.02]) + 1
    )
    marks = list(rng.choice(list(DIGITS), length))
    if length > 2 and rng.random() < 0.2:
        count = rng.integers(2, min(length, 5))
        marks[-count:] = "0" * count
    elif length > 1 and rng.random() < 0.05:
        marks = marks[:1] * length
    if rng.random() < (0.2 if length == 1 else 0.04):
        marks[rng.integers(length)] = "?"
    if length > 1 and rng.random() < 0.36:
        place = (
            length - 3 if length > 3 and rng.random() < 0.5 else rng.integers(1, length)
        )
        marks.insert(place, rng.choice(list("..,,-")))
    ending = rng.choice(["", ".", "-", ".-", ","], p=[0.89, 0.05, 0.03, 0.02, 0.01])
    return rng.choice(["", "-", "."], p=[0.965, 0.025, 0.01]) + "".join(marks) + ending


def curve(start, end, bend):
    return start + ALONG * np.subtract(end, start) + ALONG * (1 - ALONG) * bend


def punctuation(mark, is_last, rng):
    if mark == ".":
        start = np.array([0, rng.uniform(0.2, 0.55) if rng.random() < 0.85 else 0.05])
        return curve(start, start + rng.normal(0, 0.045, 2), 0)[::10]
    if mark == ",":
        start, length = np.array([0, rng.uniform(0.2, 0.5)]), rng.uniform(0.22, 0.6)
        end = start + length * np.array([rng.uniform(-0.6, 0.1), 1])
        return curve(start, end, [rng.uniform(0, 0.3), 0])
    start = np.array([0, rng.uniform(-0.1, 0.45)])
    length = log_uniform(rng, 0.28, 2 if is_last else 0.8)
    return curve(start, start + [length, rng.normal(0, 0.04)], rng.normal(0, 0.1, 2))


def write(text, glyphs, rng, density=None):
    """Set a text in one hand, around y=0 and from x=0."""
    # A neat hand's strokes are as straight and upright as a printed box.
    loose = 1 if rng.random() < (0.75 if len(text) > 1 else 0.6) else 0.15
    loose = rng.uniform(0, 0.4) if glyphs.is_neat else loose
    stretch, slant = log_uniform(rng, 0.7, 1.5), loose * rng.normal(0.17, 0.22)
    gap = rng.normal(0.13, 0.11) if rng.random() < 0.85 else rng.uniform(0.3, 1.1)
    unsteady, joined = rng.uniform(0.03, 0.14), rng.random() < 0.2
    unsteady *= loose if glyphs.is_neat else 1
    small_zeros = rng.uniform(0.6, 1) if rng.random() < 0.3 and len(text) > 1 else 1
    x, parts, marks, spans = 0.0, [], [np.empty((0, 2))], []
    for i, mark in enumerate(text):
        if mark in ".,-":
            points = punctuation(mark, i == len(text) - 1, rng)
            points = points + [x + 0.03 - points[:, 0].min(), 0]
            marks.append(points)
            x = points[:, 0].max() + max(gap, 0.05) * rng.uniform(0.3, 1.6) + 0.04
            spans += [points[:, 0]] * (i == 0 or (mark == "-" and i < len(text) - 1))
            continue
        points = glyphs.get(mark, rng, density) - [0, 0.5]
        points = points + rng.normal(0, 0.035 * loose, 2) * np.sin(
            points[:, ::-1] * 5 + rng.uniform(0, 6, 2)
        )
        size = np.exp(rng.normal(0, unsteady * (len(text) > 1))) * (
            small_zeros if mark == "0" else 1
        )
        wide = stretch * np.exp(rng.normal(0, 0.1))
        rise, lean = rng.normal(0, 0.075 * loose, 2)
        points = points @ [[wide, rise], [lean, 1]] * size
        drop = rng.normal(0, 0.6 * unsteady) + (1 - size) * rng.uniform(0, 0.5)
        points += [x - points[:, 0].min(), drop * (len(text) > 1)]
        if joined and parts and text[i - 1] in "0256" and rng.random() < 0.7:
            # The pen runs on, from the foot of a 2 or the top of the others.
            last = parts[-1]
            leaves = last[(last @ [0.5, 1 if text[i - 1] == "2" else -1]).argmax()]
            arrives = points[(points @ [0.3, 1]).argmin()]
            marks.append(curve(leaves, arrives, [0, rng.uniform(0, 0.4)]))
        parts.append(points)
        spans.append(points[:, 0] - slant * points[:, 1])
        x = points[:, 0].max() + max(gap + rng.normal(0, 0.07), -0.13)
        x += 0.12 * (np.ptp(points[:, 0]) < 0.25) + rng.uniform(0.3, 0.9) * (
            rng.random() < 0.03
        )
    if rng.random() < (0.08 if len(text) > 1 else 0.03):  # An underline.
        y = rng.uniform(0.65 if len(text) > 1 else 0.85, 1.1)
        ends = (
            [rng.uniform(-0.4, 0.3), y],
            [x + rng.uniform(-0.4, 0.3), y + rng.normal(0, 0.1)],
        )
        marks.append(curve(*np.array(ends), [0, rng.normal(0, 0.3)]))
    lean = np.array([[1, 0], [-slant, 1]])
    edges = np.array([[span.min(), span.max()] for span in spans])
    return Writing(text, np.vstack(parts) @ lean, np.vstack(marks) @ lean, edges)


def distance(points, shape):
    """Return each fine pixel's distance from the nearest point, in plain pixels."""
    canvas = np.ones((shape[0] * FINE, shape[1] * FINE), np.uint8)
    x, y = (points * FINE).astype(int).T
    inside = (x >= 0) & (y >= 0) & (x < canvas.shape[1]) & (y < canvas.shape[0])
    canvas[y[inside], x[inside]] = 0
    return cv2.distanceTransform(canvas, cv2.DIST_L2, 3).clip(max=99) / FINE


def stroked(distances, width):
    cover = ((width / 2 - distances) * FINE + 0.6).clip(0, 1)
    return cv2.resize(
        cover, None, fx=1 / FINE, fy=1 / FINE, interpolation=cv2.INTER_AREA
    )


def clouds(shape, size, rng):
    """Return noise that varies over about ``size`` pixels."""
    coarse = rng.standard_normal([int(n / size) + 2 for n in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def printed(shape, lines, height, rng):
    """Return the rules, grid or boxes of a form."""
    canvas = np.zeros(shape, np.uint8)
    line = (
        lines[0]
        if lines
        else Line(0, shape[1] * rng.random(), shape[0] * rng.random(), height)
    )
    slope = line.slope + rng.normal(0, 0.02 if rng.random() < 0.75 else 0.1)
    width = 1 + (rng.random() < 0.25)
    middle, far = np.array([(line.left + line.right) / 2, line.y]), max(shape) * 2

    def rule(x0, y0, x1, y1):
        ends = np.array([[x0, y0], [x1, y1]]) @ [[1, slope], [-slope, 1]] + middle
        start, end = (16 * ends).astype(int).tolist()
        cv2.line(canvas, start, end, int(rng.uniform(190, 255)), width, cv2.LINE_AA, 4)

    kind, half = rng.random(), (line.right - line.left) / 2
    if kind < 0.5:
        pitch = max(height * log_uniform(rng, 0.3, 2.6), 5)
        base = (
            rng.uniform(0.4, 0.75) * height
            if rng.random() < 0.6
            else rng.uniform(0, pitch)
        )
        steps = pitch * np.arange(-(count := int(max(shape) / pitch) + 1), count)
        for at in steps:
            rule(-far, base + at, far, base + at)
        margin = [-half - height * rng.uniform(0, 0.6)] * (rng.random() < 0.3)
        for at in steps + rng.uniform(0, pitch) if kind < 0.25 else margin:
            rule(at, -far, at, far)
    else:
        top, bottom, left, right = (
            height * (0.02 + rng.exponential(0.38, 4)) - 0.06 * height
        )
        if rng.random() < 0.2:  # A box that the digits fill.
            top, bottom = height * rng.uniform(-0.04, 0.06, 2)
            left, right = height * rng.uniform(0, 0.25, 2)
        elif rng.random() < 0.15:  # A cell that is much larger than what it holds.
            top, bottom, left, right = height * rng.uniform(0.3, 2.5, 4)
        top, bottom = -height / 2 - top, height / 2 + bottom
        left, right = (
            side * (max(half, 0.3 * height) + more)
            for side, more in ((-1, left), (1, right))
        )
        reach = far * (kind < 0.7)
        shown = rng.random(4) < (0.7 if reach else 0.97)
        for y in np.array([top, bottom])[shown[:2]]:
            rule(left - reach, y, right + reach, y)
        for x in np.array([left, right])[shown[2:]]:
            rule(x, top - reach, x, bottom + reach)
    return canvas.astype(np.float32) / 255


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


def photograph(writings, lines, shape, height, rng, ruled):
    """Return a picture of the writings, from 0 to 1, and the pen's width."""
    nothing = [np.empty((0, 2))]
    to_glyphs = distance(np.vstack(nothing + [w.glyphs for w in writings]), shape)
    marks = nothing + [w.marks for w in writings]
    for _ in range(rng.poisson(0.25)):  # Ticks, and the tails of other writing.
        start = rng.random(2) * shape[::-1]
        end = start + rng.normal(0, min(height, 20) * 0.25, 2)
        if all(
            abs(y - line.y_at(x)) > 0.8 * height
            for line in lines
            for x, y in (start, end)
        ):
            marks.append(curve(start, end, rng.normal(0, 4, 2)))
    to_ink = np.minimum(
        to_glyphs, distance(np.vstack(marks), shape) * rng.uniform(0.75, 1.05)
    )
    # Large writing is mostly thin for its size.
    widths = (0.011, 0.05) if height > 40 and rng.random() < 0.35 else (0.025, 0.19)
    pen = max(height * log_uniform(rng, *widths), 0.45)
    pressure = 1 + clouds(shape, max(height / 3, 2), rng) * rng.uniform(
        0, 0.3 if height < 40 else 0.45
    )
    strength = log_uniform(rng, 0.03 if pen < max(1.2, height / 30) else 0.15, 1) ** 0.8
    dark = stroked(to_ink, pen) * pressure.clip(0.2, 1.2) * (0.83 * strength)
    # Whatever else is on the paper is measured against the pen.
    peak = strength * min(pen / 1.3, 1)
    light = 1 - dark
    if rng.random() < ruled:
        light *= 1 - printed(shape, lines, height, rng) * min(
            peak * log_uniform(rng, 0.12, 1.4), 0.9
        )
    if rng.random() < 0.2:
        light *= 1 - pattern(shape, rng) * (peak * rng.uniform(0.1, 0.55))
    if rng.random() < 0.12:  # Writing shows through from the back.
        back = np.roll(dark[:, ::-1], rng.integers(0, 99, 2), (0, 1))
        light *= 1 - cv2.GaussianBlur(back, (0, 0), 1.2) * rng.uniform(0.05, 0.25)
    if rng.random() < 0.25:  # Specks.
        specks = distance(rng.random((rng.integers(1, 6), 2)) * shape[::-1], shape)
        light *= 1 - stroked(specks, rng.uniform(0.5, 1.3)) * (
            peak * rng.uniform(0.2, 0.7)
        )
    # Large writing can be told from a stronger shadow than small writing can.
    large = max(height / 26, 1)
    for _ in range(rng.choice(4, p=[0.62, 0.29, 0.06, 0.03])):
        lit = surroundings(shape, rng) ** min(1, 6 * peak * large**3)
        # An edge that would drown the writing is left out.
        if (
            abs(np.diff(lit, axis=0, prepend=lit[:1]))
            + abs(np.diff(lit, prepend=lit[:, :1]))
        )[dark > 0].max(initial=0) < 0.3 * peak * large:
            light *= lit
    if lines and height > 40 and (pen < 6 or peak > 0.5) and rng.random() < 0.25:
        light *= shadow_across(shape, lines[0], rng)
    light *= 1 + clouds(shape, 45, rng) * rng.uniform(0, 0.07)
    if rng.random() < 0.2:  # A lamp lights the middle, and leaves the corners dark.
        y, x = (
            np.linspace(-1, 1, n, dtype=np.float32) + rng.normal(0, 0.2) for n in shape
        )
        corners = ((y[:, None] ** 2 + x**2) / 2).clip(max=1.2) ** rng.uniform(1, 2.5)
        light *= 1 - corners * (min(3 * peak * large**3, 0.5) * rng.random())
    light += clouds(shape, rng.uniform(2, 9), rng) * (peak * rng.uniform(0, 0.035))
    light *= rng.uniform(0.45, 0.95)
    blur = (
        rng.uniform(0.3, 0.6)
        if rng.random() < 0.55
        else min(height, 24) * rng.uniform(0.025, 0.062)
    )
    light = cv2.GaussianBlur(light, (0, 0), max(blur, 0.3))
    light += clouds(shape, rng.uniform(1, 2), rng) * (
        peak * log_uniform(rng, 0.002, 0.05) / (1 + blur)
    )
    if peak > 0.15 and rng.random() < 0.3:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 90))]
        packed = cv2.imencode(
            ".jpg", (255 * light.clip(0, 1)).astype(np.uint8), quality
        )[1]
        light = cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE) / 255
    return light.astype(np.float32), pen


def one_line(text, glyphs, rng, height, margins=0.45, ruled=0.42):
    """Return the Scene of one line, perhaps between parts of others."""
    slope = rng.normal(0, 0.04) * (len(text) > 1)
    writing, line = write(text, glyphs, rng).placed(0, 0, height, slope)
    low, high = writing.glyphs.min(axis=0), writing.glyphs.max(axis=0)
    if len(writing.marks):
        low[0], high[0] = (
            min(low[0], writing.marks[:, 0].min()),
            max(high[0], writing.marks[:, 0].max()),
        )
        high[1] += 0.25 * height * ("," in text or "." in text)
    before, after = height * (rng.exponential(margins, (2, 2)).clip(max=1.5) - 0.03)
    x, y = before - low
    writing = Writing(
        text, writing.glyphs + [x, y], writing.marks + [x, y], writing.spans + x
    )
    line = line._replace(left=line.left + x, right=line.right + x, y=line.y + y)
    writings = [writing]
    for side in (-1, 1):
        if rng.random() < 0.12:
            place = x + rng.normal(0, height), y + side * height * rng.uniform(1.2, 1.7)
            writings.append(
                write(random_text(rng), glyphs, rng).placed(*place, height, slope)[0]
            )
    width, tall = np.maximum(high - low + before + after, 6).astype(int)
    picture, pen = photograph(writings, [line], (tall, width), height, rng, ruled)
    return Scene(picture, line, writing.glyphs, pen)


def underlined(scene, rng):
    """Return the scene with a rule at the digits' feet, which may end beside them."""
    picture, line, glyphs, pen = scene
    before, after = rng.uniform(0.1, [2.2, 3]) * line.height
    below = np.quantile(glyphs[:, 1] - line.y_at(glyphs[:, 0]), 0.98)
    x = np.arange(line.left - before, line.right + after, 0.25)
    y = line.y_at(x) + below + rng.normal(0.025, 0.045) * line.height
    rule = stroked(
        distance(np.column_stack([x, y]), picture.shape),
        np.clip(pen * log_uniform(rng, 0.5, 1.5), 0.8, 2.5),
    )
    depth = (np.median(picture) - picture.min()) * rng.uniform(0.3, 1.1)
    return scene._replace(picture=np.float32(picture - depth * rule))
