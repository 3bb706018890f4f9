"""Writing files safely."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_write(path: StrPath) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of ``path`` only once it is complete."""
    if Path(path).exists() and not Path(path).is_file():
        # A device or a pipe has no earlier contents, and must not be replaced.
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with open(draft, "xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def to_csv(table: pd.DataFrame) -> str:
    """Format a table so that a spreadsheet takes none of its text for a formula."""
    safe = table.map(as_plain_text).rename(columns=as_plain_text)
    return safe.to_csv(index=False, lineterminator="\n")


def write_csv(table: pd.DataFrame, path: StrPath) -> None:
    """Write :func:`to_csv`'s text atomically."""
    with atomic_write(path) as stream:
        stream.write(to_csv(table).encode(errors="backslashreplace"))


def as_plain_text(cell: Any) -> Any:
    """Return a cell of a CSV file so that no spreadsheet takes it for a formula."""
    if not isinstance(cell, str) or re.fullmatch(r"-[0-9]+", cell):
        return cell
    # A lone carriage return would go unquoted, and start a new row.
    cell = cell.replace("\r", "\n")
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
