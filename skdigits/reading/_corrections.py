"""A user's corrected tables, and which of the cells that were read each one names."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from skdigits.reading._texts import as_text

_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)")
_Pairs = list[tuple[int, int]]


class Correction(NamedTuple):
    """A cell of a user's table, and the table, row and column where it was read."""

    text: str
    row: int
    column: int
    found: tuple[int, int, int] | None
    read: str


def is_grid(label: Any) -> bool:
    """Whether a picture's label is one table, or a list of them."""
    parts = label if isinstance(label, list | tuple) and label else [label]
    return all(isinstance(part, pd.DataFrame) for part in parts)


def corrections(label: Any, tables: Sequence[np.ndarray]) -> Iterator[Correction]:
    """Yield each of a label's cells but those of words, with what was read there."""
    free = set(range(len(tables)))
    grids = [
        np.array([[*map(_cell_text, row)] for row in frame.to_numpy(object)], object)
        for frame in (label if isinstance(label, list | tuple) else [label])
    ]
    # Sheets of one form are all alike, so the grid that fits best chooses first.
    grids.sort(
        key=lambda texts: -max((_matched(texts, t)[0] for t in tables), default=0)
    )
    for texts in grids:
        found: dict[tuple[int, int], tuple[int, int, int]] = {}
        left = np.arange(len(texts))
        # One grid may hold several tables, each below the other.
        while free and len(left):
            matches = {t: _matched(texts[left], tables[t]) for t in sorted(free)}
            best = max(matches, key=lambda t: matches[t][0])
            _, rows, columns = matches[best]
            if not rows:
                break
            for (row, found_row), (column, found_column) in product(rows, columns):
                found[left[row], column] = best, found_row, found_column
            free, left = free - {best}, np.delete(left, [row for row, _ in rows])
        for (row, column), text in np.ndenumerate(texts):
            if "?" not in text and (not text or re.search(r"[\d½]", text)):
                place = found.get((row, column))
                read = tables[place[0]][place[1:]] if place else ""
                yield Correction(_spelt_as(text, read), row, column, place, read)


def _cell_text(cell: Any) -> str:
    text = (
        ""
        if pd.isna(cell)
        else as_text(cell).removeprefix("?" * str(cell).startswith("'"))
    )
    return "½" if text == "1/2" else text


def _value(text: str) -> str:
    """Return one spelling for all that a spreadsheet takes for the same number."""
    plain = text.replace(",", ".").replace("½", ".5")
    return f"{Decimal(plain).normalize():f}" if _NUMBER.fullmatch(plain) else plain


def _spelt_as(text: str, read: str) -> str:
    """Give back the zeros that a spreadsheet drops, if the reading shows them."""
    if _value(text) == _value(read):
        return read
    if read.isdigit():
        return text.removesuffix(".0")
    if not _NUMBER.fullmatch(plain := text.replace(",", ".")) or "?" in read:
        return text
    decimals, wanted = (
        len(t.partition(".")[2]) for t in (plain, read.replace(",", "."))
    )
    return text + "0" * (wanted - decimals) if 0 < decimals < wanted else text


def _matched(texts: np.ndarray, read: np.ndarray) -> tuple[int, _Pairs, _Pairs]:
    """Return how many cells agree, and the pairs of rows and of columns."""
    codes: dict[str, int] = {}

    def coded(cells: np.ndarray, nothing: int) -> np.ndarray:
        values = [
            codes.setdefault(_value(t), len(codes)) if t and "?" not in t else nothing
            for t in cells.ravel()
        ]
        return np.reshape(values, cells.shape)

    ours, theirs = coded(texts, -1), coded(read, -2)

    def agreement(shift: int) -> np.ndarray:
        first, stop = max(0, -shift), min(ours.shape[1], theirs.shape[1] - shift)
        return sum(
            (ours[:, c, None] == theirs[:, c + shift] for c in range(first, stop)),
            np.zeros((len(ours), len(theirs)), int),
        )

    reach = abs(ours.shape[1] - theirs.shape[1]) + 1
    shift = max(
        sorted(range(-reach, reach + 1), key=abs),
        key=lambda shift: agreement(shift).max(axis=1).sum(),
    )
    scores = agreement(shift)
    rows = _in_order(scores)
    total = sum(scores[pair] for pair in rows)
    if ours.shape == theirs.shape and 2 * np.trace(agreement(0)) >= total:
        rows, shift = [(row, row) for row in range(len(ours))], 0
    elif total < max(2, (theirs >= 0).sum() / 4):
        return 0, [], []
    first, second = np.transpose(rows)
    scores = (ours[first, :, None] == theirs[second, None, :]).sum(axis=0)
    return total, rows, _columns(scores, shift)


def _columns(scores: np.ndarray, shift: int) -> _Pairs:
    """Pair columns that agree most. Those beside each other are preferred in a tie."""
    preference = 0.5 * np.eye(len(scores), scores.shape[1], shift)
    pairs = zip(*linear_sum_assignment(scores + preference, maximize=True), strict=True)
    is_alike = scores.shape[0] == scores.shape[1]
    return [(i, j) for i, j in pairs if scores[i, j] or (is_alike and i == j)]


def _in_order(scores: np.ndarray) -> list[tuple[int, int]]:
    """Return the pairs of rows that agree most, without crossing each other.

    Rows without any agreement are paired only between pairs that enclose them alike.
    """
    best = np.zeros(np.add(scores.shape, 1), int)
    for i, row in enumerate(scores):
        best[i + 1, 1:] = np.maximum.accumulate(
            np.maximum(best[i, 1:], best[i, :-1] + row)
        )
    i, j = scores.shape
    pairs: list[tuple[int, int]] = []
    while i and j:
        if (
            scores[i - 1, j - 1]
            and best[i, j] == best[i - 1, j - 1] + scores[i - 1, j - 1]
        ):
            if pairs and pairs[-1][0] - i == pairs[-1][1] - j:
                pairs += [(i + k, j + k) for k in range(pairs[-1][0] - i)][::-1]
            i, j = i - 1, j - 1
            pairs.append((i, j))
        elif best[i, j] == best[i - 1, j]:
            i -= 1
        else:
            j -= 1
    return pairs[::-1]
