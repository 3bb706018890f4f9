"""A table as it was read."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

import numpy as np
import pandas as pd

from skdigits.reading._cell_texts import Cells

#: The confidence from which a reading needs no check.
SURE = 0.95

# A spreadsheet keeps 15 digits, and a leading zero marks a code and not an amount.
_PLAIN = re.compile(r"-?(?=(\D?\d){1,15}$)((0|[1-9]\d*)([.,]\d+)?|[.,]\d+)")
_HALF = re.compile(r"(-?)([1-9]\d{0,13})?½")
_THOUSANDS_OR_NOT = re.compile(r"-?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True, eq=False)
class Table:
    """One table in a picture. Rows and columns count from 0, with any header's.

    Attributes
    ----------
    text : DataFrame of str
        What each cell says: ``""`` if it is empty, and ``"?"`` if it holds words. A
        merged cell's text stands in its first place.
    confidence : DataFrame of float
        The probability that each text is right. Point and comma count alike.
    corners : ndarray of shape (n_rows + 1, n_columns + 1, 2)
        The x and y of the cells' corners, in pixels of the picture.
    """

    text: pd.DataFrame
    confidence: pd.DataFrame
    corners: np.ndarray

    @classmethod
    def _of(cls, cells: Cells) -> Self:
        text = pd.DataFrame(cells.text, dtype=str)
        return cls(text, pd.DataFrame(cells.confidence), cells.corners)

    @property
    def box(self) -> pd.DataFrame:
        """Each cell's left, top, right and bottom, in pixels of the picture."""
        at = self.corners
        around = np.array([at[:-1, :-1], at[:-1, 1:], at[1:, :-1], at[1:, 1:]])
        boxes = np.rint(np.dstack([around.min(axis=0), around.max(axis=0)])).clip(min=0)
        return pd.DataFrame([map(tuple, row) for row in boxes.astype(int).tolist()])

    def to_frame(self) -> pd.DataFrame:
        """Return the cells with numbers as numbers, and NaN where they are empty.

        Dates, times, words and numbers with leading zeros stay text. So does 3,749,
        which may be thousands, unless another cell shows a decimal comma.

        Returns
        -------
        DataFrame
        """

        def plain(value: Decimal | str) -> float | str:
            if isinstance(value, str):
                return value or np.nan
            return float(value) if "." in f"{value:f}" else int(value)

        return exact_values(self.text).map(plain).infer_objects()


def exact_values(text: pd.DataFrame) -> pd.DataFrame:
    """Return each number as a Decimal, which keeps its zeros, and any other text."""
    has_decimal_comma = any(
        "," in cell and _PLAIN.fullmatch(cell) and not _THOUSANDS_OR_NOT.fullmatch(cell)
        for cell in text.to_numpy().ravel()
    )

    def value(cell: str) -> Decimal | str:
        if half := _HALF.fullmatch(cell):
            return Decimal(f"{half[1]}{half[2] or 0}.5")
        is_doubtful = _THOUSANDS_OR_NOT.fullmatch(cell) and not has_decimal_comma
        is_number = _PLAIN.fullmatch(cell) and not is_doubtful
        return Decimal(cell.replace(",", ".")) if is_number else cell

    rows = [[value(cell) for cell in row] for row in text.to_numpy()]
    return pd.DataFrame(rows, text.index, text.columns, object)
