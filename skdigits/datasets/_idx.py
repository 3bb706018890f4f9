"""IDX files, the form in which MNIST is published."""

import math

import numpy as np

from skdigits.datasets._sources import File, check_size

_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


def is_idx(head: bytes) -> bool:
    """Whether a file starts as an IDX file does."""
    return len(head) >= 4 and head[:2] == b"\0\0" and head[2] in _TYPES


def read_idx(source: File) -> np.ndarray:
    """Read the one array of an IDX file."""
    with source.open() as stream:
        magic = stream.read(4)
        sizes = stream.read(4 * magic[3])
        if not sizes or len(sizes) < 4 * magic[3]:
            raise ValueError(f"{source} is truncated inside its IDX header.")
        shape = np.frombuffer(sizes, ">u4").tolist()
        dtype = np.dtype(_TYPES[magic[2]])
        expected = math.prod(shape) * dtype.itemsize
        check_size(source, expected)
        data = stream.read(expected + 1)
    if len(data) < expected:
        row, column = divmod(len(data) // dtype.itemsize, math.prod(shape[1:]))
        raise ValueError(
            f"{source} is truncated: it ends at row {row + 1}, column {column + 1}, "
            f"but its header promises {shape[0]} rows."
        )
    if len(data) > expected:
        raise ValueError(f"{source} has more data than its header's {shape[0]} rows.")
    return np.frombuffer(data, dtype).astype(dtype.newbyteorder("=")).reshape(shape)
