"""``skdigits tables``."""

import itertools
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from joblib import cpu_count
from tqdm import tqdm

from skdigits.cli._console import complain
from skdigits.cli._inputs import open_model
from skdigits.cli._outputs import TABLES, WORKBOOK, Outputs
from skdigits.datasets._naming import in_natural_order, listing
from skdigits.datasets._pictures import pages
from skdigits.datasets._sources import File, list_folder
from skdigits.pretrained import load_pretrained
from skdigits.reading import NumberReader, Table, write_tables
from skdigits.reading._loading import Page, is_picture
from skdigits.reading._table import SURE

_PAGES_PER_CORE = 8


def run(arguments: Namespace) -> int:
    """Read the tables in pictures, and print them or write a spreadsheet."""
    out = arguments.out
    kind = TABLES if out and out.suffix.lower() in TABLES.endings else WORKBOOK
    outputs = Outputs((out, kind))
    files = [
        file
        for matches in arguments.inputs
        for path in matches
        for file in _pictures(path)
    ]
    outputs.spare([arguments.model, *(file.on_disk for file in files)])
    _spare_corrections(out, files)
    stack = _Stack(_reader(arguments))
    with tqdm(
        desc="reading", total=len(files), unit=" pages", disable=arguments.quiet
    ) as bar:
        read = stack.read(files, bar)
        if (first := next(read, None)) and out:
            write_tables(itertools.chain([first], read), out)
        elif first:
            for page, tables in itertools.chain([first], read):
                bar.write(_printed(page, tables), file=sys.stdout)
    for name in stack.without_table:
        print(f"{name} shows no table.", file=sys.stderr)
    for failure in stack.failures:
        complain(failure)
    if out and first:
        print(
            f"Wrote {stack.n_tables:,} table{'s' * (stack.n_tables > 1)} to {out}, "
            f"with {stack.n_doubtful:,} of {stack.n_cells:,} cells in doubt."
        )
    elif out:
        print(f"Found no table, and did not write {out}.")
    return int(bool(stack.failures))


def _spare_corrections(out: Path | None, files: Sequence[File]) -> None:
    """Refuse to replace the CSV file that ``train`` takes for a picture's own."""
    if out and out.suffix.lower() == ".csv" and out.is_file():
        for file in files:
            if file.on_disk.resolve().with_suffix("") == out.resolve().with_suffix(""):
                raise ValueError(
                    f"Will not overwrite {out}: it may hold corrections for {file}. "
                    "Choose another name, or delete the file first."
                )


def _pictures(path: Path) -> list[File]:
    if not path.is_dir():
        return [File.at(path)]
    files = list_folder(path)
    if not (pictures := [file for file in files if is_picture(file.path)]):
        held = listing([str(file.path) for file in files]) or "nothing"
        raise ValueError(f"{path} holds no picture or PDF, but {held}.")
    return sorted(pictures, key=lambda file: in_natural_order(str(file.path)))


def _reader(arguments: Namespace) -> NumberReader:
    reader = (
        open_model(arguments.model) if arguments.model else load_pretrained("numbers")
    )
    if not isinstance(reader, NumberReader):
        raise ValueError(
            f"{arguments.model} reads single digits. Tables need a number reader, such "
            "as the shipped one: leave out --model."
        )
    patterns: dict[Any, str] = dict(arguments.column_pattern)
    if patterns and arguments.pattern is not None:
        patterns[None] = arguments.pattern
    if pattern := patterns or arguments.pattern:
        reader.set_params(pattern=pattern)
    reader.read_tables([])  # A faulty pattern is no fault of the first page's.
    return reader


class _Stack:
    """Reads pages a few at a time, and keeps count."""

    def __init__(self, reader: NumberReader) -> None:
        self.reader = reader
        self.failures: list[Exception] = []
        self.without_table: list[str] = []
        self.n_tables = self.n_cells = self.n_doubtful = 0

    def read(
        self, files: Sequence[File], bar: tqdm
    ) -> Iterator[tuple[Page, list[Table]]]:
        """Yield each page that has tables, with them."""
        waiting = (page for _, page in pages(files, self.failures.append))
        while some := list(itertools.islice(waiting, _PAGES_PER_CORE * cpu_count())):
            bar.total += sum(page.number > 0 for page in some)
            for page, tables in self._read_some(some):
                self.n_tables += len(tables)
                self.n_cells += sum(table.text.size for table in tables)
                self.n_doubtful += sum(
                    (t.confidence < SURE).sum(axis=None) for t in tables
                )
                if tables:
                    yield page, tables
                else:
                    self.without_table.append(page.name)
            bar.update(len(some))

    def _read_some(self, some: list[Page]) -> list[tuple[Page, list[Table]]]:
        try:
            return list(zip(some, self.reader.read_tables(some), strict=True))
        except ValueError as error:
            if len(some) == 1:
                self.failures.append(error)
                return []
            return [pair for page in some for pair in self._read_some([page])]


def _printed(page: Page, tables: Sequence[Table]) -> str:
    """Return tables as text, with each doubtful reading in brackets."""
    parts = []
    for number, table in enumerate(tables, 1):
        marked = table.text.where(table.confidence >= SURE, "[" + table.text + "]")
        rows, columns = table.text.shape
        parts += [
            f"{page.name}, table {number}: {rows} rows and {columns} columns",
            marked.to_string(header=False, index=False) + "\n",
        ]
    return "\n".join(parts)
