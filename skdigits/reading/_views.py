"""The line network's answer for one look at a line, and the texts that it suggests."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from skdigits.reading import _ctc
from skdigits.reading._ink import Line
from skdigits.reading._lines import DIGIT_HEIGHT, STEP, SYMBOLS

POINT, COMMA, OTHER, _SLASH, _HALF = map(SYMBOLS.index, ".,?/½")
#: Where on the sheet the part of a line starts and ends that a number lies in.
Borders = tuple[float, float]
WHOLE = -math.inf, math.inf

# From this local contrast on, a pixel of a strip is ink.
_INK = 1.0
# The likeliest path misses a digit whose odds are spread over several steps. Further
# guesses give the blank only these shares of its odds.
_BLANK_SHARES = 0.3, 0.05


class View:
    """The odds ``p`` of each symbol at the places ``xs`` along a strip."""

    def __init__(self, z: np.ndarray, line: Line, strip: np.ndarray) -> None:
        width, top = strip.shape[1], (len(strip) - DIGIT_HEIGHT) // 2
        self._digits, self._pixel = strip[top:-top], line.height / DIGIT_HEIGHT
        z = z[: -(-width // STEP)]
        # A reader from an earlier release lacks the last symbols.
        self.p = p = np.zeros((len(z), len(SYMBOLS)))
        p[:, : z.shape[1]] = softmax(z.astype(float), axis=1)
        # Point and comma mean the same: their odds add up, and the likelier is written.
        self.is_comma = p[:, COMMA] > p[:, POINT]
        p[:, POINT], p[:, COMMA] = p[:, POINT] + p[:, COMMA], 0
        # A symbol is named about half a step ahead of its middle.
        along = ((np.arange(len(p)) + 1) * STEP - width / 2) / math.hypot(1, line.slope)
        self.xs = (line.left + line.right) / 2 + along * self._pixel
        self.best = Guess(self, *_ctc.best_path(p))

    @property
    def has_ink_at_an_end(self) -> bool:
        """Whether the strip cuts through something that stands beside its line."""
        ends = self._digits[:, [1, 3, 5, -6, -4, -2]]
        return bool(((ends > _INK).sum(axis=0) > 2).any())

    def guesses(self) -> Iterator["Guess"]:
        """Yield the likeliest path, that as a word, and others without any "?"."""
        yield (best := self.best)
        if OTHER in best.symbols:
            yield best._replace(symbols=np.full_like(best.symbols, OTHER))
        if best.is_word:
            return
        for share in _BLANK_SHARES:
            p = self.p.copy()
            p[:, 0], p[:, OTHER] = share * p[:, 0], 0
            yield Guess(self, *_ctc.best_path(p))
            # A slash is much like a 1, and only the whole text tells which it is.
            p[:, _SLASH:_HALF] /= share**2
            yield Guess(self, *_ctc.best_path(p))

    def within(self, borders: Borders) -> slice:
        return slice(*np.searchsorted(self.xs, borders))

    def bare_width(self, first: int, last: int) -> float:
        """Return how much of the way between two steps is bare, but for rules."""
        ink = (
            self._digits - np.quantile(self._digits, 0.25, axis=1).clip(min=0)[:, None]
        )
        is_bare = (ink[:, first * STEP : (last + 1) * STEP] < _INK).all(axis=0)
        return float(is_bare.sum() * self._pixel)


class Guess(NamedTuple):
    """Some symbols, and the steps of a view at which they begin."""

    view: View
    symbols: np.ndarray
    steps: np.ndarray

    @property
    def is_word(self) -> bool:
        """Whether several marks, and most, are neither digits nor punctuation."""
        return bool(
            np.sum(self.symbols == OTHER) > max(np.sum(self.symbols < POINT), 1)
        )

    @property
    def text(self) -> str:
        is_comma = (self.symbols == POINT) & self.view.is_comma[self.steps]
        return "".join(SYMBOLS[s] for s in np.where(is_comma, COMMA, self.symbols))


class Question(NamedTuple):
    """How likely a text is between two borders, on average over some views."""

    views: list[View]
    symbols: Sequence[int] | np.ndarray
    borders: Borders = WHOLE


def odds_of(questions: Sequence[Question]) -> np.ndarray:
    """Answer all questions at once. A full stop after a text counts as that text."""
    parts, texts, owners = [], [], []
    for number, (views, symbols, borders) in enumerate(questions):
        text = list(symbols)
        while text[-1:] == [POINT]:
            text.pop()
        for view in views:
            parts += [_ctc.without_pauses(view.p[view.within(borders)])] * 2
            texts += [text, [*text, POINT]]
            owners += [number] * 2
    odds = np.exp(_ctc.log_probabilities(parts, texts))
    sums = np.bincount(np.array(owners, int), odds, len(questions)).astype(float)
    for number, (views, symbols, borders) in enumerate(questions):
        if set(symbols) - {POINT} == {OTHER}:
            sums[number] = sum(_odds_of_a_word(v.p[v.within(borders)]) for v in views)
    return np.minimum(sums / [len(question.views) for question in questions], 1)


def _odds_of_a_word(p: np.ndarray) -> float:
    """Return the odds of other marks and no digit, however many marks there are."""
    no_digit = 1 - p[:, 1:POINT].sum(axis=1) - p[:, _HALF]
    return float(no_digit.prod() - (no_digit - p[:, OTHER]).prod())
