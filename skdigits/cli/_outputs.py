"""The files that a command will write."""

import mimetypes
import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skdigits.datasets import _forms
from skdigits.datasets._dialect import could_hold_images
from skdigits.datasets._reader import load_labels
from skdigits.datasets._sources import File
from skdigits.reading._loading import is_picture
from skdigits.reading._spreadsheets import is_as_written


class Kind(NamedTuple):
    """What an output is, the endings that suit it, and how such a file starts."""

    name: str
    endings: tuple[str, ...]
    start: bytes


MODEL = Kind("a skdigits model", (".skdigits", ".zip"), rb"PK\x03\x04.{26}model\.json")
ONNX = Kind("an ONNX file", (".onnx",), rb"\x08.\x12.skdigits")
REPORT = Kind("a web page", (".html", ".htm"), rb"(?i)<!doctype html>")
READINGS = Kind("a CSV table", (".csv", ".txt"), rb"file,digit,confidence\n")
WORKBOOK = Kind("a workbook", (".xlsx",), rb"(?!)")
TABLES = READINGS._replace(start=rb"(([^,\na-zA-Z*]*+,){1,14}[^,\na-zA-Z*]*+\n+)++\Z")
SUBMISSION = READINGS._replace(start=rb"[^,\n]*,Label(\n|,p_)")

# Endings that promise a format, beside those that data and the web have.
_FORMATS = re.compile(r"\.(skdigits|onnx|keras|joblib|tflite|pth|xlsb|ya?ml)$")
_NEUTRAL = (".bin", ".dat", ".data")


class Outputs:
    """Makes sure, ahead of any work, that each can be written and destroys nothing."""

    def __init__(self, *outputs: tuple[Path | None, Kind]) -> None:
        self.outputs = [(path, kind) for path, kind in outputs if path is not None]
        if len({path.resolve() for path, _ in self.outputs}) < len(self.outputs):
            path = self.outputs[0][0]
            raise ValueError(f"Two outputs would both be written to {path}.")
        for path, _ in self.outputs:
            _check_writable(path)

    def spare(self, inputs: Iterable[Path | None]) -> None:
        """Refuse an output that is one of ``inputs``, other data, or misnamed."""
        sources = [path for path in inputs if path is not None]
        for path, kind in self.outputs:
            if path.is_file():
                if any(source.exists() and path.samefile(source) for source in sources):
                    raise ValueError(
                        f"Will not overwrite {path}: it is one of the inputs."
                    )
                if held := _data_in(File.at(path), kind):
                    raise ValueError(
                        f"Will not overwrite {path}: it holds {held}. Choose another "
                        "name, or delete the file first."
                    )
            _check_ending(path, kind)


def _data_in(file: File, kind: Kind) -> str | None:
    """Say what a file holds, unless that is an earlier result or no data at all."""
    with file.open_raw() as stream:
        head = stream.read(2**16)
    if not head or re.match(kind.start, head, re.DOTALL):
        return None
    if kind is WORKBOOK:
        return None if is_as_written(file.on_disk) else "data or corrections of its own"
    try:
        is_text = _forms.form_of(file) is _forms.TEXT
    except ValueError:
        is_text = False
    if not is_text or b"\0" in head:
        return f"something other than {kind.name}"
    if could_hold_images(head.decode(errors="replace")):
        return "images"
    words = re.findall(r"\w\.\w+", head[:4096].decode(errors="replace"))
    if any(is_picture(Path(word)) for word in words):
        return "a list of pictures"
    with suppress(ValueError):
        labels = load_labels(file)
        y = np.zeros(0) if labels.y is None else labels.y
        # Any text can pass for a column of words, but only labels repeat.
        repeats = len(set(y)) < len(y) or (len(y) > 1 and y.dtype.kind == "i")
        if labels.keys is not None or repeats:
            return "labels"
    return None


def _check_ending(path: Path, kind: Kind) -> None:
    ending = path.suffix.lower()
    promises = (
        ending in mimetypes.MimeTypes().types_map[True]
        or is_picture(path)
        or any(
            rule.search(f"a{ending}")
            for rule in (_forms.ENDINGS, _forms.UNREAD_ENDINGS, _FORMATS)
        )
    )
    if promises and ending not in kind.endings + _NEUTRAL:
        raise ValueError(
            f"Cannot write {path}: the result is {kind.name}, and no {ending} file. "
            f"Name it {path.with_suffix(kind.endings[0])}."
        )


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise ValueError(f"Cannot write {path}: it is a folder.")
    if path.exists():
        if not os.access(path, os.W_OK):
            raise ValueError(f"Cannot write {path}: it is read-only.")
        if not path.is_file():
            return
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise ValueError(f"Cannot write {path}: {error.strerror}.") from error
