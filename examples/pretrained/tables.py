"""Generated photos of tables: ruled, partly ruled, banded or only aligned."""

from typing import NamedTuple

import cv2
import numpy as np
from paper import distance, filled, random_dashes, rule, stroked
from scenes import Form, photograph
from texts import digits, label_of, random_text, word
from writing import NOTHING, Writing, curve, log_uniform, ringed, write

from skdigits.reading._ink import Line


class Entry(NamedTuple):
    """What stands in a cell."""

    row: int
    column: int
    label: str
    writing: Writing
    line: Line


class TableScene(NamedTuple):
    """A ``picture``, its ``entries``, and the points of its rules and bands' edges."""

    picture: np.ndarray
    entries: list[Entry]
    across: np.ndarray
    down: np.ndarray


def _column(glyphs, rng, count, density):
    """Return some texts of one kind, each with its writing."""
    kind, length = rng.random(), rng.choice([1, 1, 1, 2, 2, 3, 4])
    is_print = rng.random() < 0.35

    def text():
        if kind < 0.14 or rng.random() < 0.06:
            return word(rng, 5) if rng.random() < 0.7 else "?"
        if kind < 0.32:
            return random_text(rng)[:6].rstrip(".,-/:")
        if kind < 0.48:
            return f"{digits(rng, rng.integers(1, 3))}.{digits(rng, 1 + length % 2)}"
        sign = "-" * (kind < 0.54 and rng.random() < 0.5)
        return sign + digits(rng, max(1, length - (rng.random() < 0.2)))

    written = []
    for one in (text() for _ in range(count)):
        hand = glyphs.hand(one, rng, float(is_print != (rng.random() < 0.15)))
        writing = write(one, hand, rng, density)
        is_ringed = len(one) < 3 and rng.random() < 0.04
        written.append((label_of(one), ringed(writing, rng) if is_ringed else writing))
    return written


def _bent(shape, rng):
    """Return a function that moves points as a camera and bent paper do."""
    middle, reach = np.divide(shape[::-1], 2), max(*shape, 300)
    turn = rng.normal(0, 0.025 if rng.random() < 0.8 else 0.09)
    skew, bends = rng.normal(0, 0.025, 2), rng.normal(0, 0.05, (3, 2)) * rng.random()
    linear = np.array([[1, turn + skew[0]], [skew[1] - turn, 1]])

    def move(points):
        x, y = ((points - middle) / reach).T
        curved = np.column_stack([x * x, x * y, y * y]) @ bends
        return (points - middle) @ linear + reach * curved + middle

    return move


def _borders(sizes, extent, rng):
    """Return the borders of cells of these sizes, up to ``extent`` or a little less."""
    first = next(sizes)
    starts_inside, ends_inside = rng.random(2) < 0.3
    start = (
        rng.uniform(0, 0.4) * extent if starts_inside else -first * rng.uniform(0.1, 1)
    )
    borders = [start, start + first]
    while borders[-1] < extent * (0.6 if ends_inside else 1.05):
        borders.append(borders[-1] + next(sizes))
    return np.array(borders)


def _rules(xs, ys, height, rng, by_hand):
    """Return the points of rules that run across at ``ys``: all, and those inked."""
    is_gappy, dashes = rng.random() < 0.25, random_dashes(height, rng, 0.1)
    every = 1 if rng.random() < 0.85 else rng.integers(2, 5)
    whole, inked = [NOTHING], [NOTHING]
    for y in ys[rng.integers(every) :: every]:
        ends = y + by_hand * rng.normal(0, 0.06 * height, len(xs))
        # A rule is missing inside a merged cell.
        for i in np.flatnonzero(rng.random(len(xs) - 1) > 0.15 * is_gappy):
            piece = [xs[i], ends[i]], [xs[i + 1], ends[i + 1]]
            whole.append(rule(*piece))
            inked.append(rule(*piece, dashes))
    return np.vstack(whole), np.vstack(inked)


def table(glyphs, rng, shape, height, variety=3):
    """Return the TableScene of a table, or a part of one, that fills this shape.

    A column repeats as many different entries as ``variety`` says.
    """
    density = int(height) if height > 34 else None
    pitch, columns = height * log_uniform(rng, 1.2, 3), []
    padding = height * log_uniform(rng, 0.35, 2)

    def widths():
        while True:
            columns.append(_column(glyphs, rng, variety, density))
            widest = max(np.ptp(writing.spans) for _, writing in columns[-1])
            yield max(height * widest + padding * rng.uniform(0.7, 1.3), 1.1 * height)

    def heights():
        while True:
            yield pitch * (1 if rng.random() < 0.75 else rng.uniform(0.85, 1.7))

    xs, ys = _borders(widths(), shape[1], rng), _borders(heights(), shape[0], rng)
    has_across, has_down = rng.random(2) < (0.9 if rng.random() < 0.85 else 0.1)
    by_hand, move = rng.random() < 0.2, _bent(shape, rng)
    across, ink_across = _rules(xs, ys[: len(ys) * has_across], height, rng, by_hand)
    down, ink_down = (
        p[:, ::-1] for p in _rules(ys, xs[: len(xs) * has_down], height, rng, by_hand)
    )
    tones = np.ones(len(ys) - 1)
    if rng.random() < 0.22:
        shaded = rng.random(len(tones)) < 0.6
        tones[shaded] = rng.uniform(0.15, 0.92, shaded.sum())
        edges = ys[abs(np.diff(tones, prepend=1, append=1)) > 0.06]
        across = np.vstack([across, *(rule([xs[0], y], [xs[-1], y]) for y in edges)])
    is_reversed = tones < rng.uniform(0.5, 0.7)
    entries = _entries(columns, xs, ys, is_reversed, height, move, glyphs, rng)
    dark = [entry.writing for entry in entries if not entry.line.is_light]
    if not (has_across or has_down) and rng.random() < 0.5:  # A matrix's brackets.
        for x, side in ((xs[0], -1), (xs[-1], 1)):
            bracket = curve(
                [x, ys[0]], [x, ys[-1]], [side * height * rng.uniform(0, 2), 0]
            )
            dark.append(
                Writing(
                    NOTHING,
                    move(np.vstack([*map(rule, bracket, bracket[1:])])),
                    NOTHING,
                )
            )
    width = log_uniform(rng, 0.6, max(1.4, min(0.16 * height, 3.5)))
    rules = stroked(distance(move(np.vstack([ink_across, ink_down])), shape), width)
    if rng.random() < 0.3 and len(
        heavy := _rules(xs, ys[::3] if has_across else ys[:0], height, rng, 0)[0]
    ):
        across = np.vstack([across, heavy])
        rules = np.maximum(
            rules * rng.uniform(0.5, 1),
            stroked(distance(move(heavy), shape), 2 * width),
        )
    form = Form(rules, faintest=0.1 if width > 1 else 0.2)
    if (tones < 1).any():
        form = _banded(form, entries, tones, xs, ys, move, shape, rng)
    elif rng.random() < 0.08:  # Squared paper, whose fine lines part no cells.
        squares = _squares(shape, height * rng.uniform(0.35, 0.9), move, rng)
        form = Form(np.maximum(rules, squares * rng.uniform(0.15, 0.5)), faintest=0.5)
    lines = [entry.line for entry in entries]
    picture, _ = photograph(dark, lines, shape, height, rng, form)
    return TableScene(picture, entries, move(across), move(down))


def _squares(shape, pitch, move, rng):
    far, pitch = 1.2 * max(shape), max(pitch, 3)
    steps = np.arange(-20, far, pitch) + rng.uniform(0, pitch)
    points = np.vstack([rule([-20, at], [far, at]) for at in steps])
    return stroked(distance(move(np.vstack([points, points[:, ::-1]])), shape), 0.8)


def _entries(columns, xs, ys, is_reversed, height, move, glyphs, rng):
    entries, full = [], min(rng.uniform(0.3, 1.6), 1)
    print_size, sag = log_uniform(rng, 0.6, 1.05), rng.uniform(0, 1)
    for column, written in enumerate(columns):
        align = rng.choice([0.5, 0.5, 0.15, 0.85])
        for row in np.flatnonzero(rng.random(len(ys) - 1) < full):
            label, writing = written[row % len(written)]
            if is_reversed[row] and writing.cuts is None:
                text = digits(rng, len(writing.spans))
                label, writing = text, write(text, glyphs.hand(text, rng, 1), rng)
            by_hand = writing.cuts is None
            size = height * (np.exp(rng.normal(0, 0.1)) if by_hand else print_size)
            room = np.array([xs[column + 1] - xs[column], ys[row + 1] - ys[row]])
            size = min(
                size, room[0] / (np.ptp(writing.spans) + (0 if by_hand else 0.2))
            )
            free = room - [size * np.ptp(writing.spans), size]
            shift = rng.normal(0, [0.15, 0.1]) * size + [0, 0.45 * sag * free[1]]
            x, y = [xs[column], ys[row]] + free * [align, 0.5] + by_hand * shift
            start, end = move(np.array([[x, y + size / 2], [x + size, y + size / 2]]))
            slope = (end - start)[1] / size + by_hand * rng.normal(0, 0.035)
            start[0] -= size * writing.spans.min()
            writing, line = writing.placed(*start, size, slope)
            left, right = move(np.array([[xs[column + i], y] for i in (0, 1)]))[:, 0]
            line = line._replace(is_light=bool(is_reversed[row])).within(left, right)
            entries.append(Entry(row, column, label, writing, line))
    return entries


def _banded(form, entries, tones, xs, ys, move, shape, rng):
    """Return the form with coloured rows, whose rules may be white."""
    bands = np.full(shape, 255, np.uint8)
    along = np.linspace(xs[0], xs[-1], 12)
    for tone, top, foot in zip(tones, ys, ys[1:], strict=False):
        outline = [*([x, top] for x in along), *([x, foot] for x in along[::-1])]
        corners = np.int32(16 * (move(np.array(outline)) - 0.5))
        cv2.fillPoly(bands, [corners], int(255 * tone), cv2.LINE_AA, 4)
    bands = bands.astype(np.float32) / 255
    white = filled([entry.writing for entry in entries if entry.line.is_light], shape)
    if rng.random() < 0.5:
        on_band = bands < 0.93
        white = np.maximum(white, form.rules * on_band * rng.uniform(0.3, 1))
        form = form._replace(rules=form.rules * ~on_band)
    return form._replace(bands=bands, reversed=white * rng.uniform(0.7, 1))
