"""Spreadsheets, which are spelt out as text and then read as any table is."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import IO, Any

from skdigits.datasets._dialect import FEWEST_PIXELS
from skdigits.datasets._naming import choose_part, listing, name_left_out
from skdigits.datasets._request import Request
from skdigits.datasets._sources import File, check_size, list_archive, unreadable_as
from skdigits.datasets._table import Table
from skdigits.datasets._tables import parse_table

_ROW = re.compile(rb'row [^<>]*?\br="(\d+)"[^<>]*(?<!/)>')
_REFERENCE = re.compile(rb'( r="[A-Z]*)(\d+)"')


def visible_sheets(source: File) -> tuple[list[Any], Sequence[int]]:
    """Return the visible sheets that hold anything, and the numbers of their rows."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with list_archive(source) as parts:
        check_size(source, sum(part.size for part in parts))
    with source.open() as stream, unreadable_as("a workbook", source):
        compact, row_numbers = _without_gaps(stream)
        book = CalamineWorkbook.from_filelike(compact)
        shown = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        ]
        sheets = [book.get_sheet_by_name(n, load_merged_cells=False) for n in shown]
    hidden = [name for name in book.sheet_names if name not in shown]
    name_left_out(source, hidden, "Hidden sheets are not read.")
    return [sheet for sheet in sheets if sheet.height], row_numbers


def read_workbook(source: File, request: Request) -> Table:
    """Read the one visible sheet that holds a table, or that of the subset."""
    sheets, row_numbers = visible_sheets(source)
    sheets = [sheet for sheet in sheets if sheet.width >= FEWEST_PIXELS] or sheets
    if not sheets:
        raise ValueError(f"{source} is empty.")
    several = len(sheets) > 1
    sheets = choose_part(source, sheets, request.subset, lambda sheet: [sheet.name])
    if len(sheets) > 1:
        raise ValueError(
            f"{source} has several tables ({listing([s.name for s in sheets])}). Keep "
            "one, or name the sheets train and test."
        )
    name = f"{source} ({sheets[0].name})" if several else source
    lines = zip(row_numbers, _as_lines(sheets[0]), strict=False)
    return parse_table(name, lines, request.of_labels)


def _without_gaps(stream: IO[bytes]) -> tuple[IO[bytes], Sequence[int]]:
    """Close up a workbook that is mostly empty rows, and return its rows' numbers.

    Calamine takes memory for every cell above a sheet's last one.
    """
    with zipfile.ZipFile(stream) as book:
        sheets = [name for name in book.namelist() if "worksheets/" in name]
        used = sorted(
            {int(n) for sheet in sheets for n in _ROW.findall(book.read(sheet))}
        )
        if not used or used[-1] <= 2 * len(used):
            stream.seek(0)
            return stream, range(1, 2**31)
        places = {b"%d" % number: place for place, number in enumerate(used, 1)}

        def renumber(match: re.Match[bytes]) -> bytes:
            return b'%s%d"' % (match[1], places.get(match[2], 1))

        with zipfile.ZipFile(compact := io.BytesIO(), "w") as copy:
            for name in book.namelist():
                xml = book.read(name)
                copy.writestr(
                    name, _REFERENCE.sub(renumber, xml) if name in sheets else xml
                )
    compact.seek(0)
    return compact, used + list(range(used[-1] + 1, used[-1] + 2**20))


def _as_lines(sheet: Any) -> Iterator[str]:
    """Spell a sheet as text, whose titles, gaps and bad cells are then dealt with."""
    margin = [""] * sheet.start[1]
    for row in sheet.iter_rows():
        if row.count("") == len(row):
            yield ""
            continue
        cells = (str(c).removesuffix(".0") if isinstance(c, float) else c for c in row)
        csv.writer(line := io.StringIO(), lineterminator="").writerow([*margin, *cells])
        yield line.getvalue().replace("\n", " ").replace("\r", " ")
