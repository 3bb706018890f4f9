"""Writing tables as a CSV file, or as a workbook in which they can be checked."""

import csv
import io
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import Image

from skdigits._files import StrPath, as_plain_text, atomic_write
from skdigits.reading._loading import PAGE_AREA, load_picture, name_of
from skdigits.reading._table import SURE, Table, exact_values

#: The name of a workbook's last sheet.
REVIEW = "To check"

_STAMP = b"Written by skdigits"
_DOUBTFUL_COLOUR = "FFE699"
# In pixels: the height of a cell's picture, its greatest width, and a plain column's.
_HEIGHT, _WIDEST, _COLUMN = 40, 240, 64
# A cell's picture shows this share of its height beyond each wall.
_BEYOND = 0.12


def write_tables(
    pages: Iterable[tuple[Any, Sequence[Table]]], path: StrPath, *, sure: float = SURE
) -> None:
    """Write tables as a workbook if ``path`` ends in ``.xlsx``, and else as CSV.

    A workbook has a sheet for each table. Doubtful cells are coloured, a cell of words
    shows its picture, and a last sheet has each doubtful cell's picture beside its
    reading. A CSV file has the values, with an empty line between tables.

    Parameters
    ----------
    pages : iterable of pairs
        Each picture with its tables, as in ``zip(pictures, reader.read_tables(...))``.
        They are taken one at a time.
    path : str or path
        The file. It is replaced only once the new one is complete.
    sure : float, default=0.95
        Cells of a lower confidence are doubtful.
    """
    with atomic_write(path) as stream:
        if PurePath(path).suffix.lower() != ".xlsx":
            return _write_csv(
                (table for _, tables in pages for table in tables), stream
            )
        with tempfile.TemporaryDirectory() as folder:
            book = _Workbook(Path(folder), sure)
            for number, (picture, tables) in enumerate(pages, 1):
                book.add(picture, name_of(picture, number), tables)
            book.save(stream)


def is_as_written(path: StrPath) -> bool:
    """Whether a file is a workbook of ours that no spreadsheet has saved since."""
    try:
        with zipfile.ZipFile(path) as book:
            return book.comment == _STAMP
    except zipfile.BadZipFile:
        return False


def _write_csv(tables: Iterable[Table], stream: IO[bytes]) -> None:
    for number, table in enumerate(tables):
        rows = exact_values(table.text).map(
            lambda value: (
                as_plain_text(value) if isinstance(value, str) else f"{value:f}"
            )
        )
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
            rows.to_numpy()
        )
        stream.write(b"\n" * bool(number) + text.getvalue().encode())


class _Doubt(NamedTuple):
    sheet: str
    cell: str
    value: Decimal | str
    confidence: float
    picture: Path


class _Workbook:
    """Sheets and pictures wait in files, so that a long stack takes little memory."""

    def __init__(self, folder: Path, sure: float) -> None:
        import openpyxl

        self.book, self.folder, self.sure = openpyxl.Workbook(True), folder, sure
        self.doubts: list[_Doubt] = []
        self.titles, self.n_pictures = {REVIEW.lower(), "history"}, 0

    def add(self, picture: Any, name: str, tables: Sequence[Table]) -> None:
        if tables:
            loaded = load_picture(picture, name, PAGE_AREA)
            page = Image.fromarray(np.rint(255 * loaded.colours()).astype(np.uint8))
            for table in tables:
                self._add_table(
                    table, self._title(name), page, table.corners / loaded.scale
                )

    def _add_table(
        self, table: Table, title: str, page: Image.Image, corners: np.ndarray
    ) -> None:
        from openpyxl.utils import get_column_letter

        sheet, values = (
            self.book.create_sheet(title),
            exact_values(table.text).to_numpy(),
        )
        confidence = table.confidence.to_numpy()
        doubtful, words = confidence < self.sure, values == "?"
        widths = [
            max(_COLUMN, *(8 * len(str(v)) + 12 for v in column)) for column in values.T
        ]
        for row, column in np.argwhere(doubtful | words).tolist():
            cell = f"{get_column_letter(column + 1)}{row + 1}"
            file = self._cut(page, corners[row : row + 2, column : column + 2])
            if doubtful[row, column]:
                self.doubts.append(
                    _Doubt(
                        title, cell, values[row, column], confidence[row, column], file
                    )
                )
            if words[row, column]:
                widths[column] = max(widths[column], _show(sheet, file, cell) + 16)
                sheet.row_dimensions[row + 1].height = 0.75 * (_HEIGHT + 2)
        _set_widths(sheet, widths)
        for row, marks in zip(values, doubtful, strict=True):
            sheet.append([_cell(sheet, *both) for both in zip(row, marks, strict=True)])
        sheet.close()

    def save(self, stream: IO[bytes]) -> None:
        from openpyxl.utils import quote_sheetname
        from openpyxl.worksheet.hyperlink import Hyperlink

        sheet = self.book.create_sheet(REVIEW)
        sheet.freeze_panes = "A2"
        names = ["Table", "Cell", "Picture", "Reading", "Confidence"]
        shown = [_show(sheet, d.picture, f"C{i}") for i, d in enumerate(self.doubts, 2)]
        longest = max((len(doubt.sheet) for doubt in self.doubts), default=5)
        _set_widths(sheet, [8 * longest + 30, _COLUMN, max([_COLUMN, *shown]), 90, 90])
        sheet.append([_cell(sheet, name, where="center") for name in names])
        for row, doubt in enumerate(self.doubts, 2):
            sheet.row_dimensions[row].height = 0.75 * (_HEIGHT + 4)
            reading = "(empty)" if doubt.value == "" else doubt.value
            values = doubt.sheet, doubt.cell, "", reading, Decimal(doubt.confidence)
            _, link, *_, odds = cells = [
                _cell(sheet, v, where="center") for v in values
            ]
            place = f"{quote_sheetname(doubt.sheet)}!{doubt.cell}"
            link.hyperlink = Hyperlink(f"B{row}", location=place)
            link.font, odds.number_format = _link_font(), "0%"
            sheet.append(cells)
        with tempfile.TemporaryFile() as draft:
            self.book.save(draft)
            with zipfile.ZipFile(draft, "a") as archive:
                archive.comment = _STAMP
            draft.seek(0)
            shutil.copyfileobj(draft, stream)

    def _title(self, name: str) -> str:
        """Return a new name for a sheet, within what a spreadsheet allows."""
        page = "".join(re.findall(r" page \d+$", name))
        stem = name.removesuffix(page)
        stem = (
            re.sub(r"[^\w .+-]|[^\0-\uffff]", "_", PurePath(stem).stem).strip()
            or "Table"
        )
        return next(t for t in _numbered(stem, page) if self._is_new(t))

    def _is_new(self, title: str) -> bool:
        is_new = title.lower() not in self.titles
        self.titles.add(title.lower())
        return is_new

    def _cut(self, page: Image.Image, corners: np.ndarray) -> Path:
        """Save a cell's picture, straightened, at twice the size that is shown."""
        (top_left, top_right), (bottom_left, _) = corners
        width, height = (np.hypot(*(p - top_left)) for p in (top_right, bottom_left))
        quad = corners.reshape(4, 2)[[0, 2, 3, 1]]
        across, down = (top_right - top_left) / width, (bottom_left - top_left) / height
        outwards = np.outer([-1, -1, 1, 1], across) + np.outer([-1, 1, 1, -1], down)
        quad = quad + (beyond := _BEYOND * min(width, height)) * outwards
        size = np.ceil([width + 2 * beyond, height + 2 * beyond]).astype(int).tolist()
        cell = page.transform(
            size,
            Image.Transform.QUAD,
            quad.ravel().tolist(),
            Image.Resampling.BILINEAR,
            fillcolor="white",
        )
        zoom = 2 * min(_HEIGHT / cell.height, _WIDEST / cell.width)
        self.n_pictures += 1
        file = self.folder / f"{self.n_pictures}.jpg"
        cell.resize([max(2, round(side * zoom)) for side in cell.size]).save(file)
        return file


def _numbered(stem: str, page: str) -> Iterator[str]:
    for count in range(1, 2**31):
        ending = page + (f" ({count})" if count > 1 else "")
        yield stem[: 31 - len(ending)] + ending


def _cell(
    sheet: Any, value: Decimal | str, is_doubtful: bool = False, where: str = "right"
) -> Any:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, PatternFill

    cell = WriteOnlyCell(
        sheet, float(value) if isinstance(value, Decimal) else value or None
    )
    if isinstance(value, Decimal):
        decimals = len(f"{value:f}".partition(".")[2])
        # Only trailing zeros need a format, which would round a correction.
        if decimals and f"{value:f}".endswith("0"):
            cell.number_format = "0." + "0" * min(decimals, 15) + "###"
    elif value:
        cell.data_type = "s"
        cell.number_format = "General" if value == "?" else "@"
    cell.alignment = Alignment(where, "center")
    if is_doubtful:
        cell.fill = PatternFill("solid", _DOUBTFUL_COLOUR)
    return cell


def _link_font() -> Any:
    from openpyxl.styles import Font

    return Font("Calibri", 11, underline="single", color="0563C1")


def _show(sheet: Any, file: Path, cell: str) -> int:
    """Put a picture in a cell, and return its width."""
    from openpyxl.drawing.image import Image as Drawing

    drawing = Drawing(str(file))
    drawing.width, drawing.height = drawing.width // 2, drawing.height // 2
    sheet.add_image(drawing, cell)
    return int(drawing.width)


def _set_widths(sheet: Any, pixels: Sequence[int]) -> None:
    from openpyxl.utils import get_column_letter

    for number, width in enumerate(pixels, 1):
        sheet.column_dimensions[get_column_letter(number)].width = width / 7
