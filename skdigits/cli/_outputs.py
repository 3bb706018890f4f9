"""The files that a command will write."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path


class Outputs:
    """Makes sure, ahead of any work, that each can be written and destroys nothing."""

    def __init__(self, *paths: Path | None) -> None:
        self.paths = [path for path in paths if path is not None]
        if len({path.resolve() for path in self.paths}) < len(self.paths):
            raise ValueError(f"Two outputs would both be written to {self.paths[0]}.")
        for path in self.paths:
            _check_writable(path)

    def spare(self, inputs: Iterable[Path | None]) -> None:
        """Refuse to go on if an output is one of ``inputs``, under whatever name."""
        sources = [path for path in inputs if path is not None]
        for path in filter(Path.exists, self.paths):
            if any(source.exists() and path.samefile(source) for source in sources):
                raise ValueError(f"Will not overwrite {path}: it is one of the inputs.")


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
