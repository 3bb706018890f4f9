"""Pictures as rows, and the labels that their folders give them."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from skdigits.datasets._naming import listing, part_of
from skdigits.datasets._sources import File, check_size, unreadable_as
from skdigits.preprocessing._loading import (
    DIGIT_AREA,
    Picture,
    load_pages,
    open_picture,
)
from skdigits.preprocessing._normalizer import DigitNormalizer

_DIGIT = re.compile(r"(digit|class|label)?[-_ ]?[0-9]", re.IGNORECASE)
# Grey pictures of one size, up to this, are a data set's own images and not photos.
_LARGEST_STORED = 64


def pages(
    files: Sequence[File],
    area: int = DIGIT_AREA,
    report: Callable[[Exception], None] | None = None,
) -> Iterator[tuple[int, Picture]]:
    """Yield each page with the number of its file.

    With ``report``, a file that cannot be read goes there, and the rest follow.
    """
    for number, file in enumerate(files):
        try:
            with file.open() as stream:
                yield from (
                    (number, page) for page in load_pages(stream, file.name, area)
                )
        except (OSError, ValueError) as error:
            if report is None:
                raise
            report(error)


def normalised(files: Sequence[File]) -> tuple[np.ndarray, list[int], list[str]]:
    """Return a row for each page, with the number of its file and its name."""
    numbers, names = [], []

    def noted() -> Iterator[Picture]:
        for number, page in pages(files):
            numbers.append(number)
            names.append(page.name)
            yield page

    return _normalise(noted()), numbers, names


def _normalise(pictures: Iterator[Picture]) -> np.ndarray:
    return DigitNormalizer().set_output(transform="default").transform(pictures)


def decode_column(source: object, cells: list[Any]) -> np.ndarray:
    """Turn a column of encoded pictures, or of nested lists, into images."""
    cells = [cell.get("bytes") if isinstance(cell, dict) else cell for cell in cells]
    names = [f"{source}, row {row + 1}" for row in range(len(cells))]
    for name, cell in zip(names, cells, strict=True):
        if cell is None:
            raise ValueError(f"{name}: expected a picture, found an empty cell.")
    if not isinstance(cells[0], bytes):
        with unreadable_as("a column of equal arrays", source):
            return np.array([np.stack(c) if c.dtype == object else c for c in cells])
    check_size(source, len(cells) * _LARGEST_STORED**2)
    stored: list[np.ndarray] = []
    for name, cell in zip(names, cells, strict=True):
        with open_picture(io.BytesIO(cell), name) as image:
            if max(image.size) > _LARGEST_STORED or image.has_transparency_data:
                break
            coloured = image.mode not in ("L", "I", "I;16", "F")
            array = np.atleast_3d(
                np.asarray(image.convert("RGB") if coloured else image)
            )
        if (array != array[..., :1]).any() or (
            stored and stored[0].shape != image.size[::-1]
        ):
            break
        stored.append(array[..., 0])
    else:
        return np.array(stored)
    streams = zip(map(io.BytesIO, cells), names, strict=True)
    return _normalise(next(load_pages(*pair, DIGIT_AREA)) for pair in streams)


def in_digit_folders(files: Sequence[File]) -> bool:
    """Whether most pictures lie in a folder that is named for a digit."""
    found = [any(map(_DIGIT.fullmatch, file.path.parent.parts)) for file in files]
    return sum(found) > len(files) / 2


def folder_labels(files: Sequence[File]) -> np.ndarray | None:
    """Label each picture by the folder that names its class."""
    folders = [[n for n in f.path.parent.parts if not part_of(n)] for f in files]
    digits = [set(filter(_DIGIT.fullmatch, names)) for names in folders]
    if all(len(own) == 1 for own in digits):
        y = np.array([own.pop() for own in digits])
    else:
        # A folder around all of them, as an archive has, tells none from another.
        while all(folders) and len({names[0] for names in folders}) == 1:
            folders = [names[1:] for names in folders]
        if not any(folders):
            return None
        if not all(folders):
            raise ValueError(
                f"{files[folders.index([])]} has no label, while other pictures lie in "
                "sub-folders. Move it into the sub-folder of its digit."
            )
        y = np.array(_class_level(files[0], folders))
    return y.astype(np.int64) if np.strings.isdecimal(y).all() else y


def _class_level(example: File, folders: list[list[str]]) -> Sequence[str]:
    """Choose the depth at which the folders are classes, and not writers or days."""
    levels = list(zip(*folders, strict=False))
    with_digits = [level for level in levels if any(map(_DIGIT.fullmatch, set(level)))]
    if len(with_digits) > 1:
        doubtful = [level for level in with_digits if set(level) == set("0123456789")]
        doubtful = doubtful or with_digits
    else:
        # Names that come again in each top folder could as well be the classes.
        again = [
            level
            for level in levels[1:]
            if len(set(zip(levels[0], level, strict=True))) > len(set(level)) > 1
        ]
        doubtful = with_digits or [levels[0], *again]
    if len(doubtful) > 1:
        first, second = (listing(level) for level in doubtful[:2])
        raise ValueError(
            f"{example}: the folders {first} and the folders {second} could each be "
            "the classes. Add a labels.csv with the columns file and label."
        )
    return doubtful[0]
