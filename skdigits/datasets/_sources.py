"""Listing and opening files, be they plain, compressed or inside an archive."""

import bz2
import gzip
import io
import lzma
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

#: The most bytes of one file, after decompression.
MAX_BYTES = 2**31

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
# An unpacked file larger than this waits on disk, so that a bomb takes no memory.
_IN_MEMORY = 2**27


@dataclass(frozen=True, eq=False)
class File:
    """A file on disk or inside an archive.

    ``path`` starts from the folder or archive that was listed. ``on_disk`` is the
    file itself, or the archive that holds it.
    """

    name: str
    path: PurePosixPath
    on_disk: Path
    size: int
    open_raw: Callable[[], Any]

    @classmethod
    def at(cls, path: Path, relative: PurePosixPath | None = None) -> "File":
        """Stand for a file on disk."""
        size = path.stat().st_size if path.exists() else 0
        relative = relative or PurePosixPath(path.name)
        return cls(str(path), relative, path, size, partial(path.open, "rb"))

    def __str__(self) -> str:
        return self.name

    def head(self, n_bytes: int) -> bytes:
        """Return the first bytes, decompressed."""
        with self._decompressed() as stream, _damage_reported(self):
            return stream.read(n_bytes)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the decompressed bytes, once their size is known to be in bounds."""
        check_size(self, self.size)
        with self._decompressed() as stream:
            if type(stream) is io.BufferedReader:
                yield stream
                return
            with tempfile.SpooledTemporaryFile(_IN_MEMORY) as unpacked:
                with _damage_reported(self):
                    while block := stream.read(2**20):
                        check_size(self, unpacked.tell() + len(block))
                        unpacked.write(block)
                unpacked.seek(0)
                yield unpacked

    @contextmanager
    def _decompressed(self) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            with _damage_reported(self):
                stream = stack.enter_context(self.open_raw())
                start = stream.read(6)
                stream.seek(0)
            for magic, decompress in _DECOMPRESSORS.items():
                if start.startswith(magic):
                    stream = stack.enter_context(decompress(stream))
            yield stream


def check_size(source: object, n_bytes: int) -> None:
    """Refuse more than :data:`MAX_BYTES`."""
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"{source} holds or claims more than the limit of {MAX_BYTES:,} bytes. "
            "Split it, and train on the parts with partial_fit."
        )


@contextmanager
def unreadable_as(form: str, source: object) -> Iterator[None]:
    """Turn whatever another library's parser raises into an error with the file."""
    try:
        yield
    except Exception as error:
        raise ValueError(
            f"{source} is truncated, damaged or not {form}: {error}"
        ) from error


@contextmanager
def _damage_reported(source: object) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # A password, or an unknown compression.
        raise ValueError(f"{source} cannot be unpacked: {error}") from error
    except (
        *(EOFError, OSError, zlib.error, lzma.LZMAError),
        *(zipfile.BadZipFile, tarfile.TarError),
    ) as error:
        if getattr(error, "filename", None):  # The operating system's own complaint.
            raise
        raise ValueError(f"{source} is truncated or damaged: {error}") from error


def list_folder(folder: Path, *, deep: bool = True) -> list[File]:
    """List the files in a folder and, if ``deep``, below it, in order of name."""

    def walk(here: Path, inside: PurePosixPath, above: set[Path]) -> Iterator[File]:
        for path in sorted(here.iterdir()):
            if _is_hidden(path.name):
                continue
            if path.is_dir():
                # Links are followed, unless they lead in a circle.
                if deep and (real := path.resolve()) not in above:
                    yield from walk(path, inside / path.name, above | {real})
            elif path.is_file() or not path.exists():
                yield File.at(path, inside / path.name)

    return list(walk(folder, PurePosixPath(), {folder.resolve()}))


@contextmanager
def list_archive(archive: File) -> Iterator[list[File]]:
    """List the files of a zip or tar archive. They can be opened inside the block."""
    members: list[tuple[str, int, Callable[[], Any]]]
    with ExitStack() as stack:
        with _damage_reported(archive):
            # A zip's members are unpacked one by one, so only they have a size limit.
            stream = stack.enter_context(archive.open_raw())
            if type(stream) is not io.BufferedReader or stream.read(2) != b"PK":
                stream = stack.enter_context(archive.open())
            if archive.head(2) == b"PK":
                zipped = stack.enter_context(zipfile.ZipFile(stream))
                members = [
                    (member.filename, member.file_size, partial(zipped.open, member))
                    for member in zipped.infolist()
                    if not member.is_dir()
                ]
            else:
                tar = stack.enter_context(tarfile.open(fileobj=stream, mode="r:"))
                members = [
                    (member.name, member.size, partial(_open_member, tar, member))
                    for member in tar
                    if member.isfile() or member.islnk() or member.issym()
                ]
                # tarfile takes a missing or damaged header for the end.
                stream.seek(tar.offset)
                if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                    raise tarfile.ReadError("it lacks the mark that ends an archive")
        files = []
        for name, size, opener in members:
            path = PurePosixPath(name.replace("\\", "/"))
            if not any(map(_is_hidden, path.parts)):
                files.append(
                    File(f"{archive}/{path}", path, archive.on_disk, size, opener)
                )
        yield sorted(files, key=lambda file: file.path)


def _open_member(tar: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    with suppress(KeyError):
        if stream := tar.extractfile(member):
            return stream
    raise tarfile.ReadError(f"it links to {member.linkname}, which is no file in it")


def _is_hidden(name: str) -> bool:
    """Whether a name is an operating system's or a program's own clutter."""
    return name.startswith((".", "__MACOSX", "~$"))
