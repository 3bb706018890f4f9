"""How a text table is laid out: its separator, title and header."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from skdigits.datasets._header import Header
from skdigits.datasets._table import to_numbers

#: A line's number in the file, from 1, and its text.
Line = tuple[int, str]

#: A table with fewer columns is passed over in a folder, as labels or notes.
FEWEST_PIXELS = 16


def split(text: str, separator: str | None) -> list[str]:
    """Cut a line into stripped cells. A separator of ``None`` means any white space."""
    if separator is None:
        return [cell.strip('"') for cell in text.removeprefix("#").split()]
    cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


@dataclass(frozen=True)
class Dialect:
    """Each row has ``width`` cells; those outside ``used`` are always empty."""

    separator: str | None
    width: int
    used: range
    header: list[str] | None
    n_skipped: int


def sniff(source: object, head: list[Line]) -> Dialect:
    """Work out the dialect of a table of images from its first lines."""
    separator = _separator(max((text for _, text in head), key=len))
    rows = [split(text, separator) for _, text in head]
    widest = max(sum(map(bool, row)) for row in rows)
    n_titles = next(i for i, row in enumerate(rows) if not _is_title(row, widest))
    rows = rows[n_titles:]
    if len(set(rows[0])) == len(rows[0]) and "0,0.1,0.2,0.3," in ",".join(rows[0][:6]):
        raise ValueError(
            f"{source}, row {head[n_titles][0]}: this looks like an image that pandas "
            "took for a header (0, 0.1, 0.2, ...). Delete the row, or read the "
            "original with header=None."
        )
    return _dialect(source, separator, rows, _is_header(rows[0]), n_titles)


def sniff_labels(source: object, head: list[Line]) -> Dialect:
    """Work out the dialect of a table of labels, whose cells may all be words."""
    votes = Counter(_separator(text) for _, text in head[-9:])
    separator = votes.most_common(1)[0][0]
    if separator is None and not all(re.search(r"\d$", text) for _, text in head[-9:]):
        separator = ","  # A single column of words, which may have spaces.
    rows = [split(text, separator) for _, text in head]
    widths = [sum(map(bool, row)) for row in rows]
    usual = Counter(widths[::-1]).most_common(1)[0][0]
    numeric = [_text_share(row) < 1 for row in rows]
    # Whatever stands above the first row with a number, or above a header, is a title.
    named = [i for i, row in enumerate(rows[:9]) if _names_roles(row, usual)]
    if named:
        return _dialect(source, separator, rows[named[-1] :], True, named[-1])
    start = numeric.index(True) if np.mean(numeric) >= 0.5 else 0
    if _is_header(rows[start]) and numeric[start] and usual > 3:
        return _dialect(source, separator, rows[start:], True, start)
    if len(rows) > 1 and rows[start][0] == "" != rows[start + 1][0]:  # pandas's index.
        return _dialect(source, separator, rows[start:], True, start)
    has_header = start > 0 and len(rows[start - 1]) == len(rows[start])
    start -= has_header
    return _dialect(source, separator, rows[start:], has_header, start)


def could_hold_images(text: str) -> bool:
    """Whether some line of a text is a long row of numbers, or of numbered names."""
    cells = (re.split(r"[\s,;|]+", line) for line in text.splitlines()[:200])
    counts = (
        (sum(cell.strip('"')[-1:].isdigit() for cell in c), len(c)) for c in cells
    )
    return any(n >= max(FEWEST_PIXELS, 0.8 * total) for n, total in counts)


def _dialect(
    source: object,
    separator: str | None,
    rows: list[list[str]],
    has_header: bool,
    n_titles: int,
) -> Dialect:
    if has_header and len(rows) == 1:
        raise ValueError(f"{source} has a header but no rows.")
    width = len(rows[0]) if has_header else Counter(map(len, rows)).most_common(1)[0][0]
    # Spreadsheets and loops of print leave empty columns at the sides.
    filled = [i for row in rows if len(row) == width for i, c in enumerate(row) if c]
    used = range(min(filled, default=0), max(filled, default=0) + 1)
    names = rows[0][used.start : used.stop] if has_header else None
    return Dialect(separator, width, used, names, n_titles + has_header)


def _separator(text: str) -> str | None:
    text = re.sub(r"(?<=[,;])\s+|\s+(?=[,;])", "", text)
    # With decimal commas, a row has about as many commas as separators.
    votes = {mark: text.count(mark) * (1 if mark == "," else 3) for mark in ",;\t|"}
    best = max(votes, key=votes.__getitem__)
    return best if votes[best] else None


def _text_share(row: list[str]) -> float:
    filled = np.array([cell for cell in row if cell], dtype=object)
    return float(np.isnan(to_numbers(filled)).mean()) if len(filled) else 1.0


def _is_title(row: list[str], widest: int) -> bool:
    """Whether a line is a few words. A short line of numbers is a damaged row."""
    return sum(map(bool, row)) < widest / 2 and _text_share(row) >= 1 / 3


def _is_header(row: list[str]) -> bool:
    """Whether a line is mostly names, or the columns' numbers in any order."""
    steps = np.diff(np.sort(to_numbers(np.array(row, dtype=object))))
    return _text_share(row) > 0.5 or (steps == 1).sum() >= max(3, 0.8 * len(steps))


def _names_roles(row: list[str], width: int) -> bool:
    header = Header(row, len(row))
    # A lone "y" is as likely a label as a header.
    return len(row) >= width and row != ["y"] and bool(header.labels or header.ids)
