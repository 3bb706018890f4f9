"""NumPy's and MATLAB's files, which hold arrays under names."""

import math
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from skdigits._images import is_square
from skdigits.datasets import _naming
from skdigits.datasets._dataset import Dataset
from skdigits.datasets._labels import labels_of_array
from skdigits.datasets._naming import Subset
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


def read_npz(source: File, subset: Subset) -> Dataset | np.ndarray:
    """Read an archive of arrays."""
    with list_archive(source) as files:
        arrays = {str(f.path.with_suffix("")): partial(read_npy, f) for f in files}
        return _images_and_labels(source, arrays, subset)


def read_mat(source: File, subset: Subset) -> Dataset | np.ndarray:
    """Read a MATLAB file, whose arrays may lie within structures, as EMNIST's do."""
    from scipy.io import loadmat

    with source.open() as stream:
        with unreadable_as("a MATLAB file", source):
            size = sum(_unpacked_sizes(stream))
        check_size(source, size)
        with unreadable_as("a MATLAB file", source):
            variables = loadmat(stream, simplify_cells=True)

    def dense(array: Any) -> np.ndarray:
        check_size(source, math.prod(array.shape) * array.dtype.itemsize)
        return array.toarray() if sparse.issparse(array) else array

    arrays = {name: partial(dense, array) for name, array in _flatten(variables)}
    return _images_and_labels(source, arrays, subset)


def images_first(X: np.ndarray, n_labels: int | None) -> np.ndarray:
    """Bring the axis that counts the images to the front. MATLAB keeps it last."""
    if X.ndim < 2:
        return X
    if n_labels is not None:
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
    source: File, arrays: Mapping[str, Callable[[], np.ndarray]], subset: Subset
) -> Dataset | np.ndarray:
    """Pick the images and their labels by name. A lone array is returned as it is."""

    def own(name: str) -> str:
        return name.rpartition("/")[2]

    labels = [name for name in arrays if _naming.names_labels(own(name))]
    others = [n for n in arrays if n not in labels and "names" not in _naming.words(n)]
    images = [name for name in others if _naming.names_images(own(name))] or others
    # scikit-learn's Bunch has the same pixels under two names.
    images = ["images"] if sorted(images) == ["data", "images"] else images
    if len(arrays) == 1 and not images:
        return arrays[labels[0]]()
    parts = {name: _naming.part_of(*name.split("/")) for name in arrays}
    if len(set(map(parts.get, images))) == len(images):
        images = images and _naming.choose_part(
            source, images, subset, lambda name: name.split("/")
        )
    labels = [name for name in labels if images and parts[name] == parts[images[0]]]
    if len(images) != 1 or len(labels) > 1:
        raise ValueError(
            f"{source} holds {_naming.listing(list(arrays)) or 'no arrays'}, and none "
            "is plainly the images with one set of labels. Save arrays named x and y, "
            "or x_train, y_train, x_test and y_test."
        )
    X = arrays[images[0]]()
    if len(arrays) == 1:
        return images_first(X, None)
    y = labels_of_array(source, arrays[labels[0]]()) if labels else None
    name = f"{source} ({images[0]})" if parts[images[0]] else str(source)
    return Dataset(name, images_first(X, None if y is None else len(y)), y)
