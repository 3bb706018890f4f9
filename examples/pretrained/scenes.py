"""Generated photos and scans of writing."""

from typing import NamedTuple

import cv2
import numpy as np
from paper import (
    clouds,
    comb,
    distance,
    filled,
    pattern,
    printed,
    shadow_across,
    stroked,
    surroundings,
)
from texts import digits, number
from writing import NOTHING, Writing, crossed_out, curve, log_uniform, ringed, write

from skdigits.reading._ink import Line


class Form(NamedTuple):
    """The ink of ``rules``, the light that bands leave, and ``reversed`` print."""

    rules: np.ndarray | None = None
    bands: np.ndarray | None = None
    reversed: np.ndarray | None = None
    faintest: float = 0.12


class Scene(NamedTuple):
    """A ``picture`` of a ``line``, its ``writing`` and the ``pen``'s width."""

    picture: np.ndarray
    line: Line
    writing: Writing
    pen: float


def photograph(writings, lines, shape, height, rng, form):
    """Return a picture of the writings, from 0 to 1, and the pen's width."""
    dark, peak, pen = _inked(
        writings, lines, shape, height, rng, form.bands is not None
    )
    light = 1 - dark
    if form.rules is not None:
        light *= 1 - form.rules * min(peak * log_uniform(rng, form.faintest, 1.5), 0.9)
    if form.bands is not None:
        light *= form.bands + (1 - form.bands) * form.reversed
    light *= _blemishes(dark, peak, rng)
    if rng.random() < 0.08 and peak > 0.3 and form.bands is None:
        return _binarised(light, peak, height, rng), pen
    light *= _lighting(dark, peak, pen, lines, height, rng)
    return _through_a_camera(light, peak, height, rng), pen


def _inked(writings, lines, shape, height, rng, is_on_colour):
    """Return the ink, what the rest of the picture is measured against, and the pen."""
    strokes = [NOTHING] + [w.glyphs for w in writings if w.cuts is None]
    marks = [NOTHING] + [w.marks for w in writings]
    for _ in range(rng.poisson(0.25)):  # Ticks, and the tails of other writing.
        start = rng.random(2) * shape[::-1]
        ends = start, start + rng.normal(0, min(height, 20) * 0.25, 2)
        if all(abs(y - o.y_at(x)) > 0.8 * height for o in lines for x, y in ends):
            marks.append(curve(*ends, rng.normal(0, 4, 2)))
    # Large writing is mostly thin for its size.
    widths = (0.011, 0.05) if height > 40 and rng.random() < 0.35 else (0.025, 0.18)
    pen = round_pen = max(height * log_uniform(rng, *widths), 0.45)
    strokes = np.vstack(strokes)
    if rng.random() < 0.15 and pen > 1.3:  # A broad nib, which shades its downstrokes.
        angle, round_pen = rng.normal(-0.2, 0.4), pen * rng.uniform(0.25, 0.55)
        nib = np.linspace(-0.5, 0.5, 5)[:, None] * [np.cos(angle), np.sin(angle)]
        strokes = (strokes + pen * rng.uniform(0.5, 0.9) * nib[:, None]).reshape(-1, 2)
    cover = stroked(distance(strokes, shape), round_pen)
    if len(marks := np.vstack(marks)):
        wide = pen * rng.uniform(0.9, 1.35)
        cover = np.maximum(cover, stroked(distance(marks, shape), wide))
    unsteady = rng.uniform(0, 0.3 if height < 40 else 0.45)
    pressure = (1 + clouds(shape, max(height / 3, 2), rng) * unsteady).clip(0.2, 1.2)
    faintest = 0.03 if pen < max(1.2, height / 30) else 0.15
    strength = log_uniform(rng, 0.5 if is_on_colour else faintest, 1) ** 0.8
    dark, peak = cover * pressure * (0.83 * strength), strength * min(pen / 1.3, 1)
    if typeset := [w for w in writings if w.cuts is not None]:
        black = min(max(strength, 0.3) * rng.uniform(1, 2), 0.95)
        spread = height * rng.uniform(0, 0.13) * (rng.random() < 0.3)
        dark = np.maximum(dark, filled(typeset, shape, spread) * black)
        peak = peak if len(strokes) else 0.8 * black
    return dark, peak, pen


def _blemishes(dark, peak, rng):
    shape, light = dark.shape, np.float32(1)
    if rng.random() < 0.16:
        light = 1 - pattern(shape, rng) * (peak * rng.uniform(0.1, 0.55))
    if rng.random() < 0.12:  # Writing shows through from the back.
        back = np.roll(dark[:, ::-1], rng.integers(0, 99, 2), (0, 1))
        light *= 1 - cv2.GaussianBlur(back, (0, 0), 1.2) * rng.uniform(0.05, 0.25)
    if rng.random() < 0.25:
        specks = distance(rng.random((rng.integers(1, 6), 2)) * shape[::-1], shape)
        light *= 1 - stroked(specks, rng.uniform(0.5, 1.3)) * (
            peak * rng.uniform(0.2, 0.6)
        )
    return light


def _lighting(dark, peak, pen, lines, height, rng):
    shape = dark.shape
    light = 1 + clouds(shape, 45, rng) * rng.uniform(0, 0.07)
    # Large writing can be told from a stronger shadow than small writing can.
    large = max(height / 26, 1)
    for _ in range(rng.choice(4, p=[0.66, 0.27, 0.05, 0.02])):
        lit = surroundings(shape, rng) ** min(1, 6 * peak * large**3)
        steps = abs(np.diff(lit, axis=0, prepend=lit[:1]))
        steps += abs(np.diff(lit, prepend=lit[:, :1]))
        # An edge that would drown the writing is left out.
        if steps[dark > 0].max(initial=0) < 0.3 * peak * large:
            light *= lit
    if lines and height > 40 and (pen < 6 or peak > 0.5) and rng.random() < 0.25:
        light *= shadow_across(shape, lines[0], rng)
    if rng.random() < 0.2:  # A lamp lights the middle, and leaves the corners dark.
        y, x = (
            np.linspace(-1, 1, n, dtype=np.float32) + rng.normal(0, 0.2) for n in shape
        )
        corners = ((y[:, None] ** 2 + x**2) / 2).clip(max=1.2) ** rng.uniform(1, 2.5)
        light *= 1 - corners * (min(3 * peak * large**3, 0.5) * rng.random())
    return light


def _through_a_camera(light, peak, height, rng):
    shape = light.shape
    if rng.random() < 0.04:  # A drawing or a screenshot has no grain at all.
        return light.astype(np.float32)
    light += clouds(shape, rng.uniform(2, 9), rng) * (peak * rng.uniform(0, 0.035))
    light *= rng.uniform(0.45, 0.95)
    is_sharp = rng.random() < 0.5
    blur = (
        rng.uniform(0.3, 0.6)
        if is_sharp
        else min(height, 24) * rng.uniform(0.025, 0.068)
    )
    light = cv2.GaussianBlur(light, (0, 0), max(blur, 0.3))
    if rng.random() < 0.15:  # Phones sharpen, which leaves a halo.
        light += (light - cv2.GaussianBlur(light, (0, 0), 1.5)) * rng.uniform(0.3, 1.2)
    grain = peak * log_uniform(rng, 0.002, 0.09) / (1 + blur)
    light += clouds(shape, rng.uniform(1, 2), rng) * grain
    if peak > 0.15 and rng.random() < 0.3:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 90))]
        packed = cv2.imencode(
            ".jpg", (255 * light.clip(0, 1)).astype(np.uint8), quality
        )
        light = cv2.imdecode(packed[1], cv2.IMREAD_GRAYSCALE) / 255
    return light.astype(np.float32)


def _binarised(light, peak, height, rng):
    """Return a black and white scan, whose strokes are ragged, swollen or broken."""
    fine = cv2.resize(light, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    fine = cv2.GaussianBlur(
        fine, (0, 0), max(0.6, min(height, 30) * rng.uniform(0.02, 0.07))
    )
    depth = max(1 - fine.min(), 0.5 * peak)
    fine += clouds(fine.shape, rng.uniform(1, 3), rng) * (depth * rng.uniform(0, 0.07))
    white = (fine > np.median(fine) - depth * rng.uniform(0.2, 0.42)).astype(np.float32)
    return cv2.resize(white, light.shape[::-1], interpolation=cv2.INTER_AREA)


def bare_paper(shape, rng):
    """Return paper with nothing but its grain, fibres and blotches."""
    light = np.full(shape, rng.uniform(0.2, 0.95), np.float32)
    for _ in range(rng.integers(1, 4)):
        size = log_uniform(rng, 1, 20)
        grain = clouds(shape, size, rng)
        if rng.random() < 0.3:  # A scanner's streaks.
            streaks = (1, int(rng.integers(3, 25)))[:: rng.choice([1, -1])]
            grain = cv2.blur(grain, streaks)
        if rng.random() < 0.3 and size < 5:
            grain = -(grain.clip(min=0) ** 3) / 4
        light += grain * log_uniform(rng, 0.001, 0.04)
    if rng.random() < 0.6:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 95))]
        packed = cv2.imencode(
            ".jpg", (255 * light.clip(0, 1)).astype(np.uint8), quality
        )
        light = cv2.imdecode(packed[1], cv2.IMREAD_GRAYSCALE).astype(np.float32) / 255
        zoom = log_uniform(rng, 1, 3)
        light = cv2.resize(light, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    return light[: shape[0], : shape[1]]


def any_form(shape, lines, height, rng, ruled):
    return Form(printed(shape, lines, height, rng) if rng.random() < ruled else None)


def in_boxes(rng, longest=7):
    """Return what is written in a comb: digits, perhaps after some crosses."""
    text = digits(rng, rng.integers(2, longest + 1))
    crosses = rng.integers(1, 4) * (rng.random() < 0.15)
    return "?" * min(crosses, len(text)) + text[crosses:]


def comb_around(writing, line, start, pitch, shape, rng):
    """Return the form of a writing that was set at this pitch, with boxes to spare."""
    before, after = rng.integers(0, 3, 2) * (rng.random(2) < 0.3)
    steps = np.arange(-before, len(writing.spans) + after + 1)
    return Form(
        comb(shape, line, start + steps * pitch * line.height, rng), faintest=0.3
    )


def one_line(text, hand, rng, height, margins=0.45, ruled=0.45, style="plain"):
    """Return the Scene of a line that is "plain", "ringed", "boxed" or "struck"."""
    slope = rng.normal(0, 0.04 if rng.random() < 0.9 else 0.1) * (len(text) > 1)
    pitch = log_uniform(rng, 0.8, 1.9) if style == "boxed" else None
    writing = write(text, hand, rng, pitch=pitch)
    if style in ("ringed", "struck"):
        writing = (ringed if style == "ringed" else crossed_out)(writing, rng)
    points = np.vstack(writing.placed(0, 0, height, slope)[0][:2])
    low, high = points.min(axis=0), points.max(axis=0)
    # Some pictures are cut so tightly that they lose the edge of a digit.
    room = rng.exponential(margins, (2, 2)).clip(max=1.5) + (0.2 if pitch else -0.05)
    x, y = height * room[0] - low
    writing, line = writing.placed(x, y, height, slope)
    writings = [writing]
    for side in (-1, 1):
        if rng.random() < 0.14:
            place = (
                x + rng.normal(0, height),
                y + side * height * rng.uniform(1.15, 1.7),
            )
            other = write(number(rng, rng.integers(1, 5)), hand, rng)
            writings.append(other.placed(*place, height, slope)[0])
    width, tall = np.maximum(high - low + height * room.sum(axis=0), 6).astype(int)
    shape = int(tall), int(width)
    if pitch:
        form = comb_around(writing, line, x, pitch, shape, rng)
    else:
        form = any_form(shape, [line], height, rng, ruled)
    picture, pen = photograph(writings, [line], shape, height, rng, form)
    return Scene(picture, line, writing, pen)
