"""From lines of writing to their numbers, with their places and their odds."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from skdigits.reading._ink import Line, Sheet
from skdigits.reading._lines import STEP, encode, strip_of
from skdigits.reading._patterns import Pattern
from skdigits.reading._views import (
    OTHER,
    POINT,
    WHOLE,
    Borders,
    Guess,
    Question,
    View,
    odds_of,
)
from skdigits.scratch._shipped import run_on_many
from skdigits.scratch.network import Network

# From one mark to the next, a new number starts beyond this many heights and this many
# times the line's usual distance, if this many heights of the way are bare paper.
_SPACE_IN_HEIGHTS, _SPACE_IN_PITCHES, _BARE = 1.5, 2.05, 0.7
# People leave room after a decimal mark, so a space there has to be this much wider.
_AFTER_A_POINT = 1.3
# A view is a line as if it had this share of its height, with so many heights of slack
# at each end. The wide one follows up ink that the plain one cuts through, and a line
# that is less than clear is also seen at other heights.
_PLAIN, _WIDE, _OTHER_HEIGHTS = (1, 0.2), (1, 0.9), ((0.85, 0.3), (1.18, 0.3))
_CLEAR = 0.85
# In a hand that is new to it, the network sees too few digits and too many other marks.
# So among doubtful texts, a digit counts for more, and a "?" or an odd form for less.
_PER_DIGIT, _ODD = 2.0, 0.05
_USUAL = re.compile(
    r"[?.,]+|-?[.,]?\d*½?([.,]\d{3})*([.,-]\d+)?[.,-]*"  # A word, or an amount.
    r"|\d{1,3}/\d{1,4}|\d\d?(:\d\d){1,2}"  # A score, or a time.
    r"|(\d\d?|\d{4})(?P<mark>[/.-])\d\d?(?P=mark)(\d\d?|\d{4})"  # A date.
)
# In heights: half of the width of a usual digit.
_HALF_A_DIGIT = 0.3
# The odds, against one that fits, of a number that breaks the user's pattern.
_BROKEN_RULE = 0.1

_Kinds = Sequence[tuple[float, float]]


class Span(NamedTuple):
    """A number on a line."""

    text: str
    left: float
    right: float
    confidence: float

    def doubted(self, odds: float = 0.5) -> "Span":
        """Return the number, if it is what stands there with only these odds."""
        return self._replace(confidence=self.confidence * odds)


def clarity(spans: Sequence[Span]) -> float:
    """Return how surely a line is read as numbers, and nothing else."""
    odds = [span.confidence * ("?" not in span.text) for span in spans]
    return math.prod(odds) if spans else 0.0


class Decoder(NamedTuple):
    """A line network, what its outputs are divided by, and any rules for numbers.

    ``patterns`` has the rule for each column of a table, and under ``None`` for others.
    """

    network: Network
    temperature: float
    patterns: dict[int | None, Pattern]

    def read(
        self, sheet: Sheet, lines: Sequence[Line], columns: Sequence[int | None]
    ) -> list[list[Span]]:
        """Return the numbers of each line: the likeliest text over all its views.

        A line that has one of the ``columns`` is a cell, and holds one number.
        """
        views = self._views(sheet, lines, [_PLAIN])

        def add_views(chosen: list[int], kinds: _Kinds) -> None:
            more = self._views(sheet, [lines[i] for i in chosen], kinds)
            for i, seen in zip(chosen, more, strict=True):
                views[i] += seen

        add_views([i for i, (v,) in enumerate(views) if v.has_ink_at_an_end], [_WIDE])
        best = [seen[0].best for seen in views]
        odds = odds_of([Question(seen, seen[0].best.symbols) for seen in views])
        is_mixed = [bool(re.search(r"\d\W*\?|\?\W*\d", guess.text)) for guess in best]
        unclear = np.flatnonzero((odds < _CLEAR) | np.array(is_mixed, bool)).tolist()
        add_views(unclear, _OTHER_HEIGHTS)
        for i, choice in zip(
            unclear, _likeliest([views[i] for i in unclear]), strict=True
        ):
            best[i], odds[i] = choice
        return list(map(self._spans, views, best, odds, lines, columns))

    def glance(self, sheet: Sheet, lines: Sequence[Line]) -> list[list[Span]]:
        """Return the numbers of each line, from one view and without any pattern."""
        views = self._views(sheet, lines, [_PLAIN])
        odds = odds_of([Question(seen, seen[0].best.symbols) for seen in views])
        return [
            [span for span, _ in _numbers(seen, seen[0].best, share, line, True)]
            for seen, share, line in zip(views, odds, lines, strict=True)
        ]

    def glyphs(self, sheet: Sheet, lines: Sequence[Line]) -> list[Line]:
        """Return a short line for each digit or other mark, and one for each word."""
        found = []
        for line, (view,) in zip(
            lines, self._views(sheet, lines, [_PLAIN]), strict=True
        ):
            xs, half = view.xs[view.best.steps], _HALF_A_DIGIT * line.height
            is_word = view.best.symbols == OTHER
            lefts, rights = xs - half, xs + half
            rights[is_word] = np.maximum(rights, np.append(xs[1:], line.right))[is_word]
            lefts[is_word] = np.minimum(lefts, np.append(line.left, xs[:-1]))[is_word]
            found += [
                line._replace(left=left, right=right, y=line.y_at((left + right) / 2))
                for left, right in zip(lefts, rights, strict=True)
            ]
        return found

    def _views(
        self, sheet: Sheet, lines: Sequence[Line], kinds: _Kinds
    ) -> list[list[View]]:
        seen = [
            line._replace(
                left=line.left - slack * line.height,
                right=line.right + slack * line.height,
                height=factor * line.height,
            )
            for line in lines
            for factor, slack in kinds
        ]
        strips = [strip_of(sheet, line) for line in seen]
        outputs = run_on_many(self.network, strips, 2 * STEP)
        views = [
            View(z[0] / self.temperature, line, strip)
            for z, line, strip in zip(outputs, seen, strips, strict=True)
        ]
        return [views[i : i + len(kinds)] for i in range(0, len(views), len(kinds))]

    def _spans(
        self,
        views: list[View],
        best: Guess,
        odds: float,
        line: Line,
        column: int | None,
    ) -> list[Span]:
        if column is not None and best.is_word:
            # In a cell, it does not matter which of a word's letters pass for digits.
            odds = 1 - float(np.mean([(1 - view.p[:, OTHER]).prod() for view in views]))
            return [Span("?", line.left, line.right, odds)]
        parts = list(_numbers(views, best, odds, line, column is None))
        pattern = self.patterns.get(column, self.patterns.get(None))
        # A table's heading may be one letter, whatever the numbers below look like.
        is_heading = column is not None and parts and not parts[0][0].text.strip("?")
        if pattern is None or not parts or is_heading:
            return [span for span, _ in parts]
        spans = [_fitting(pattern, views, *part) for part in parts]
        if len(spans) > 1:
            # What seemed a space may lie within a number.
            text = "".join(span.text for span, _ in parts)
            joined = Span(text, spans[0].left, spans[-1].right, 0.0)
            whole = _fitting(pattern, views, joined, WHOLE)
            if math.prod(span.confidence for span in spans) < whole.confidence / 2:
                return [whole]
        return spans


def _likeliest(lines: list[list[View]]) -> list[tuple[Guess, float]]:
    """Return the best of the guesses of each line's views, with its odds."""
    rivals: dict[tuple[int, bytes], Guess] = {}
    for number, views in enumerate(lines):
        for guess in (guess for view in views for guess in view.guesses()):
            rivals.setdefault((number, guess.symbols.tobytes()), guess)
    odds = odds_of([Question(lines[i], g.symbols) for (i, _), g in rivals.items()])
    choices: list[list[tuple[Guess, float]]] = [[] for _ in lines]
    for ((number, _), guess), share in zip(rivals.items(), odds.tolist(), strict=True):
        choices[number].append((guess, share))
    return [max(some, key=lambda c: c[1] * _favour(c[0].text)) for some in choices]


def _favour(text: str) -> float:
    n_glyphs = len(re.findall(r"[\d/:½?]", text[:50])) + text[:50].count("½")
    n_faults = (not _USUAL.fullmatch(text)) + ("?" in text and len(text) > 1)
    return _PER_DIGIT**n_glyphs * _ODD**n_faults


def _fitting(pattern: Pattern, views: list[View], free: Span, borders: Borders) -> Span:
    """Return the likeliest text that fits: doubtful, if another is far likelier."""
    texts: dict[str, str] = {}
    for view in views:
        steps = view.within(borders)
        for text in pattern.likeliest(view.p[steps], view.is_comma[steps]):
            texts.setdefault(text.replace(",", ".").rstrip("."), text)
    if not texts:
        return free._replace(confidence=0.0)
    odds = odds_of([Question(views, encode(text), borders) for text in texts])
    by_number: dict[str, float] = defaultdict(float)
    for text, share in zip(texts.values(), odds.tolist(), strict=True):
        by_number[pattern.fitted(text) or text] += share
    best, total = max(by_number, key=by_number.__getitem__), min(odds.sum(), 1)
    confidence = by_number[best] / (total + _BROKEN_RULE * (1 - total))
    return free._replace(text=best, confidence=min(float(confidence), 1.0))


def _numbers(
    views: list[View], best: Guess, odds: float, line: Line, has_spaces: bool
) -> Iterator[tuple[Span, Borders]]:
    """Cut a text into numbers, each with its part of the line."""
    symbols, xs, marks = best.symbols, best.view.xs[best.steps], best.text
    if not marks:
        return
    borders = [-math.inf, *(xs[1:] + xs[:-1]) / 2, math.inf]
    # A rule can draw the line out beyond its marks, and a mark can lie beyond the line.
    half = 0.45 * line.height
    lefts = [min(max(line.left, xs[0] - line.height), xs[0]), *xs[1:] - half]
    last = line.right if marks[-1] in "?.," else min(line.right, xs[-1] + line.height)
    rights = [*xs[:-1] + half, max(last, xs[-1] + half / 2)]
    gaps = [
        i
        for i in _spaces(symbols, xs, line.height)
        if best.view.bare_width(*best.steps[i - 1 : i + 1]) > _BARE * line.height
    ]
    spaces = gaps if has_spaces else []
    for first, stop in pairwise([0, *spaces, len(symbols)]):
        # A full stop after a number is no part of it.
        text = marks[first:stop].rstrip(".,")
        if text.strip(".,-/:"):
            part = borders[first], borders[stop]
            if spaces:
                (odds,) = odds_of([Question(views, symbols[first:stop], part)])
            span = Span(text, lefts[first], rights[stop - 1], float(odds))
            # A cell's entry with a gap in it may be two numbers.
            yield span if spaces == gaps else span.doubted(), part


def _spaces(symbols: np.ndarray, xs: np.ndarray, height: float) -> list[int]:
    """Return the marks that start a new number. Evenly spaced digits are one number."""
    pitches = np.diff(xs)
    if pitches.max(initial=0) <= _SPACE_IN_HEIGHTS * height:
        return []
    is_digit = (symbols < POINT) | (symbols == OTHER)
    between_digits = pitches[is_digit[1:] & is_digit[:-1]]
    usual = (
        np.quantile(between_digits, 0.35, method="lower") if len(between_digits) else 0
    )
    least = max(_SPACE_IN_HEIGHTS * height, _SPACE_IN_PITCHES * usual)
    wide = pitches > least * np.where(symbols[:-1] == POINT, _AFTER_A_POINT, 1)
    return (np.flatnonzero(wide & (symbols[1:] != POINT)) + 1).tolist()
