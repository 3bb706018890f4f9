"""The one shape in which every format hands over a table."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

_TRUTHS = {"true": "1", "false": "0"}
_THOUSANDS = re.compile(r"(?<=\d) (?=\d{3}\b)")
_MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "?"])


def to_numbers(cells: np.ndarray) -> np.ndarray:
    """Parse text cells, which may have decimal commas. What is no number is NaN."""
    codes, distinct = pd.factorize(cells)
    text = [unicodedata.normalize("NFKC", cell).replace(",", ".") for cell in distinct]
    text = [_TRUTHS.get(cell.lower()) or _THOUSANDS.sub("", cell) for cell in text]
    return np.asarray(pd.to_numeric(text, errors="coerce"), dtype=float)[codes]


def narrow(values: np.ndarray) -> np.ndarray:
    """Return whole numbers from 0 to 255 as uint8, and any others as they are."""
    if values.dtype == np.uint8 or not (values.min() >= 0 and values.max() <= 255):
        return values
    small = values.astype(np.uint8)
    return small if np.array_equal(small, values) else values


@dataclass
class Table:
    """Cells, whose columns have no roles yet.

    ``numbers`` has every column, but zeros in those that are kept as ``text``.
    ``lines`` and ``margin`` place the cells in the file, for messages.
    """

    source: object
    header: Sequence[str] | None
    numbers: np.ndarray
    text: dict[int, np.ndarray] = field(default_factory=dict)
    lines: Sequence[int] | None = None
    margin: int = 0
    _values: dict[int, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of_frame(cls, source: object, frame: pd.DataFrame) -> "Table":
        """Take over a DataFrame."""
        if frame.empty:
            raise ValueError(f"{source} has no rows.")
        columns, text = [], {}
        for i, (_, column) in enumerate(frame.items()):
            values = column.to_numpy()
            # Beyond 2**53, as ids may be, floats would round.
            if values.dtype.kind not in "biuf" or values.max() > 2**53:
                text[i] = column.astype(str).fillna("").str.strip().to_numpy(object)
                values = np.zeros(len(frame), np.uint8)
            columns.append(narrow(values))
        header = [str(name).strip() for name in frame.columns]
        return cls(source, header, np.stack(columns).T, text)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def width(self) -> int:
        return self.numbers.shape[1]

    def values(self, column: int) -> np.ndarray:
        """Return a column as floats, with NaN for what is no number."""
        if column not in self._values:
            self._values[column] = (
                to_numbers(self.text[column])
                if column in self.text
                else self.numbers[:, column].astype(float)
            )
        return self._values[column]

    def cells(self, column: int) -> np.ndarray:
        """Return a column as an object array of strings."""
        if column in self.text:
            return self.text[column]
        codes, distinct = pd.factorize(self.values(column), use_na_sentinel=False)
        spelt = [repr(value).removesuffix(".0") for value in distinct.tolist()]
        return np.array(spelt, dtype=object)[codes]

    def missing(self, column: int) -> np.ndarray:
        """Mark the cells that are empty, or say as much."""
        codes, distinct = pd.factorize(self.cells(column))
        return np.array([cell.lower() in _MISSING for cell in distinct])[codes]

    def pixels(self, columns: Sequence[int]) -> np.ndarray:
        """Return these columns, all of whose cells have to be numbers."""
        run = slice(columns[0], columns[0] + len(columns))
        if list(columns) == list(range(run.start, run.stop)):
            X = self.numbers[:, run].copy()
        else:
            X = self.numbers.take(columns, axis=1)
        for place, column in enumerate(columns):
            if column in self.text:
                values = self.values(column)
                self.demand(np.isfinite(values), column, "a pixel value")
                if X.dtype.kind != "f" and narrow(values).dtype != np.uint8:
                    X = X.astype(float)
                X[:, place] = values
        if X.dtype.kind == "f" and not (finite := np.isfinite(X)).all():
            place = int(finite.argmin()) % len(columns)
            self.demand(finite[:, place], columns[place], "a pixel value")
        return X

    def demand(self, good: np.ndarray, column: int, expected: str) -> None:
        """Report the first cell of a column that is not ``good``."""
        if not good.all():
            row = int(good.argmin())
            place = f"{self.place(row)}, {self.describe(column)}"
            raise bad_cell(place, self.cells(column)[row], expected)

    def place(self, row: int) -> str:
        """Name the file and a row, counting from 1 as a spreadsheet does."""
        return f"{self.source}, row {self.lines[row] if self.lines else row + 1}"

    def describe(self, column: int) -> str:
        """Name a column, counting from 1."""
        return describe_column(self.header, column, self.margin)


def describe_column(header: Sequence[str] | None, column: int, margin: int) -> str:
    """Name a column that follows ``margin`` empty ones."""
    name = header[column][:40] if header and 0 <= column < len(header) else ""
    return f"column {margin + column + 1}" + (f" ({name!r})" if name else "")


def bad_cell(place: str, cell: str, expected: str) -> ValueError:
    """Return the error for a cell that holds the wrong thing."""
    found = repr(cell[:40]) if cell else "an empty cell"
    return ValueError(f"{place}: expected {expected}, found {found}.")
