"""One function that reads digits, whichever form they come in."""

import os
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from skdigits._files import StrPath
from skdigits._images import is_channels_first, square_side
from skdigits.datasets import _naming
from skdigits.datasets._arrays import images_first
from skdigits.datasets._columns import read_columns
from skdigits.datasets._dataset import Dataset
from skdigits.datasets._finding import Found, find_digits
from skdigits.datasets._forms import form_of
from skdigits.datasets._label_files import Labels
from skdigits.datasets._labels import labels_of_array
from skdigits.datasets._naming import Subset
from skdigits.datasets._pictures import (
    as_classes,
    folder_labels,
    name_labels,
    normalised,
)
from skdigits.datasets._request import LabelColumn, Request
from skdigits.datasets._sources import File, check_size
from skdigits.datasets._table import Table, narrow
from skdigits.reading._loading import is_picture


def read_digits(
    path: StrPath,
    *,
    label_column: LabelColumn = None,
    subset: Subset = None,
    labels: Any = None,
    label_pattern: str | None = None,
    transpose: bool = False,
) -> tuple[np.ndarray, np.ndarray | None]:
    """Read a data set of digits: a table, arrays or pictures.

    Parameters
    ----------
    path : str or path
        A file, a folder or an archive. Picture files pass through
        :class:`~skdigits.preprocessing.DigitNormalizer`.
    label_column : str, int or False, default=None
        A table's label column, by name or by position (0 is the first, -1 the last),
        or ``False`` if there is none. In an ``.npz`` or MATLAB file, the name of the
        array of labels. ``None`` works it out.
    subset : {"train", "test"}, default=None
        Which part to read from a folder or an archive that names its parts. ``None``
        means the training part, or else the only one.
    labels : array-like, str or path, default=None
        Labels that lie apart: an array, or a file with one label for each image or
        with the columns ``file`` (or ``id``) and ``label``. ``None`` finds such a
        file by its name, as ``y.npy`` beside ``X.npy``, or ``labels.csv``.
    label_pattern : str, default=None
        A regular expression that finds each picture's label in its file name, such as
        ``r"^(\\d)_"`` for ``3_017.png``. The label is its first group, if it has one.
    transpose : bool, default=False
        Swap each image's rows and columns, as EMNIST and MATLAB's files need.

    Returns
    -------
    X : ndarray of shape (n_images, height * width)
        The pixel values as they were stored: uint8 if they are whole numbers from
        0 to 255, otherwise floating point.
    y : ndarray of shape (n_images,) or None
        Integers or strings, or ``None`` for unlabelled input.

    Raises
    ------
    ValueError
        If the input is damaged, ambiguous or too large. The message names the file
        and, where there is one, the row and column.
    """
    if subset not in ("train", "test", None):
        raise ValueError(f"subset must be 'train' or 'test', not {subset!r}.")
    request = Request(subset, label_column, labels, label_pattern, transpose)
    with find_digits(Path(path).expanduser(), subset) as found:
        data = read_found(found, request)
    return data.X, data.y


def read_found(found: Found, request: Request) -> Dataset:
    """Read the files that were found."""
    request = request._replace(subset=found.subset)
    data = (_read_pictures if found.pictures else _read_files)(found, request)
    images = transposed_images(data.source, data.X) if request.transpose else data.X
    X = _tidy_pixels(data.source, images)
    if data.y is not None and len(data.y) != len(X):
        raise ValueError(
            f"{data.source} has {len(X)} images, but {len(data.y)} labels."
        )
    return replace(data, X=X, shape=images.shape[1:])


def load_labels(labels: Any, subset: Subset = None, *, as_text: bool = False) -> Labels:
    """Read labels from a file, or take them from a DataFrame or an array."""
    source, contents = "the labels argument", labels
    if isinstance(labels, str | os.PathLike):
        labels = File.at(Path(labels).expanduser())
    if isinstance(labels, File):
        source = str(labels)
        contents = form_of(labels).read(labels, Request(subset, of_labels=True))
    if isinstance(contents, pd.DataFrame):
        contents = Table.of_frame(source, contents)
    if isinstance(contents, Table):
        return Labels.of_table(contents, as_text=as_text)
    if isinstance(contents, Dataset):
        return Labels(source, contents.y)
    return Labels(source, labels_of_array(source, np.asarray(contents)))


def picture_labels(
    found: Found, request: Request, *, as_text: bool = False
) -> np.ndarray | None:
    """Return a label for each picture file: from its name, a table or its folder."""
    given = request.labels is not None
    if request.label_pattern is not None:
        if given:
            raise ValueError("Pass either labels or label_pattern, and not both.")
        names = name_labels(found.pictures, request.label_pattern)
        return names if as_text else as_classes(names)
    file = None if given else found.labels_file()
    if not (given or file):
        return folder_labels(found.pictures)
    labels = load_labels(file or request.labels, as_text=as_text)
    top = file.path.parent if file else PurePosixPath()

    def inside(path: PurePosixPath) -> PurePosixPath:
        return path.relative_to(top) if path.is_relative_to(top) else path

    paths = [inside(file.path) for file in found.pictures]
    if labels.keys is not None:
        for_all = file and not _naming.part_of(*file.path.parts)
        others = [
            inside(f.path) for f in found.others if for_all and is_picture(f.path)
        ]
        y = labels.for_pictures(paths, others)
        if y is None and given:
            raise ValueError(
                f"{labels.source} names none of the files in {found.source}."
            )
        return folder_labels(found.pictures) if y is None else y
    # Beside folders of classes, a file without file names lists the classes.
    if not given and (y := folder_labels(found.pictures)) is not None:
        return y
    by_number = sorted(
        paths, key=lambda p: [w.zfill(30) for w in _naming.words(str(p))]
    )
    if by_number != paths:
        raise ValueError(
            f"{labels.source} names no files, and the order of those in {found.source} "
            "is in doubt (2.png may come before or after 10.png). Give the labels as "
            "a table with the columns file and label."
        )
    return labels.in_order(found.source, len(paths))


def _read_pictures(found: Found, request: Request) -> Dataset:
    given = None if request.labels is None else load_labels(request.labels)
    # Labels in order may be those of the pages of a single file.
    by_page = given is not None and given.keys is None and len(found.pictures) == 1
    y = None if by_page else picture_labels(found, request)
    rows, files, names = normalised(found.pictures)
    if by_page and given is not None:
        y = given.in_order(found.source, len(rows))
    elif y is not None:
        y = y[files]
    return Dataset(found.source, rows, y, pd.Series(names, name="file"))


def _read_files(found: Found, request: Request) -> Dataset:
    if request.label_pattern is not None:
        raise ValueError(
            f"label_pattern reads the names of pictures, but {found.source} is no "
            "picture. Leave it out."
        )
    labels = request.labels
    elsewhere = labels is not None or bool(found.labels)
    shards = [_read_file(file, request, elsewhere) for file in found.data]
    data = shards[0] if len(shards) == 1 else _joined(found.source, shards)
    if labels is None and data.y is None and request.needs_labels:
        labels = found.labels_file()
    if labels is None:
        return data
    given = load_labels(labels, found.subset)
    X = images_first(data.X, None if given.y is None else len(given.y))
    return replace(data, X=X, y=given.for_rows(data.source, data.ids, len(X)))


def _read_file(file: File, request: Request, labelled_elsewhere: bool) -> Dataset:
    contents = form_of(file).read(file, request)
    if isinstance(contents, np.ndarray):
        if contents.ndim == 1 or contents.shape[1:] == (1,):
            raise ValueError(f"{file} holds labels. Pass the images file beside it.")
        if contents.ndim != 2 or contents.dtype.kind not in "biuf" or not contents.size:
            return Dataset(file.name, contents)
        if contents.shape[0] == contents.shape[1] < 64 and request.label_column is None:
            # One image, as rows this short would not be images.
            return Dataset(file.name, contents[None])
        contents = Table(file, None, contents)
    if isinstance(contents, Table):
        return read_columns(contents, request, labelled_elsewhere)
    return contents


def _joined(source: str, shards: list[Dataset]) -> Dataset:
    first = shards[0]
    check_size(source, sum(shard.X.nbytes for shard in shards))
    if len({(s.X.shape[1:], s.y is None) for s in shards}) > 1:
        raise ValueError(f"{source} differ in their columns, and cannot be joined.")
    X = np.concatenate([shard.X for shard in shards])
    ys = [shard.y for shard in shards if shard.y is not None]
    keys = [shard.ids for shard in shards if shard.ids is not None]
    ids = pd.concat(keys) if len(keys) == len(shards) else None
    return Dataset(
        source, X, np.concatenate(ys) if ys else None, ids, first.pixel_names
    )


def transposed_images(source: str, X: np.ndarray) -> np.ndarray:
    """Swap the rows and columns of each image."""
    if X.ndim == 2:
        if not (side := square_side(X.shape[1])):
            raise ValueError(f"The images of {source} are not square to transpose.")
        X = X.reshape(len(X), side, side)
    if X.ndim < 3:
        return X
    return X.mT if is_channels_first(X.shape) else X.swapaxes(1, 2)


def _tidy_pixels(source: str, X: np.ndarray) -> np.ndarray:
    if X.ndim not in (2, 3, 4) or not X.size or X.dtype.kind not in "biuf":
        raise ValueError(
            f"{source} holds {X.dtype} values of shape {X.shape}. Expected numbers of "
            "shape (images, pixels) or (images, height, width)."
        )
    X = narrow(np.ascontiguousarray(X).reshape(len(X), -1))
    if X.dtype.kind == "f":
        return (
            X
            if np.isfinite(X).all()
            else Table(source, None, X).pixels(range(X.shape[1]))
        )
    return X if X.dtype == np.uint8 else X.astype(float)
