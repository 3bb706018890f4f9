"""Labels: from a column, from one-hot columns, or from an array."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import pandas as pd

from skdigits.datasets._evidence import one_hot_rows
from skdigits.datasets._table import Table, to_numbers

#: The most characters in a label. An array of text gives each the longest one's room.
MAX_LABEL = 200

_WORDS = "zero one two three four five six seven eight nine"


def labels_in(table: Table, column: int) -> np.ndarray | None:
    """Return a column's labels as integers or text, or ``None`` if it has none."""
    missing, numbers = table.missing(column), table.values(column)
    if missing.all():
        return None
    if (missing | ~np.isnan(numbers)).all():
        table.demand(np.isfinite(numbers), column, "a label")
        whole = (numbers % 1 == 0) & (abs(numbers) <= 2**53)
        table.demand(whole, column, "a whole number or text")
        return numbers.astype(np.int64)
    text = text_in(table, column)
    if np.isnan(numbers).mean() < 0.3:
        # Among digits, "x" may be a class. A lone word or "#REF!" is a slip.
        _, kind, counts = np.unique(text, return_inverse=True, return_counts=True)
        slip = (counts[kind] == 1) & (np.strings.str_len(text) > 1)
        slip |= np.strings.startswith(text, "#") & (text != "#")
        table.demand(~(slip & np.isnan(numbers)), column, "a number like the rest")
    return text


def text_in(table: Table, column: int) -> np.ndarray:
    """Return a column's labels as they are written."""
    cells = table.cells(column)
    lengths = np.fromiter(map(len, cells), int, len(cells))
    table.demand(lengths > 0, column, "a label")
    table.demand(lengths <= MAX_LABEL, column, f"at most {MAX_LABEL} characters")
    text = cells.astype(str)
    table.demand(np.strings.find(text, "\ufffd") < 0, column, "UTF-8 text")
    return text


def one_hot_labels(table: Table, columns: Sequence[int]) -> np.ndarray:
    """Return the class whose column each row marks."""
    block = np.column_stack([table.values(i) for i in columns])
    if not (good := one_hot_rows(block)).all():
        raise ValueError(
            f"{table.place(int(good.argmin()))}: {table.describe(columns[0])} to "
            f"{table.describe(columns[-1])} look like one-hot labels, but this row "
            "does not mark exactly one of them. Mend it, or delete it."
        )
    names = [table.header[i] for i in columns] if table.header else []
    return _classes(names, len(columns))[block.argmax(axis=1)]


def _classes(names: list[str], count: int) -> np.ndarray:
    """Return the classes that one-hot columns stand for, such as 3 for label_3."""
    if not names:
        return np.arange(count)
    shared = takewhile(lambda marks: len(set(marks)) == 1, zip(*names, strict=False))
    prefix = "".join(marks[0] for marks in shared).rstrip("0123456789")
    suffixes = [name.removeprefix(prefix)[:MAX_LABEL] for name in names]
    digits = {word: str(digit) for digit, word in enumerate(_WORDS.split())}
    numbers = to_numbers(np.array([digits.get(n.lower(), n) for n in suffixes], object))
    if np.isnan(numbers).any():
        return np.array(suffixes)
    # Numbers that go on from the pixels', and pandas's 0.1, only count the columns.
    if numbers.min() >= 64 or (numbers % 1).any():
        return np.arange(count)
    return numbers.astype(np.int64)


def labels_of_array(source: object, y: np.ndarray) -> np.ndarray | None:
    """Return the labels in a vector, a single row or column, or a one-hot matrix."""
    if y.ndim == 2 and 1 in y.shape:
        y = y.ravel()
    if y.ndim == 2 and y.size and y.dtype.kind in "biuf":
        for block in (y, y.T):
            if one_hot_rows(block).all():
                return block.argmax(axis=1)
    if y.ndim != 1 or not y.size:
        raise ValueError(
            f"{source} has labels of shape {y.shape}. Expected one label for each "
            "image, or one-hot rows."
        )
    if y.dtype.kind in "biuf":
        return labels_in(Table(source, None, y[:, None]), 0)
    table = Table.of_frame(source, pd.DataFrame({"": y.astype(object)}))
    return text_in(table, 0)
