"""What the reader learns from: a user's texts, checked, and its own surest readings."""

import math
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from skdigits._workers import parallel_map
from skdigits.reading._corrections import corrections, is_grid
from skdigits.reading._decoding import Span
from skdigits.reading._examples import Example, Examples
from skdigits.reading._texts import are_right, as_texts

#: A line and its text.
Pair = tuple[Example, str]
#: Reads the numbers of a line.
LineReader = Callable[[Example], Iterable[Span]]

#: The share of the unlabelled lines that each round of self-teaching learns from.
ROUNDS = (0.5, 0.75, 0.9)


def sort_out(
    found: Sequence[Examples], y: Any, read: LineReader
) -> tuple[list[Pair], list[Example]]:
    """Return the lines and cells that ``y`` gives a text, and those without a label."""
    has_grids = isinstance(y, list | tuple) and any(map(is_grid, y))
    labels = [None] * len(found) if y is None else y if has_grids else as_texts(y)
    if len(labels) != len(found):
        raise ValueError(f"There are {len(found)} pictures, but {len(labels)} texts.")
    texts = as_texts(["" if is_grid(label) else label for label in labels])
    lines = _labelled_lines([examples.rows for examples in found], texts)
    _check_order(lines, texts, read)
    labelled = [
        pair for pairs in lines + _labelled_cells(found, labels) for pair in pairs
    ]
    return labelled, [
        example
        for (rows, _, cells), text in zip(found, texts, strict=True)
        for example in cells.values() or rows
        if text is None and example.line.score
    ]


def _labelled_lines(
    found: Sequence[list[Example]], texts: Sequence[str | None]
) -> list[list[Pair]]:
    """Return each picture's lines with their texts, and name the unusable pictures."""
    pairs = [_matched(*both) for both in zip(found, texts, strict=True)]
    unusable = [i for i, text in enumerate(texts) if text and not pairs[i]]
    cause = "fewer lines of writing than the text has, or no digit in the text"
    if unusable and not any(pairs) and None not in texts:
        raise ValueError(
            "No picture shows as many lines of writing as its text has, or no text has "
            "a digit, so there is nothing to learn from. Crop the pictures to single "
            "lines, and label them with their numbers."
        )
    if unusable:
        warnings.warn(
            f"Left out {len(unusable):,} of {len(texts):,} pictures, from picture "
            f"{unusable[0]} on, for {cause}.",
            stacklevel=4,
        )
    return pairs


def _labelled_cells(
    found: Sequence[Examples], labels: Sequence[Any]
) -> list[list[Pair]]:
    """Return each picture's cells with their texts, if its label is a table."""
    pairs = [
        [
            (examples.cells[cell.found], cell.text)
            for cell in (corrections(label, examples.tables) if is_grid(label) else ())
            if cell.found in examples.cells and cell.found
        ]
        for examples, label in zip(found, labels, strict=True)
    ]
    if unusable := [
        i for i, label in enumerate(labels) if is_grid(label) and not pairs[i]
    ]:
        problem = (
            f"{len(unusable):,} of {len(labels):,} pictures, from picture "
            f"{unusable[0]} on, show no table whose cells match their label's."
        )
        if len(unusable) == len(labels):
            raise ValueError(f"{problem} Check that each table belongs to its picture.")
        warnings.warn(f"{problem} They are left out.", stacklevel=4)
    return pairs


def _check_order(
    pairs: Sequence[list[Pair]], texts: Sequence[str | None], read: LineReader
) -> None:
    """Raise if the texts fit the pictures far better a row or two further on."""
    numbers = [i for i, lines in enumerate(pairs) if lines][:300]
    readings = parallel_map(read, [line for i in numbers for line, _ in pairs[i]])
    lines = iter(map(_text, readings))
    seen = ["\n".join(next(lines) for _ in pairs[i]) for i in numbers]

    def n_right(shift: int) -> int:
        moved = [texts[(i + shift) % len(texts)] or "" for i in numbers]
        return int(are_right(moved, seen, digits_only=True).sum())

    enough = max(2 * n_right(0), 0.3 * len(numbers)) + 3
    if n_right(shift := max((-2, -1, 1, 2), key=n_right)) > enough:
        raise ValueError(
            f"The texts seem to be {abs(shift)} row{'s' * (abs(shift) > 1)} off: "
            f"{n_right(shift)} of {len(numbers)} pictures read as the text "
            f"{'after' if shift > 0 else 'before'} theirs, and {n_right(0)} as their "
            "own. Look for a header or a missing row, and line them up."
        )


def surest(lines: Sequence[Example], share: float, read: LineReader) -> list[Pair]:
    """Return the surest ``share`` of the lines of each length, with their readings.

    Short numbers are surer, and by themselves would teach it to drop digits and marks.
    """
    by_length: dict[int, list[tuple[float, Example, str]]] = {}
    for line, spans in zip(lines, parallel_map(read, lines), strict=True):
        if text := _text(spans):
            confidence = math.prod(span.confidence for span in spans)
            by_length.setdefault(len(text), []).append((confidence, line, text))
    everything = [sure for group in by_length.values() for sure, *_ in group]
    # A length that is rare, and never sure, is a misreading.
    least = np.quantile(everything, (1 - share) / 2) if everything else 0
    return [
        (line, text)
        for group in by_length.values()
        for sure, line, text in sorted(group, key=lambda item: -item[0])[
            : round(share * len(group))
        ]
        if sure >= least
    ]


def _text(spans: Iterable[Span]) -> str:
    return " ".join(span.text for span in spans)


def _matched(found: list[Example], text: str | None) -> list[Pair]:
    """Pair the lines of a text with the weightiest lines that were found."""
    texts = (text or "").split("\n")
    if len(found) < len(texts) or not (text == "?" or re.search(r"[\d½]", text or "")):
        return []
    weights = [-(e.line.right - e.line.left) * e.line.score**4 for e in found]
    chosen = sorted(np.argsort(weights)[: len(texts)])
    return [(found[i], line) for i, line in zip(chosen, texts, strict=True)]
