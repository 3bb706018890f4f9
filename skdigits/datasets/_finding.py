"""Choosing, in a folder or an archive, the files to read."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from skdigits.datasets import _forms, _naming
from skdigits.datasets._dialect import could_hold_images
from skdigits.datasets._naming import (
    Subset,
    choose_part,
    listing,
    name_left_out,
    part_of,
)
from skdigits.datasets._pictures import in_digit_folders, part_folders
from skdigits.datasets._sources import File, list_archive, list_folder
from skdigits.reading._loading import is_picture

# Hugging Face's train-00000-of-00002, Dask's part.0 and Spark's part-00000.
_SHARD = re.compile(r"(?:-(?=\d+-of-)|\bpart[-._])(\d+)(?:-of-(\d+)(?:-[0-9a-f]+)?)?")
_CLUTTER = re.compile(r"submission|readme|licen[cs]e", re.IGNORECASE)
# Fewer pictures than this beside a table are plots or logos.
_STRAY = 10
_MOST_NESTED = 2


@dataclass(frozen=True)
class Found:
    """The files of a data set. The reader opens these, and no others.

    There are ``pictures`` or ``data`` files, several only as the shards of one table.
    ``subset`` is what is still to be chosen inside a data file. ``others`` belong to
    the same data set, as its other part does.
    """

    source: str
    data: Sequence[File] = ()
    pictures: Sequence[File] = ()
    labels: Sequence[File] = ()
    subset: Subset = None
    others: Sequence[File] = field(default=(), repr=False)

    def labels_file(self) -> File | None:
        """Return the one file of labels, if there is any."""
        if len(files := _without_copies(self.labels)) > 1:
            raise ValueError(
                f"{listing(list(map(str, files)))} could each hold the labels. Pass "
                "the one that you mean as labels (--labels)."
            )
        return files[0] if files else None

    @property
    def on_disk(self) -> set[Path]:
        """The paths that nothing may overwrite."""
        files = [*self.data, *self.pictures, *self.labels, *self.others]
        return {file.on_disk for file in files}


@contextmanager
def find_digits(path: Path, subset: Subset) -> Iterator[Found]:
    """Find what to read at ``path``. It can be opened inside the block."""
    if path.is_dir():
        with _among(str(path), list_folder(path), subset, 0) as found:
            yield found
    elif is_picture(path):
        yield Found(str(path), pictures=[File.at(path)])
    else:
        file = File.at(path)
        beside = list_folder(path.parent, deep=False) if path.is_file() else []
        with _within(file, _labels_named_like(file, beside), subset, 0) as found:
            yield found


@contextmanager
def _within(
    file: File, labels: Sequence[File], subset: Subset, depth: int
) -> Iterator[Found]:
    if depth > _MOST_NESTED or _forms.form_of(file) is not _forms.ARCHIVE:
        yield Found(file.name, [file], labels=labels, subset=subset)
        return
    with (
        list_archive(file) as files,
        _among(file.name, files, subset, depth + 1) as found,
    ):
        yield replace(found, labels=found.labels or labels)


@contextmanager
def _among(
    source: str, files: list[File], subset: Subset, depth: int
) -> Iterator[Found]:
    shown = [file for file in files if is_picture(file.path)]
    # Above the pictures' own folders, a PDF is the paper that describes them.
    top = min((len(f.path.parts) for f in shown if not _is_pdf(f)), default=0)
    pictures = [f for f in shown if not (_is_pdf(f) and len(f.path.parts) < top)]
    tables = [
        file
        for file in files
        if not is_picture(file.path)
        and (_forms.ENDINGS.search(file.path.name) or not file.path.suffix)
    ]
    data = [file for file in tables if _holds_images(file)]
    small = [f for f in tables if f not in data and not _CLUTTER.search(f.path.name)]
    others = data + shown + [f for f in small if _naming.names_labels(f.path.name)]
    unread = [file for file in files if _forms.UNREAD_ENDINGS.search(file.path.name)]
    if pictures and _pictures_are_meant(source, pictures, data, small):
        found = _choose_pictures(source, pictures, small, subset)
        papers = [file for file in shown if _is_pdf(file) and file not in pictures]
        _name_unread(source, papers + data + unread, "Only the pictures are read.")
        yield replace(found, others=others)
        return
    # A file that is all there is gets read, or gets an error of its own.
    data = data or [f for f in small or files if not _is_labels(f)][:2]
    if not data or (not small and not tables and len(data) > 1):
        held = listing([str(file.path) for file in files]) or "nothing"
        raise ValueError(f"{source} holds no digit data that can be read, but {held}.")
    chosen = _one_table(
        source, choose_part(source, data, subset, lambda f: f.path.parts)
    )
    first = chosen[0]
    rest = [file for file in shown + unread if file is not first]
    _name_unread(
        source, rest, f"Only {listing([str(f.path) for f in chosen])} is read."
    )
    labels = _labels_named_like(first, small) or _labels_for(first.path.parts, small)
    inside = None if part_of(*first.path.parts) else subset
    with _within(first, labels, inside, depth) as found:
        if len(chosen) > 1:
            found = replace(found, data=chosen, source=listing(list(map(str, chosen))))
        yield replace(found, others=others)


def _name_unread(source: str, files: Sequence[File], reason: str) -> None:
    name_left_out(source, [str(file.path) for file in files], reason)


def _is_pdf(file: File) -> bool:
    return file.path.suffix.lower() == ".pdf"


def _is_labels(file: File) -> bool:
    name = file.path.name
    return _naming.names_labels(name) and not _naming.names_images(name)


def _holds_images(file: File) -> bool:
    try:
        if _forms.form_of(file) is not _forms.TEXT:
            return bool(_forms.ENDINGS.search(file.path.name)) and not _is_labels(file)
        text = file.head(2**16).decode(errors="replace")
    except (OSError, ValueError):
        # Reading it will say what is wrong.
        return bool(_forms.ENDINGS.search(file.path.name)) and not _is_labels(file)
    # Wide enough, labels are one-hot; but labels_and_pixels.csv is no such file.
    return could_hold_images(text) and not (
        _is_labels(file) and len(_widest(text)) < 256
    )


def _widest(text: str) -> str:
    return max(text.splitlines(), key=len)


def _pictures_are_meant(
    source: str, pictures: list[File], data: list[File], small: list[File]
) -> bool:
    if not data:
        return True
    if any(part_of(*file.path.parts) for file in data):
        return False
    if in_digit_folders(pictures):
        return True
    if len(pictures) < _STRAY:
        return False
    if any(map(_is_labels, small)):
        return True
    raise ValueError(
        f"{source} holds both {len(pictures):,} pictures and {data[0].path}. Pass the "
        "file, or a folder of the pictures alone."
    )


def _choose_pictures(
    source: str, pictures: list[File], small: list[File], subset: Subset
) -> Found:
    parts = part_folders(pictures)

    def names(folder: tuple[str, ...]) -> Sequence[str]:
        return parts[folder] or [name for name in folder if not part_of(name)] or ["."]

    folders = set(choose_part(source, sorted(parts), subset, names))
    chosen = [file for file in pictures if file.path.parent.parts in folders]
    marks = sorted({next(iter(parts[folder]), "") for folder in folders})
    if len(marks) > 1:
        raise ValueError(
            f"{source} has several folders for one part ({listing(marks)}), which may "
            "overlap. Pass the one that you mean."
        )
    labels = _labels_for(parts[chosen[0].path.parent.parts], small)
    name = f"{source}/{marks[0]}" if marks[0] else source
    return Found(name, pictures=chosen, labels=labels)


def _one_table(source: str, files: list[File]) -> list[File]:
    """Return the one file, or its shards in their order."""
    if len({_SHARD.sub("", str(file.path)) for file in files}) > 1:
        files = _without_copies(files)
    if len({_SHARD.sub("", str(file.path)) for file in files}) > 1:
        raise ValueError(
            f"{source} holds several data files "
            f"({listing([str(file.path) for file in files])}). Pass the one that "
            "you mean."
        )
    shards = [(_SHARD.search(str(file.path)), file) for file in files]
    numbered = {int(shard[1]): file for shard, file in shards if shard}
    if not (shard := shards[0][0]):
        return files
    count = int(shard[2] or max(numbered) + 1 - min(*numbered, 1))
    if not count == len(numbered) == len(files):
        raise ValueError(
            f"{source} has {len(files)} of the {count} files like {files[0].path}. Add "
            "the others, or pass one file."
        )
    return [numbered[number] for number in sorted(numbered)]


def _without_copies(files: Sequence[File]) -> list[File]:
    """Keep the topmost of the files that unpack to the same bytes."""

    def digest(file: File) -> bytes:
        if _forms.form_of(file) is _forms.ARCHIVE:
            with list_archive(file) as members:
                return b"".join(map(digest, members))
        with file.open() as stream:
            return hashlib.file_digest(stream, "sha1").digest()  # type: ignore[call-overload]

    if len(files) < 2:
        return list(files)
    distinct: dict[bytes, File] = {}
    for file in sorted(files, key=lambda file: len(file.path.parts)):
        distinct.setdefault(digest(file), file)
    return list(distinct.values())


def _labels_named_like(file: File, others: Sequence[File]) -> list[File]:
    """Find the labels files that are named as an images file is, in any spelling."""
    if _is_labels(file):
        return []
    topic = _naming.topic(file.path.name)
    return [
        other
        for other in others
        if other.path.parent == file.path.parent
        and _naming.topic(other.path.name) == topic
        and _is_labels(other)
        and not is_picture(other.path)
    ]


def _labels_for(names: Sequence[str], small: Sequence[File]) -> list[File]:
    """Find the labels files of the part that ``names`` lie in, or else of all."""
    part = part_of(*names)

    def is_called_labels(file: File) -> bool:
        # A small table called train.csv lists the pictures of the training part.
        return _is_labels(file) or _naming.topic(file.path.name) == [part]

    for wanted in (part, None):
        found = [
            file
            for file in small
            if part_of(*file.path.parts) == wanted and is_called_labels(file)
        ]
        if found:
            return found
    return []
