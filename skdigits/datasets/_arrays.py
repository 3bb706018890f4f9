"""NumPy's and MATLAB's files, which hold arrays under names."""

import math
import struct
import zlib
from collections.abc import Iterator, Mapping
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from skdigits._images import is_square
from skdigits.datasets import _naming
from skdigits.datasets._dataset import Dataset
from skdigits.datasets._evidence import one_hot_rows
from skdigits.datasets._labels import labels_of_array
from skdigits.datasets._request import Request
from skdigits.datasets._sources import File, check_size, list_archive, unreadable_as

_MATLAB_COMPRESSED = 15


def read_npy(source: File) -> np.ndarray:
    """Read one array. Nothing is unpickled, and no claimed size is trusted."""
    with source.open() as stream:
        with unreadable_as("a plain NumPy array", source):
            old = npy.read_magic(stream) == (1, 0)
            header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
            shape, _, dtype = header(stream)
        check_size(source, math.prod(shape) * dtype.itemsize)
        stream.seek(0)
        with unreadable_as("a plain NumPy array", source):
            return npy.read_array(stream, allow_pickle=False)


def read_npz(source: File, request: Request) -> Dataset | np.ndarray:
    """Read an archive of arrays."""
    with list_archive(source) as files:
        check_size(source, sum(file.size for file in files))
        arrays = {str(file.path.with_suffix("")): read_npy(file) for file in files}
    return _images_and_labels(source, arrays, request)


def read_mat(source: File, request: Request) -> Dataset | np.ndarray:
    """Read a MATLAB file, whose arrays may lie within structures, as EMNIST's do."""
    from scipy.io.matlab import loadmat, matfile_version

    with source.open() as stream:
        with unreadable_as("a MATLAB file", source):
            is_packed = matfile_version(stream)[0] > 0
            size = sum(_unpacked_sizes(stream)) if is_packed else source.size
        check_size(source, size)
        with unreadable_as("a MATLAB file", source):
            variables = loadmat(stream, simplify_cells=True)

    def dense(array: Any) -> np.ndarray:
        check_size(source, math.prod(array.shape) * array.dtype.itemsize)
        return array.toarray() if sparse.issparse(array) else array

    arrays = {name: dense(array) for name, array in _flatten(variables)}
    return _images_and_labels(source, arrays, request)


def images_first(X: np.ndarray, n_labels: int | None) -> np.ndarray:
    """Bring the axis that counts the images to the front. MATLAB keeps it last."""
    if X.ndim < 2:
        return X
    if X.ndim == 4 and X.shape[2] <= 4 < min(X.shape[0], X.shape[1], X.shape[3]):
        last = True  # Height, width, channels, images.
    elif n_labels is not None:
        last = len(X) != n_labels == X.shape[-1]
    elif X.ndim == 2:
        last = len(X) >= 64 and is_square(len(X)) and not is_square(X.shape[1] - 1)
        last = last and not is_square(X.shape[1])
    else:
        last = X.shape[0] == X.shape[1] != X.shape[2] and X.shape[-1] > 4
    return np.moveaxis(X, -1, 0) if last else X


def _unpacked_sizes(stream: IO[bytes]) -> Iterator[int]:
    """Yield the bytes that each variable claims, which SciPy would take on trust."""
    order = "<" if stream.read(128).endswith(b"IM") else ">"
    while len(tag := stream.read(8)) == 8:
        kind, size = struct.unpack(f"{order}II", tag)
        end = stream.tell() + size
        if kind == _MATLAB_COMPRESSED:
            tag = zlib.decompressobj().decompress(stream.read(4096), 8)
        yield struct.unpack(f"{order}II", tag)[1]
        stream.seek(end)
    stream.seek(0)


def _flatten(variables: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}/")
        elif isinstance(value, np.ndarray) or sparse.issparse(value):
            yield prefix + name, value


def _images_and_labels(
    source: File, arrays: Mapping[str, np.ndarray], request: Request
) -> Dataset | np.ndarray:
    """Pick the images and their labels. A lone array is returned as it is."""
    if len(arrays) == 1 and (request.of_labels or not _candidates(arrays)):
        return next(iter(arrays.values()))
    images = _images_among(source, arrays, request)
    X = arrays[images]
    if len(arrays) == 1:
        return images_first(X, None)
    labels = _labels_among(source, arrays, images, request)
    if labels and not request.needs_labels and arrays[labels].ndim == 1:
        return Dataset(_title(source, images), images_first(X, len(arrays[labels])))
    y = labels_of_array(source, arrays[labels]) if labels else None
    X = images_first(X, None if y is None else len(y))
    return Dataset(_title(source, images), X, y)


def _title(source: File, name: str) -> str:
    return f"{source} ({name})" if _part(name) else str(source)


def _part(name: str) -> str | None:
    return _naming.part_of(*name.split("/"))


def _own(name: str) -> str:
    return name.rpartition("/")[2]


def _candidates(arrays: Mapping[str, np.ndarray]) -> list[str]:
    """Return the arrays that have the shape of images, and are not called labels."""
    return [
        name
        for name, array in arrays.items()
        if array.ndim > 1
        and array.shape[1:] != (1,)
        and array.dtype.kind in "biuf"
        and not _naming.names_labels(_own(name))
    ]


def _images_among(
    source: File, arrays: Mapping[str, np.ndarray], request: Request
) -> str:
    names = [name for name in _candidates(arrays) if name != request.label_column]
    called = [name for name in names if _naming.names_images(_own(name))]
    # Within a part, the name decides. No array hides one of another part.
    names = [n for n in names if n in called or _part(n) not in map(_part, called)]
    # scikit-learn's Bunch has the same pixels under two names.
    names = ["images"] if sorted(names) == ["data", "images"] else names
    if names:
        names = _naming.choose_part(
            source, names, request.subset, lambda name: name.split("/")
        )
    if len(names) != 1:
        raise ValueError(
            f"{source} holds {_naming.listing(list(arrays)) or 'no arrays'}, and none "
            "is plainly the images. Save arrays named x and y, or x_train, y_train, "
            "x_test and y_test."
        )
    return names[0]


def _labels_among(
    source: File, arrays: Mapping[str, np.ndarray], images: str, request: Request
) -> str | None:
    """Return the array of labels: the one that is asked for, or so called."""
    if request.label_column is False:
        return None
    if request.label_column in arrays:
        return str(request.label_column)
    counts = arrays[images].shape[0], arrays[images].shape[-1]
    beside = [n for n in arrays if n != images and _part(n) in (None, _part(images))]
    called = [name for name in beside if _naming.names_labels(_own(name))]
    if len(called := [n for n in called if _part(n) == _part(images)]) == 1:
        if request.label_column is None:
            return called[0]
    elif not request.needs_labels or request.labels is not None:
        return None
    possible = called or [name for name in beside if _could_label(arrays[name], counts)]
    if not possible and request.label_column is None:
        return None
    held = _naming.listing([f"{name} {array.shape}" for name, array in arrays.items()])
    example = (possible or ["NAME"])[0]
    raise ValueError(
        f"{source} holds {held}, and none is plainly the labels of {images}. Name "
        f"their array, as in label_column={example!r} (--label-column {example}), or "
        "pass label_column=False (--label-column none) if there is none."
    )


def _could_label(array: np.ndarray, counts: tuple[int, int]) -> bool:
    """Whether an array has a class, or a one-hot row, for each image. Ids differ."""
    if array.ndim not in (1, 2) or not set(array.shape) & set(counts):
        return False
    if array.size == max(array.shape):
        values = array.ravel()
        is_whole = values.dtype.kind != "f" or not (values % 1).any()
        return is_whole and (len(values) <= 10 or len(set(values)) < len(values))
    return array.dtype.kind in "biuf" and any(
        one_hot_rows(block).all() for block in (array, array.T)
    )
