"""Weka's ARFF files."""

import io
import re
from collections.abc import Iterable, Iterator

import pandas as pd

from skdigits.datasets._sources import File, unreadable_as
from skdigits.datasets._table import Table

_CELL = re.compile(r"""'[^']*'|"[^"]*"|[^\s,]+""")


def read_arff(source: File) -> Table:
    """Read a dense table."""
    from scipy.io import arff

    with source.open() as stream, unreadable_as("a dense, numeric ARFF file", source):
        text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
        frame = pd.DataFrame(arff.loadarff(io.StringIO("".join(_even(text))))[0])
    return Table.of_frame(source, frame.rename(columns=lambda name: name.strip("'\"")))


def _even(lines: Iterable[str]) -> Iterator[str]:
    """Pass lines on if they have a cell for each attribute. SciPy drops spare ones."""
    n_attributes, in_data = 0, False
    for number, line in enumerate(lines, 1):
        start = line.lstrip()[:10].lower()
        if not in_data:
            n_attributes += start == "@attribute"
            in_data = start.startswith("@data")
        elif start[:1] not in "%{" and line.count(",") != n_attributes - 1:
            n_cells = len(_CELL.findall(line))
            if n_cells != n_attributes or re.search(r"(^|,)\s*,", line):
                raise ValueError(
                    f"row {number} has {max(n_cells, line.count(',') + 1)} cells, but "
                    f"there are {n_attributes} attributes. Mend the row, or delete it."
                )
        yield line
