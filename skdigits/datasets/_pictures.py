"""Pictures as rows, and the labels that their folders give them."""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from skdigits.datasets._naming import is_abbreviated, listing, part_of
from skdigits.datasets._sources import File, check_size, unreadable_as
from skdigits.preprocessing._normalizer import DigitNormalizer
from skdigits.reading._loading import Page, open_picture, pages_in

Folder = tuple[str, ...]

_DIGIT = re.compile(r"(digit|class|label)?[-_ ]?[0-9]", re.IGNORECASE)
# Grey pictures of one size, up to this, are a data set's own images and not photos.
_LARGEST_STORED = 64


def pages(
    files: Sequence[File], report: Callable[[Exception], None] | None = None
) -> Iterator[tuple[int, Page]]:
    """Yield each page, not yet decoded, with the number of its file.

    With ``report``, a file that cannot be opened goes there, and the rest follow.
    """
    for number, file in enumerate(files):
        try:
            with file.open() as stream:
                found = pages_in(stream.read(), file.name)
        except (OSError, ValueError) as error:
            if report is None:
                raise
            report(error)
        else:
            yield from ((number, page) for page in found)


def normalised(files: Sequence[File]) -> tuple[np.ndarray, list[int], list[str]]:
    """Return a row for each page, with the number of its file and its name."""
    numbers, names = [], []

    def noted() -> Iterator[Page]:
        for number, page in pages(files):
            numbers.append(number)
            names.append(page.name)
            yield page

    return _normalise(noted()), numbers, names


def _normalise(pictures: Iterator[Page]) -> np.ndarray:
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
    return _normalise(map(Page, names, cells))


def in_digit_folders(files: Sequence[File]) -> bool:
    """Whether most pictures lie in a folder that is named for a digit."""
    found = [any(map(_DIGIT.fullmatch, file.path.parent.parts)) for file in files]
    return sum(found) > len(files) / 2


def part_folders(files: Sequence[File]) -> dict[Folder, list[str]]:
    """Return the names, in the path of each folder, that stand for a part.

    Among folders of classes, "te" or "dev" is one more class.
    """
    folders = {file.path.parent.parts for file in files}
    inside: dict[Folder, set[str]] = defaultdict(set)
    for folder in folders:
        for depth, name in enumerate(folder):
            inside[folder[:depth]].add(name)

    @cache
    def is_part(folder: Folder) -> bool:
        *above, name = folder
        beside = inside[tuple(above)] - {name}
        if not part_of(name):
            return False
        if all(map(part_of, beside)) or any(map(_DIGIT.fullmatch, inside[folder])):
            return True
        if is_abbreviated(name):
            return False
        if inside[folder] or any(part_of(n) or _DIGIT.fullmatch(n) for n in beside):
            return True
        if classes := sorted(n for n in beside if (*above, n) in folders):
            raise ValueError(
                f"The folder {'/'.join(folder)} could be a part of the data set, or a "
                f"class like {listing(classes)}. If it is a class, rename it; "
                "otherwise pass the folder that you mean."
            )
        return True

    return {
        folder: [name for i, name in enumerate(folder, 1) if is_part(folder[:i])]
        for folder in folders
    }


def name_labels(files: Sequence[File], pattern: str) -> np.ndarray:
    """Label each picture by what a pattern, or its first group, finds in its name."""
    try:
        rule = re.compile(pattern)
    except re.error as error:
        raise ValueError(
            f"label_pattern={pattern!r} is no regular expression: {error}."
        ) from None
    found = []
    for file in files:
        match = rule.search(file.path.name)
        if not (label := match and match[min(rule.groups, 1)]):
            raise ValueError(
                f"label_pattern={pattern!r} finds no label in the name of {file}. "
                "Change the pattern, or rename or move the file."
            )
        found.append(label)
    return np.array(found)


def as_classes(y: np.ndarray) -> np.ndarray:
    """Return names that are all whole numbers as integers."""
    return y.astype(np.int64) if np.strings.isdecimal(y).all() else y


def folder_labels(files: Sequence[File]) -> np.ndarray | None:
    """Label each picture by the folder that names its class."""
    folders = [list(file.path.parent.parts) for file in files]
    digits = [set(filter(_DIGIT.fullmatch, names)) for names in folders]
    if all(len(names) == 1 for names in digits):
        y = np.array([names.pop() for names in digits])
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
    return as_classes(y)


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
