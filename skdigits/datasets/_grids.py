"""Corrected tables: a CSV file or a workbook beside each picture, of the same name."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from skdigits.datasets._naming import names_labels, part_of
from skdigits.datasets._sources import File, list_archive, list_folder, unreadable_as
from skdigits.datasets._tables import text_lines
from skdigits.datasets._workbooks import visible_sheets
from skdigits.reading._layout import MAX_CELLS
from skdigits.reading._loading import is_picture
from skdigits.reading._spreadsheets import REVIEW

_TEXTS, _WORKBOOKS = (".csv", ".tsv"), (".xlsx", ".xlsm", ".ods")
# A page's tables, with room for titles and notes around them.
_MOST_CELLS = 10 * MAX_CELLS


@contextmanager
def find_grids(path: Path) -> Iterator[dict[File, File | None]]:
    """Pair the pictures at ``path`` with their tables, if they have any.

    The files can be opened inside the block.
    """
    if path.is_dir():
        yield _paired(list_folder(path))
    elif is_picture(path) and path.is_file():
        beside = list_folder(path.parent, deep=False)
        yield _paired([file for file in beside if file.path.stem == path.stem])
    elif path.suffix.lower() == ".zip" and path.is_file():
        with list_archive(File.at(path)) as files:
            yield _paired(files)
    else:
        yield {}


def _paired(files: Sequence[File]) -> dict[File, File | None]:
    if any(
        names_labels(file.path.name) and not is_picture(file.path) for file in files
    ):
        return {}
    by_name = defaultdict(list)
    for file in files:
        if file.path.suffix.lower() in _TEXTS + _WORKBOOKS:
            by_name[str(file.path.with_suffix("")).lower()].append(file)
    paired = {}
    for picture in (file for file in files if is_picture(file.path)):
        found = by_name[str(picture.path.with_suffix("")).lower()]
        if len(found) > 1:
            raise ValueError(
                f"{found[0]} and {found[1]} could each be the table of {picture.path}. "
                "Keep one."
            )
        paired[picture] = found[0] if found else None
    # A plot called train.png does not make train.csv a photo's table.
    are_meant = any(file and not part_of(file.path.name) for file in paired.values())
    return paired if are_meant else {}


def read_grids(file: File) -> list[pd.DataFrame]:
    """Return the cells of a text table, or those of each of a workbook's sheets."""
    if file.path.suffix.lower() in _TEXTS:
        grids = [_text_rows(file)]
    else:
        sheets = [sheet for sheet in visible_sheets(file)[0] if sheet.name != REVIEW]
        _check_size(file, sum(sheet.height * sheet.width for sheet in sheets))
        grids = [sheet.to_python(skip_empty_area=_is_far(sheet)) for sheet in sheets]
    if not any(cell != "" for rows in grids for row in rows for cell in row):
        raise ValueError(f"{file} is empty.")
    return [pd.DataFrame(rows, dtype=object) for rows in grids if rows]


def _is_far(sheet: object) -> bool:
    """Whether a sheet ends too far away for its margins to count as cells."""
    row, column = getattr(sheet, "end", None) or (0, 0)
    return (row + 1) * (column + 1) > _MOST_CELLS


def _text_rows(file: File) -> list[list[str]]:
    lines, size = [], 0
    with file.open() as stream:
        for _, line in text_lines(file, stream):
            if line.strip("\r\n "):
                lines.append(line)
                _check_size(file, (size := size + len(line)) // 8)
    # Decimal commas can outnumber the separators, which only the last one can be.
    separator = next(
        (
            mark
            for mark in "\t;|"
            if sum(mark in line for line in lines) > len(lines) / 2
        ),
        ",",
    )
    if lines and lines[0].lower().startswith("sep="):
        del lines[0]
    with unreadable_as("a table", file):
        rows = list(
            csv.reader(
                io.StringIO("".join(lines)), delimiter=separator, skipinitialspace=True
            )
        )
    _check_size(file, len(rows) * max(map(len, rows), default=0))
    return rows


def _check_size(file: File, n_cells: int) -> None:
    if n_cells > _MOST_CELLS:
        raise ValueError(
            f"{file} has more than the limit of {_MOST_CELLS:,} cells for one picture."
        )
