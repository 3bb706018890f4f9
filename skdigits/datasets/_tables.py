"""Text tables."""

import csv
import io
import itertools
import warnings
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from skdigits.datasets._dialect import (
    FEWEST_PIXELS,
    Dialect,
    Line,
    sniff,
    sniff_labels,
    split,
)
from skdigits.datasets._header import Header
from skdigits.datasets._table import Table, bad_cell, describe_column, to_numbers

#: The most characters in one line.
MAX_LINE = 2**23

_CELLS_PER_BLOCK = 2**20


def text_lines(source: object, stream: IO[bytes]) -> Iterator[Line]:
    """Yield a file's lines, with their numbers."""
    # Stray bytes do no harm in a title. In a cell, they are reported later.
    reader = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
    for number, text in enumerate(iter(lambda: reader.readline(MAX_LINE), ""), 1):
        if "\0" in text:
            raise ValueError(
                f"{source}, row {number}: a zero byte, so this is no text table, nor "
                "any other form that skdigits reads."
            )
        if len(text) == MAX_LINE:
            raise ValueError(
                f"{source}, row {number}: longer than the limit of {MAX_LINE:,} "
                "characters."
            )
        yield number, text


def parse_table(source: object, text: Iterable[Line], of_labels: bool) -> Table:
    """Parse lines of text, passing over those that hold nothing."""
    lines = (
        (number, line.rstrip("\n"))
        for number, line in text
        if line.strip(' \t\n,;|"\xa0')
    )
    head = list(itertools.islice(lines, 30))
    if not head:
        raise ValueError(f"{source} is empty.")
    try:
        dialect = (sniff_labels if of_labels else sniff)(source, head)
        head = head[dialect.n_skipped :]
        return _Parser(source, dialect, head[0][1]).read(itertools.chain(head, lines))
    except csv.Error as error:
        raise ValueError(f"{source} is not a table: {error}") from error


class _Parser:
    """Parses blocks of lines: pixels as numbers, and what may be more as text."""

    def __init__(self, source: object, dialect: Dialect, first_row: str) -> None:
        self.source, self.dialect = source, dialect
        used = dialect.used
        plain = np.array(Header(dialect.header, len(used)).plain, dtype=int)
        self.is_text = np.ones(dialect.width, dtype=bool)
        if len(used) >= FEWEST_PIXELS:
            self.is_text[used.start + plain[3:-3]] = False
        cells = np.array(split(first_row, dialect.separator), dtype=object)
        if len(cells) == dialect.width:
            self.is_text |= [not cell[-1:].isdigit() for cell in cells]

    def read(self, lines: Iterator[Line]) -> Table:
        """Parse all lines."""
        used = self.dialect.used
        size = max(1, _CELLS_PER_BLOCK // self.dialect.width)
        blocks, line_numbers = [], []
        while block := list(itertools.islice(lines, size)):
            line_numbers += [number for number, _ in block]
            blocks.append(self._parse_quickly(block) or self._parse_by_cell(block))
        numbers, texts = (np.concatenate(part) for part in zip(*blocks, strict=True))
        del blocks
        positions = (np.flatnonzero(self.is_text) - used.start).tolist()
        stripped = np.strings.strip(texts.T.astype("T"), ' \t"\xa0').astype(object)
        table = Table(
            self.source,
            self.dialect.header,
            numbers[:, used.start : used.stop],
            dict(zip(positions, stripped, strict=True)),
            line_numbers,
            used.start,
        )
        for column in positions:
            if not 0 <= column < len(used):
                empty = table.text[column] == ""
                table.demand(empty, column, "nothing, as in the rows above")
        return table

    # NumPy 2.2 only warns as it turns 0.8125 into the byte 0, and 52000 into 32.
    @staticmethod
    def _load(lines: list[str], fields: list, separator: str | None) -> np.ndarray:
        with warnings.catch_warnings(action="error", category=DeprecationWarning):
            return np.loadtxt(
                lines,
                fields,
                delimiter=separator,
                quotechar='"',
                comments=None,
                ndmin=1,
            )

    def _parse_quickly(self, block: list[Line]) -> tuple[np.ndarray, np.ndarray] | None:
        """Parse a block with NumPy, or return ``None`` if anything in it is unusual."""
        runs = [(bool(t), len(list(run))) for t, run in itertools.groupby(self.is_text)]
        lines = [text for _, text in block]
        for kind in (np.uint8, np.float64):
            fields = [("", object if text else kind, (n,)) for text, n in runs]
            try:
                records = self._load(lines, fields, self.dialect.separator)
            except (ValueError, DeprecationWarning):
                continue
            parts = [records[name] for name in records.dtype.names or ()]
            numbers = np.hstack(
                [np.zeros(p.shape, kind) if p.dtype == object else p for p in parts]
            )
            # An unclosed quote swallows the next line.
            if len(records) == len(block) and np.isfinite(numbers).all():
                return numbers, np.hstack([p for p in parts if p.dtype == object])
        return None

    def _parse_by_cell(self, block: list[Line]) -> tuple[np.ndarray, np.ndarray]:
        """Parse decimal commas and odd quoting, or say which cell is at fault."""
        width, start = self.dialect.width, self.dialect.used.start
        rows = [split(text, self.dialect.separator) for _, text in block]
        for (number, _), row in zip(block, rows, strict=True):
            if len(row) != width:
                raise ValueError(
                    f"{self.source}, row {number}, column {min(len(row), width) + 1}: "
                    f"the row has {len(row)} cells instead of {width}. It is ragged, "
                    "or the file is truncated."
                )
        cells = np.array(rows, dtype=object)
        written = np.where(self.is_text, "0", cells)
        numbers = to_numbers(written.ravel()).reshape(written.shape)
        for i, j in np.argwhere(~np.isfinite(numbers))[:1]:
            column = describe_column(self.dialect.header, j - start, start)
            place = f"{self.source}, row {block[i][0]}, {column}"
            raise bad_cell(place, cells[i, j], "a pixel value")
        return numbers, cells[:, self.is_text]
