"""From one line of writing to its numbers, with their places and their odds."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from skdigits.preprocessing._ink import Line, Sheet
from skdigits.reading import _ctc
from skdigits.reading._lines import MARGIN, STEP, SYMBOLS, encode, strip_of
from skdigits.reading._patterns import Pattern
from skdigits.scratch._shipped import run_on_one
from skdigits.scratch.network import Network

_POINT, _COMMA = SYMBOLS.index("."), SYMBOLS.index(",")
# From one mark to the next, a new number starts beyond this many heights and this many
# times the line's usual distance.
_SPACE_IN_HEIGHTS, _SPACE_IN_PITCHES = 1.5, 2.05
# People leave room after a decimal mark, so a space there has to be this much wider.
_AFTER_A_POINT = 1.3
# A line that is less sure than this is also read as if it were lower, and higher.
_CLEAR, _OTHER_HEIGHTS = 0.8, (0.85, 1.18)
# The finder tends to stop short of a line's ends, by up to this share of its height.
_SLACK = 0.2
# The odds, against one that fits, of a number that breaks the user's pattern.
_BROKEN_RULE = 0.1

#: Where a number starts and ends, as shares of its strip's width.
Borders = tuple[float, float]


class Span(NamedTuple):
    """A number on a line."""

    text: str
    left: float
    right: float
    confidence: float


class _View:
    """The network's answer for one strip."""

    def __init__(self, z: np.ndarray) -> None:
        self.p = p = softmax(z.astype(float), axis=1)
        # Point and comma mean the same: their odds add up, and the likelier is written.
        self.is_comma = p[:, _COMMA] > p[:, _POINT]
        p[:, _POINT], p[:, _COMMA] = p[:, _POINT] + p[:, _COMMA], 0
        self.symbols, self.steps = _ctc.best_path(p)

    def steps_within(self, borders: Borders) -> slice:
        start, end = borders
        return slice(int(start * len(self.p)), round(end * len(self.p)) + 1)


def _odds(
    views: list[_View], texts: list[np.ndarray], start: float = 0, end: float = 1
) -> np.ndarray:
    """Return each text's mean probability, between two shares of the strips' widths."""
    parts = [view.p[view.steps_within((start, end))] for view in views]
    # Steps that are surely blank make all views equally long, and change no odds.
    p = np.zeros((len(texts), len(views), max(map(len, parts)), len(SYMBOLS)))
    p[..., 0] = 1
    Y = np.zeros((len(texts), len(views), max(map(len, texts))), int)
    for i, part in enumerate(parts):
        p[:, i, : len(part)] = part
    for i, text in enumerate(texts):
        Y[i, :, : len(text)] = text
    log_p = _ctc.log_probability(np.concatenate(list(p)), np.concatenate(list(Y)))
    return np.exp(log_p).reshape(len(texts), -1).mean(axis=1)


class Decoder(NamedTuple):
    """A line network, what its outputs are divided by, and any rule for a number."""

    network: Network
    temperature: float
    pattern: Pattern | None = None

    def read_line(self, sheet: Sheet, line: Line) -> Iterator[Span]:
        """Yield the numbers of the text that is likeliest over all views of a line."""
        slack = _SLACK * line.height
        wide = line._replace(left=line.left - slack, right=line.right + slack)

        def view(factor: float) -> _View:
            strip = strip_of(sheet, wide._replace(height=factor * line.height))
            return _View(run_on_one(self.network, strip, STEP)[0] / self.temperature)

        views = [view(1)]
        odds = _odds(views, [views[0].symbols])
        if odds[0] < _CLEAR:
            views += map(view, _OTHER_HEIGHTS)
            odds = _odds(views, [other.symbols for other in views])
        parts = list(_numbers(views, odds, line, wide))
        if self.pattern is None or not parts:
            return (span for span, _ in parts)
        spans = [_fitting(self.pattern, views, *part) for part in parts]
        if len(spans) > 1:
            # What seemed a space may lie within a number.
            text = "".join(span.text for span, _ in parts)
            joined = Span(text, spans[0].left, spans[-1].right, 0.0)
            whole = _fitting(self.pattern, views, joined, (0, 1))
            if math.prod(span.confidence for span in spans) < whole.confidence / 2:
                return iter([whole])
        return iter(spans)


def _fitting(
    pattern: Pattern, views: list[_View], free: Span, borders: Borders
) -> Span:
    """Return the likeliest text that fits: doubtful, if another is far likelier."""
    texts: dict[str, str] = {}
    for view in views:
        steps = view.steps_within(borders)
        for text in pattern.likeliest(view.p[steps], view.is_comma[steps]):
            texts.setdefault(text.replace(",", "."), text)
    if not texts:
        return free._replace(confidence=0.0)
    odds = _odds(views, [np.array(encode(text)) for text in texts], *borders)
    by_number: dict[str, float] = defaultdict(float)
    for text, share in zip(texts.values(), odds.tolist(), strict=True):
        by_number[pattern.fitted(text) or text] += share
    best, total = max(by_number, key=by_number.__getitem__), min(odds.sum(), 1)
    confidence = by_number[best] / (total + _BROKEN_RULE * (1 - total))
    return free._replace(text=best, confidence=min(float(confidence), 1.0))


def _numbers(
    views: list[_View], odds: np.ndarray, line: Line, wide: Line
) -> Iterator[tuple[Span, Borders]]:
    """Cut the best view's text into numbers, each with its part of the strip."""
    best = views[odds.argmax()]
    symbols, steps, n_steps = best.symbols, best.steps, len(best.p)
    if not len(symbols):
        return
    zoom = (wide.right - wide.left) / max(n_steps * STEP - 2 * MARGIN, 1)
    xs = wide.left + ((steps + 0.5) * STEP - MARGIN) * zoom
    marks = [
        "," if symbol == _POINT and best.is_comma[step] else SYMBOLS[symbol]
        for symbol, step in zip(symbols, steps, strict=True)
    ]
    borders = [0, *(steps[1:] + steps[:-1] + 1) / (2 * n_steps), 1]
    # A rule can draw the line out beyond its marks.
    lefts = [max(line.left, xs[0] - line.height), *xs[1:] - 0.45 * line.height]
    rights = [*xs[:-1] + 0.45 * line.height, min(line.right, xs[-1] + line.height)]
    for first, stop in pairwise([0, *_spaces(symbols, xs, line.height), len(symbols)]):
        # A full stop after a number is no part of it.
        text = "".join(marks[first:stop]).rstrip(".,")
        if text.strip(".,-"):
            if stop - first < len(symbols):
                odds = _odds(
                    views, [symbols[first:stop]], borders[first], borders[stop]
                )
            span = Span(text, lefts[first], rights[stop - 1], float(odds.max()))
            yield span, (borders[first], borders[stop])


def _spaces(symbols: np.ndarray, xs: np.ndarray, height: float) -> list[int]:
    """Return the marks that start a new number. Evenly spaced digits are one number."""
    pitches = np.diff(xs)
    is_digit = symbols < _POINT
    between_digits = pitches[is_digit[1:] & is_digit[:-1]]
    usual = (
        np.quantile(between_digits, 0.35, method="lower") if len(between_digits) else 0
    )
    least = max(_SPACE_IN_HEIGHTS * height, _SPACE_IN_PITCHES * usual)
    wide = pitches > least * np.where(symbols[:-1] == _POINT, _AFTER_A_POINT, 1)
    return (np.flatnonzero(wide & (symbols[1:] != _POINT)) + 1).tolist()
