"""Labels that lie apart from their images, and matching the two."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from skdigits.datasets import _evidence
from skdigits.datasets._header import Header
from skdigits.datasets._labels import labels_in, one_hot_labels
from skdigits.datasets._naming import name_left_out
from skdigits.datasets._table import Table, to_numbers


@dataclass(frozen=True)
class Labels:
    """Labels in the order of the images or, with ``keys``, by file name or id."""

    source: object
    y: np.ndarray | None
    keys: pd.Series | None = None
    #: Whether the first is a 0 that may be the header which pandas gives a Series.
    doubtful_first: bool = False

    @classmethod
    def of_table(
        cls, table: Table, *, optional: bool = False, as_text: bool = False
    ) -> "Labels":
        """Find the labels, and what they belong to, among a few columns.

        With ``as_text``, the labels stay as they are written, leading zeros and all.
        """
        header, columns = Header(table.header, table.width), range(table.width)
        keys = _key_columns(table, header)
        rest = [i for i in columns if i not in keys]
        if not rest and not optional:
            if _is_text(table, keys[-1]) and len(keys) == 1:
                raise ValueError(f"{table.source} has names or ids, but no labels.")
            rest = [keys.pop()]
        if len(rest) > 1 and _evidence.counts_up(table.values(rest[0])):
            rest = rest[1:]  # An index.
        found = _best_key(table, header, keys)
        if not rest:
            return cls(table.source, None, found)
        if len(label := header.labels or rest) == 1:
            doubtful = table.width == 1 and not table.header and table.values(0)[0] == 0
            y = table.cells(*label) if as_text else labels_in(table, *label)
            return cls(table.source, y, found, bool(doubtful))
        block = np.column_stack([table.values(i) for i in rest])
        if _evidence.one_hot_rows(block).mean() > 0.8:
            return cls(table.source, one_hot_labels(table, rest), found)
        if len(table) == 1 and not table.header:  # All labels in one row.
            cells = np.concatenate([table.cells(i) for i in columns])
            return cls.of_table(
                Table(table.source, None, np.zeros((len(cells), 1)), {0: cells})
            )
        raise ValueError(
            f"{table.source}: cannot tell which column holds the labels. Name it label."
        )

    @staticmethod
    def keys_in(table: Table) -> pd.Series | None:
        """Return the file names or ids among a few columns, if there are any."""
        header = Header(table.header, table.width)
        return _best_key(table, header, _key_columns(table, header))

    def in_order(self, source: object, n_images: int) -> np.ndarray | None:
        """Return the labels as they come, if there is one for each image."""
        if self.y is None or len(self.y) == n_images:
            return self.y
        if self.doubtful_first and len(self.y) == n_images + 1:
            return self.y[1:]
        raise ValueError(
            f"{source} has {n_images} images, but labels for {len(self.y)} in "
            f"{self.source}."
        )

    def for_rows(
        self, source: object, ids: pd.Series | None, n: int
    ) -> np.ndarray | None:
        """Return the labels of a table's rows, by their ids where both have some."""
        if self.keys is None or self.y is None:
            return self.in_order(source, n)
        if ids is not None:
            rows = self._rows(self.keys)
            return self._take([rows.get(key) for key in ids], list(ids))
        # The rows have no ids, so ids that count can only be their numbers.
        numbers = to_numbers(self.keys.to_numpy(object))
        y = self.in_order(source, n)
        counts = (np.diff(np.sort(numbers)) == 1).all()
        return y[np.argsort(numbers)] if counts and y is not None else y

    def for_pictures(
        self, paths: Sequence[PurePosixPath], others: Sequence[PurePosixPath]
    ) -> np.ndarray | None:
        """Return each picture's label, or ``None`` if the table names none of them.

        A row may give more of a picture's path than we know, or less. It must not
        fit one of the ``others`` as well.
        """
        assert self.keys is not None
        keys = [_ends(key.replace("\\", "/")) for key in self.keys]
        whole = self._rows([ends[0] for ends in keys])
        tails = Counter(end for ends in {tuple(e) for e in keys} for end in ends)
        longer = {end: row for row, ends in enumerate(keys) for end in ends[1:]}

        def row_of(path: PurePosixPath) -> int | None:
            ends = _ends(str(path))
            for end in (*ends, *_ends(str(path.with_suffix("")))):
                if end in whole:
                    return whole[end]
            return longer.get(ends[0]) if tails[ends[0]] == 1 else None

        rows = {path: row_of(path) for path in (*paths, *others)}
        if self.y is None or all(rows[path] is None for path in paths):
            return None
        owners = {row: path for path, row in reversed(rows.items())}
        mine = {rows[path] for path in paths} - {None}
        for path, row in rows.items():
            if row in mine and owners[row] != path:
                raise ValueError(
                    f"{self.source}: {self.keys.iloc[row]!r} could be {owners[row]} or "
                    f"{path}. Write the sub-folder and the ending too."
                )
        y = self._take([rows[path] for path in paths], paths)
        used = {self.keys.iloc[row] for row in owners if row is not None}
        absent = [key for key in self.keys if key not in used]
        name_left_out(self.source, absent, "There is no such picture.")
        return y

    def _rows(self, keys: Iterable[str]) -> dict[str, int]:
        rows: dict[str, int] = {}
        for row, key in enumerate(keys):
            if self.y is not None and self.y[rows.setdefault(key, row)] != self.y[row]:
                raise ValueError(f"{self.source} gives {key!r} two different labels.")
        return rows

    def _take(self, rows: list[int | None], names: Sequence[object]) -> np.ndarray:
        assert self.y is not None
        if None in rows:
            name = str(names[rows.index(None)])
            raise ValueError(
                f"{self.source} has no label for {name!r}. Add a row for it."
            )
        return self.y[np.array(rows)]


def _key_columns(table: Table, header: Header) -> list[int]:
    keys = [i for i in range(table.width) if _evidence.identifies_rows(table, i)]
    return sorted({*keys, *header.ids} - {*header.labels})


def _best_key(table: Table, header: Header, keys: list[int]) -> pd.Series | None:
    # File names say more than numbers do, and pandas's index says nothing.
    keys = [i for i in keys if i not in header.unnamed or _is_text(table, i)]
    if not keys:
        return None
    best = min(keys, key=lambda i: not _is_text(table, i))
    name = table.header[best] if table.header else ""
    return pd.Series(table.cells(best), name=name or "id")


def _ends(path: str) -> list[str]:
    """Return a path in lower case, and then without more and more of its folders."""
    parts = PurePosixPath(path.casefold()).parts
    return ["/".join(parts[i:]) for i in range(len(parts))] or [""]


def _is_text(table: Table, column: int) -> bool:
    return bool(np.isnan(table.values(column)).mean() > 0.5)
