"""What the names of a table's columns say: their roles, and the pixels' order."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import product
from math import prod

_LABEL = re.compile(
    r"(true|class|digit|target)?(labels?|class(es)?|digits?|targets?|category|y)(id)?"
)
# In order of preference, where a table has several.
_IDS = [
    re.compile(r"(row|image|img|sample|test|digit)?(id|no|nr)"),
    re.compile(r"(image|img)?(file|filename|fname|path|filepath|name)"),
    re.compile(r"index|idx|row"),
]
_NOTES = re.compile(r"(writer|author|subject|user)(id)?|usage|split|set|k?fold|source")
_UNNAMED = re.compile(r"|unnamed\d*|(index)?level\d")
# In names such as x3_y0, the second number is the row's.
_COLUMN_FIRST = re.compile(r".*(x#y#|c(ol(umn)?)?#r(ow)?#)")


class Header:
    """Sorts the columns by their names. Without names, all are ``plain``.

    ``plain`` columns are named alike but for their numbers, as pixel0 and pixel1 are.
    ``odd`` ones have a name that is unlike those, and means nothing to us.
    """

    def __init__(self, names: Sequence[str] | None, width: int) -> None:
        self.names = list(names or ())
        bare = [re.sub(r"[\W_]", "", name.lower()) for name in self.names]

        def matching(rule: re.Pattern[str]) -> list[int]:
            return [i for i, name in enumerate(bare) if rule.fullmatch(name)]

        self.labels, self.unnamed = matching(_LABEL), matching(_UNNAMED)
        self.ids = [i for r in _IDS for i in matching(r) if i not in self.labels]
        known = {*self.labels, *self.unnamed, *self.ids, *matching(_NOTES)}
        self.stems = [
            re.sub(r"[^\w#]|_", "", re.sub(r"\d+", "#", name.lower()))
            for name in self.names
        ]
        self.stem, count = Counter(self.stems or [""]).most_common(1)[0]
        self.patterned = bool(self.names) and count > width / 2
        rest = [i for i in range(width) if i not in known]
        self.odd = [i for i in rest if self.patterned and self.stems[i] != self.stem]
        self.plain = sorted({*rest} - {*self.odd})

    def in_order(self, columns: Sequence[int]) -> list[int]:
        """Sort columns by the numbers in their names, if each has one of its own."""
        numbers = self._numbers(columns)
        if len(set(numbers.values())) < len(columns):
            return list(columns)
        return sorted(columns, key=numbers.__getitem__)

    def is_numbered(self, columns: Sequence[int]) -> bool:
        """Whether the names alone give these columns an order."""
        return len(set(self._numbers(columns).values())) == len(columns)

    def flaw(self, columns: Sequence[int], is_square: bool) -> str | None:
        """Say which pixel the numbering of these columns repeats or lacks."""
        numbers = self._numbers(columns)
        if not numbers:
            return None
        ((number, count),) = Counter(numbers.values()).most_common(1)
        if count > 1:
            return f"{self._name(numbers, number)} appears {count} times"
        if is_square and len(numbers) == len(columns):
            return None
        axes = [range(min(n), max(n) + 1) for n in zip(*numbers.values(), strict=True)]
        # The first gap comes within as many steps as there are columns.
        grid = product(*(axis[: len(columns) + 1] for axis in axes))
        if len(numbers) < len(columns):
            # Oddly named pixels have no number, so each has to stand in its place.
            places = [place for place, i in enumerate(columns) if i in numbers]
            at = dict(zip(columns[places[0] :], grid, strict=False))
            wrong = (at[i] for i in numbers if i in at and at[i] != numbers[i])
            gap = next(wrong, None)
            return f"{self._name(numbers, gap)} is missing or moved" if gap else None
        if prod(axis.stop - axis.start for axis in axes) == len(numbers):
            return None
        seen = set(numbers.values())
        gap = next(number for number in grid if number not in seen)
        return f"{self._name(numbers, gap)} is missing"

    def _numbers(self, columns: Sequence[int]) -> dict[int, tuple[int, ...]]:
        if not self.patterned or "#" not in self.stem:
            return {}
        return {
            i: self._row_first(tuple(map(int, re.findall(r"\d+", self.names[i][:99]))))
            for i in columns
            if self.stems[i] == self.stem
        }

    def _row_first(self, number: tuple[int, ...]) -> tuple[int, ...]:
        return number[::-1] if _COLUMN_FIRST.fullmatch(self.stem) else number

    def _name(
        self, numbers: dict[int, tuple[int, ...]], number: tuple[int, ...]
    ) -> str:
        """Spell the name that the column of this number has, or would have."""
        parts = iter(self._row_first(number))
        example = self.names[next(iter(numbers))]
        name = re.sub(r"\d+", lambda _: str(next(parts)), example[:99])
        return f"the column {name!r}"
