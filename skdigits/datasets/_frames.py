"""Parquet, ARFF and spreadsheet files, which other libraries turn into tables."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skdigits.datasets._dataset import Dataset
from skdigits.datasets._dialect import FEWEST_PIXELS
from skdigits.datasets._label_files import Labels
from skdigits.datasets._naming import Subset, choose_part, listing
from skdigits.datasets._pictures import decode_column
from skdigits.datasets._sources import File, check_size, list_archive, unreadable_as
from skdigits.datasets._table import Table
from skdigits.datasets._tables import Sniffer, parse_table

_BYTES_A_VALUE = {"INT64": 8, "DOUBLE": 8, "INT96": 12, "BOOLEAN": 1}


def read_parquet(source: File) -> Table | Dataset:
    """Read a column for each pixel, or one column of pictures or of arrays."""
    frame = _parquet_frame(source)
    if frame.index.name or not frame.index.equals(pd.RangeIndex(len(frame))):
        frame = frame.reset_index(names=frame.index.name or "", allow_duplicates=True)
    whole = dict | bytes | np.ndarray
    packed = [
        name
        for name, column in frame.items()
        if column.dtype == object and any(isinstance(v, whole) for v in column[:99])
    ]
    if not packed:
        return Table.of_frame(source, frame)
    if len(packed) > 1:
        raise ValueError(f"{source}: {listing(packed)} could each be the images.")
    data = Dataset(str(source), decode_column(source, frame.pop(packed[0]).tolist()))
    if not frame.shape[1]:
        return data
    labels = Labels.of_table(Table.of_frame(source, frame), optional=True)
    # Hugging Face gives -1 to each row of a test part whose labels are withheld.
    withheld = labels.y is None or bool(np.all(labels.y == -1))
    return replace(data, y=None if withheld else labels.y, ids=labels.keys)


def _parquet_frame(source: File) -> pd.DataFrame:
    import pyarrow as pa
    from pyarrow import parquet

    with source.open() as stream:
        with unreadable_as("a Parquet file", source):
            file = parquet.ParquetFile(stream)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            chunks = [g.column(i) for g in groups for i in range(g.num_columns)]
            claimed = sum(
                max(
                    chunk.total_uncompressed_size,
                    chunk.num_values * _BYTES_A_VALUE.get(chunk.physical_type, 4),
                )
                for chunk in chunks
            )
        check_size(source, claimed)
        # Repeated text is stored once, so only unpacking it shows its size.
        has_text = any(chunk.physical_type == "BYTE_ARRAY" for chunk in chunks)
        batches: list[pa.RecordBatch] = []
        size = 0
        reader = file.iter_batches(2**10 if has_text else 2**16)
        while True:
            with unreadable_as("a Parquet file", source):
                if (batch := next(reader, None)) is None:
                    return pa.Table.from_batches(batches, file.schema_arrow).to_pandas()
            check_size(source, size := size + batch.get_total_buffer_size())
            batches.append(batch)


def read_arff(source: File) -> Table:
    """Read Weka's format."""
    from scipy.io import arff

    with source.open() as stream, unreadable_as("a dense, numeric ARFF file", source):
        text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
        frame = pd.DataFrame(arff.loadarff(text)[0])
    return Table.of_frame(source, frame.rename(columns=lambda name: name.strip("'\"")))


def read_workbook(source: File, subset: Subset, sniff: Sniffer) -> Table:
    """Read the one sheet that holds a table, or that of ``subset``."""
    from python_calamine import CalamineWorkbook

    with list_archive(source) as parts:
        check_size(source, sum(part.size for part in parts))
    with source.open() as stream, unreadable_as("a workbook", source):
        book = CalamineWorkbook.from_filelike(stream)
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False)
            for name in book.sheet_names
        ]
    sheets = [sheet for sheet in sheets if sheet.height]
    sheets = [sheet for sheet in sheets if sheet.width >= FEWEST_PIXELS] or sheets
    if not sheets:
        raise ValueError(f"{source} is empty.")
    several = len(sheets) > 1
    sheets = choose_part(source, sheets, subset, lambda sheet: [sheet.name])
    if len(sheets) > 1:
        raise ValueError(
            f"{source} has several tables ({listing([s.name for s in sheets])}). Keep "
            "one, or name the sheets train and test."
        )
    name = f"{source} ({sheets[0].name})" if several else source
    return parse_table(name, _as_lines(sheets[0]), sniff)


def _as_lines(sheet: Any) -> Iterator[str]:
    """Spell a sheet as text, whose titles, gaps and bad cells are then dealt with."""
    for row in sheet.to_python(skip_empty_area=False):
        cells = (str(c).removesuffix(".0") if isinstance(c, float) else c for c in row)
        csv.writer(line := io.StringIO(), lineterminator="").writerow(cells)
        yield line.getvalue().replace("\n", " ").replace("\r", " ")
