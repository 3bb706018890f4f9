"""Telling a table's labels and ids from its pixels.

Names decide where they can, and contents otherwise. Either way, a reading stands
only if what is left makes sense as images.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from skdigits._images import is_square
from skdigits.datasets import _evidence
from skdigits.datasets._dataset import Dataset
from skdigits.datasets._header import Header
from skdigits.datasets._labels import labels_in, one_hot_labels
from skdigits.datasets._request import LabelColumn, Request
from skdigits.datasets._table import Table

_ADVICE = (
    "Pass label_column (--label-column): a name, a position (0 is the first, -1 the "
    "last), or False if there is no label."
)
# The most columns without a telling name that can be set aside, one-hot ones apart.
_MOST_SPARE = 3
_MOST_ONE_HOT = 100


def read_columns(table: Table, request: Request, labelled_elsewhere: bool) -> Dataset:
    """Sort a table's columns into images, labels and ids."""
    roles = _Roles(table, request.label_column)
    roles.settle_named()
    roles.settle_by_position(labelled_elsewhere)
    X, y = roles.images(), None
    if request.needs_labels and len(roles.label) == 1:
        y = labels_in(table, roles.label[0])
    elif request.needs_labels and roles.label:
        y = one_hot_labels(table, roles.label)
    names = table.header and [table.header[i] for i in roles.pixels]
    return Dataset(str(table.source), X, y, roles.id_series(), names)


class _Roles:
    """``label`` is one column, a block of one-hot ones, or none."""

    def __init__(self, table: Table, label_column: LabelColumn) -> None:
        self.table, self.header = table, Header(table.header, table.width)
        self.unlabelled = label_column is False
        given = locate(table, label_column)
        self.pixels = self.header.in_order(self.header.plain)
        self.ids = [i for i in self.header.ids if i not in given]
        hot = self._one_hot()
        named = [i for i in self.header.labels if i not in hot]
        # Where two are named, one that is empty is no rival.
        named = [i for i in named if not table.missing(i).all()] or named[:1]
        if len(named) > 1 and label_column is None:
            raise self._ambiguous(named)
        if given:
            self.label = hot if given[0] in hot else given
        else:
            self.label = [] if self.unlabelled else named or hot
        aside = {*given, *hot}
        self.pixels = [i for i in self.pixels if i not in aside]
        others = sorted({*self.header.odd, *self.header.unnamed} - aside)
        self.others = [i for i in others if not table.missing(i).all()]

    @property
    def settled(self) -> bool:
        return bool(self.label) or self.unlabelled

    def settle_named(self) -> None:
        """Place the columns whose names are unlike the pixels', or empty."""
        table, unnamed = self.table, self.header.unnamed
        odd = [i for i in self.others if i not in unnamed]
        odd = [i for i in odd if not _evidence.identifies_rows(table, i)]
        odd = [i for i in odd if np.isfinite(table.values(i)).mean() > 0.5]
        if not is_square(len(self.pixels)) and is_square(len(self.pixels) + len(odd)):
            self.pixels = sorted(self.pixels + odd)
            self.others = [i for i in self.others if i not in odd]
        classes = [i for i in self.others if self._could_be_label(i)]
        if not self.settled:
            if len(classes) > 1:
                classes = [i for i in classes if not self._could_be_index(i)] or classes
            if len(classes) > 1:
                raise self._ambiguous(classes)
            if classes and self._could_be_index(classes[0]):
                raise self._ambiguous(classes, "could be the label or a row number")
            self.label = classes
        self.others = [i for i in self.others if i not in self.label]
        ids = [i for i in self.others if _evidence.all_differ(table, i)]
        ids = [i for i in ids if i in unnamed or _evidence.identifies_rows(table, i)]
        self.ids += sorted(ids, key=unnamed.__contains__)

    def settle_by_position(self, labelled_elsewhere: bool) -> None:
        """Place the columns by which the pixels exceed a square, at either end."""
        table = self.table
        if len(self.pixels) < 4:
            raise ValueError(
                f"{table.source} has {table.width} columns, too few for an image a row."
            )
        while 0 < self._spare <= _MOST_SPARE and (end := self._id_at_an_end()):
            self.ids += end
            self.pixels.remove(*end)
        if self.settled or not self._spare:
            return
        if self._spare == 1:
            end = self._label_at_an_end()
            self.pixels.remove(*end)
            (self.label if _evidence.holds_classes(table, *end) else self.ids).extend(
                end
            )
        elif not labelled_elsewhere and not (self.header.patterned and self._spare > 2):
            self._check_pixels()
            raise ValueError(
                f"{table.source} has {len(self.pixels)} columns, which is not a square "
                f"image with or without a label. {_ADVICE}"
            )

    def images(self) -> np.ndarray:
        """Return the pixels, if they make sense as images."""
        table = self.table
        self.pixels = self.header.in_order(self.pixels)
        X = self._check_pixels()
        if not self.settled:
            for end in (self.pixels, self.pixels[::-1]):
                if _evidence.stands_out(table, end):
                    raise ValueError(
                        f"{table.source}: {table.describe(end[0])} looks like labels, "
                        f"which leaves {len(self.pixels) - 1} pixels, so a column "
                        "seems to be missing. Restore it or, if these are pixels, "
                        "pass label_column=False (--label-column none)."
                    )
        if (row := _evidence.summary_row(X)) is not None:
            which = "the last row" if row == len(X) - 1 else "this row"
            raise ValueError(
                f"{table.place(row)}: {which} is no image, but looks like the totals "
                "or means of other rows. Delete it."
            )
        return X

    def id_series(self) -> pd.Series | None:
        """Return the table's own ids, under their name."""
        table, named = self.table, {*self.header.ids, *self.header.odd}
        for column in self.ids:
            name = self.header.names[column] if column in named else None
            # pandas's own index says nothing that the order of the rows does not.
            default = np.array_equal(table.values(column), np.arange(len(table)))
            if (name or not default) and not table.missing(column).all():
                return pd.Series(table.cells(column), name=name or "id")
        return None

    @property
    def _spare(self) -> int:
        return len(self.pixels) - math.isqrt(len(self.pixels)) ** 2

    def _check_pixels(self) -> np.ndarray:
        table, count = self.table, len(self.pixels)
        if flaw := self.header.flaw(self.pixels, is_square(count)):
            raise ValueError(f"{table.source}: {flaw}. Each pixel needs one column.")
        if not is_square(count):
            for column in self.others:
                if column not in self.ids and not np.isnan(table.values(column)).any():
                    raise ValueError(
                        f"{table.source}: cannot tell whether {table.describe(column)} "
                        "holds pixels. Name it like the other pixels, or delete it."
                    )
        X = table.pixels(self.pixels)
        if length := _evidence.unfilled_row_length(X):
            raise ValueError(
                f"{table.source} has {count} columns left for pixels, which is not a "
                f"square image, nor whole rows of the {length} pixels that its images "
                "seem to have. Restore a pixel column that is missing, or delete the "
                "columns that are neither pixels nor the label."
            )
        return X

    def _one_hot(self) -> list[int]:
        """Find columns that have a class each."""
        table, header, pixels = self.table, self.header, self.pixels

        def block(columns: Sequence[int]) -> np.ndarray:
            return np.column_stack([table.values(i) for i in columns])

        def is_one_hot(columns: Sequence[int]) -> bool:
            return bool(_evidence.one_hot_rows(block(columns)).mean() > 0.8)

        flags = [i for i in header.odd if (abs(table.values(i)) <= 1).mean() > 0.8]
        alike = len(flags) > 2 and len({header.stems[i] for i in flags}) == 1
        if len(flags) > 1 and (is_one_hot(flags) or (alike and is_square(len(pixels)))):
            return flags
        if is_square(len(pixels)):
            return []
        # A blank border can pass for a class that never occurs, so ten comes first.
        # Then come the sizes that leave a square, or a square and an id.
        sizes = [k for k in range(2, _MOST_ONE_HOT) if is_square(len(pixels) - k)]
        for size in (10, *sizes, *(k - 1 for k in sizes if k > 3)):
            left = len(pixels) - size
            for end in (pixels[-size:], pixels[:size], pixels[1 : size + 1]):
                if left >= 4 and is_one_hot(end):
                    n_seen = len(set(block(end).argmax(axis=1)))
                    if n_seen > 2 or (is_square(left) and (n_seen > 1 or size == 10)):
                        return end
        return []

    def _could_be_label(self, column: int) -> bool:
        values = self.table.values(column)
        if column in self.header.unnamed and column < min(self.pixels, default=0):
            # Here pandas writes its index, which sampling or joining may have mixed.
            runs = _evidence.counts_up(values)
            repeats = len(set(self.table.cells(column))) <= len(values) / 2
            if (runs and not repeats) or (
                (values > 10).any() and (runs or not repeats)
            ):
                return False
            if len(values) == 1 and values[0] == 0:
                return False
        return _evidence.holds_classes(self.table, column)

    def _could_be_index(self, column: int) -> bool:
        leads = column in self.header.unnamed and column < min(self.pixels, default=0)
        numeric = not np.isnan(self.table.values(column)).any()
        return leads and numeric and _evidence.all_differ(self.table, column)

    def _id_at_an_end(self) -> list[int]:
        table, first, last = self.table, self.pixels[0], self.pixels[-1]
        values = table.values(first)
        beyond_label = self._spare > (not self.settled)
        if (
            beyond_label
            and (values % 1 == 0).all()
            and _evidence.all_differ(table, first)
        ):
            return [first]
        for end, inner in ((first, self.pixels[1]), (last, self.pixels[-2])):
            # Grainy 16-bit pixels all differ too, but then so do their neighbours.
            alone = beyond_label or not _evidence.identifies_rows(table, inner)
            if alone and _evidence.identifies_rows(table, end):
                return [end]
        if not self.settled and len(table) > 2 and (np.diff(values) == 1).all():
            raise self._ambiguous([first], "could be the label or a row number")
        return []

    def _label_at_an_end(self) -> list[int]:
        """Choose by content: a corner pixel is like its neighbour, a label is not."""
        table, pixels = self.table, self.pixels
        ends = {pixels[0]: pixels[1], pixels[-1]: pixels[-2]}
        value = {i: table.values(i) for i in (*ends, *ends.values())}
        unlike = {i: np.mean(value[i] != value[inner]) for i, inner in ends.items()}
        least = min(unlike.values())
        clues = [
            [i for i in ends if np.isnan(value[i]).mean() > 0.5],
            [i for i in ends if unlike[i] >= 0.2 and unlike[i] > 3 * least],
            # Paper with grain: both ends vary, but only one in small whole numbers.
            [i for i in ends if least > 0.2 and np.isin(value[i], range(64)).all()],
        ]
        for found in clues:
            if len(found) == 1 and (
                _evidence.holds_classes(table, *found)
                or _evidence.identifies_rows(table, *found)
                or table.missing(*found).all()
            ):
                return found
        raise self._ambiguous(list(ends))

    def _ambiguous(
        self, positions: list[int], problem: str = "could each be the label"
    ) -> ValueError:
        listed = " and ".join(map(self.table.describe, positions[:4]))
        return ValueError(
            f"The label column of {self.table.source} is ambiguous: {listed} "
            f"{problem}. {_ADVICE}"
        )


def locate(table: Table, label_column: LabelColumn) -> list[int]:
    """Return the position of the column that the caller has named, if any."""
    if label_column is None or label_column is False:
        return []
    if isinstance(label_column, str):
        names = [name.casefold() for name in table.header or ()]
        if names.count(label_column.strip().casefold()) == 1:
            return [names.index(label_column.strip().casefold())]
    elif -table.width <= label_column < table.width:
        return [label_column % table.width]
    raise ValueError(
        f"label_column={label_column!r} matches no single one of the "
        f"{table.width} columns of {table.source}."
    )
