"""Parquet files: a column for each pixel, or one column of whole images."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd

from skdigits.datasets._columns import locate
from skdigits.datasets._dataset import Dataset
from skdigits.datasets._label_files import Labels
from skdigits.datasets._labels import labels_in
from skdigits.datasets._naming import listing
from skdigits.datasets._pictures import decode_column
from skdigits.datasets._request import Request
from skdigits.datasets._sources import File, check_size, unreadable_as
from skdigits.datasets._table import Table

_BYTES_A_VALUE = {"INT64": 8, "DOUBLE": 8, "INT96": 12, "BOOLEAN": 1}


def read_parquet(source: File, request: Request) -> Table | Dataset:
    """Read a column for each pixel, or one column of pictures or of arrays."""
    frame = _parquet_frame(source)
    if any(frame.index.names) or not frame.index.equals(pd.RangeIndex(len(frame))):
        names = [name or "" for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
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
    data = Dataset(str(source), decode_column(source, frame[packed[0]].tolist()))
    if frame.shape[1] == 1:
        return data
    rest = Table.of_frame(source, frame.drop(columns=packed))
    columns = Table(source, list(map(str, frame)), np.zeros((0, frame.shape[1])))
    if given := locate(columns, request.label_column):
        y = labels_in(Table.of_frame(source, frame.iloc[:, given]), 0)
        return replace(data, y=y, ids=Labels.keys_in(rest))
    if request.label_column is False or not request.needs_labels:
        return replace(data, ids=Labels.keys_in(rest))
    labels = Labels.of_table(rest, optional=True)
    # A test part whose labels are withheld has -1 in each row.
    withheld = labels.y is None or bool(np.all(labels.y == -1))
    return replace(data, y=None if withheld else labels.y, ids=labels.keys)


def _with_class_names(
    source: File, frame: pd.DataFrame, metadata: dict[bytes, bytes]
) -> pd.DataFrame:
    """Replace Hugging Face's ``ClassLabel`` indices by their names, and -1 by none."""
    with unreadable_as("a Hugging Face data set", source):
        info = json.loads(metadata.get(b"huggingface", "{}")).get("info", {})
        for column, feature in info.get("features", {}).items():
            is_class = isinstance(feature, dict) and feature.get("names")
            if is_class and column in frame and frame[column].dtype.kind in "iuf":
                codes = frame[column].fillna(-1).to_numpy(np.int64)
                frame[column] = pd.Categorical.from_codes(codes, feature["names"])
    return frame


def _parquet_frame(source: File) -> pd.DataFrame:
    import pyarrow as pa
    from pyarrow import parquet

    with source.open() as stream:
        with unreadable_as("a Parquet file", source):
            file = parquet.ParquetFile(stream)
            schema = file.schema_arrow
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
                    frame = pa.Table.from_batches(batches, schema).to_pandas()
                    break
            check_size(source, size := size + batch.get_total_buffer_size())
            batches.append(batch)
    return _with_class_names(source, frame, schema.metadata or {})
