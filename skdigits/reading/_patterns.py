"""Reading under a user's rule: the likeliest texts that fit a regular expression."""

import math
import re
import time
from collections import defaultdict

import numpy as np
import regex

from skdigits.reading._lines import SYMBOLS

# A pattern's counted repeats, multiplied together, and the seconds for one line.
_MOST_REPEATS, _MOST_SECONDS = 100_000, 1.0
_BEAM = 12
# A symbol that is less likely than this is tried only if the pattern leaves no other.
_FAINT = 1e-4
#: Marks that may follow a number without being part of it.
TRAILING = ".,-"


class Pattern:
    """A regular expression for a number, which also knows how a number may begin."""

    def __init__(self, source: str) -> None:
        self.source = source
        counts = [int(n or 0) for n in re.findall(r"(?<=[{,])\d{1,30}(?=[,}])", source)]
        if len(source) > 1000 or math.prod(max(n, 1) for n in counts) > _MOST_REPEATS:
            raise self._too_slow()
        try:
            self._rule = regex.compile(source)
        except (regex.error, RecursionError, OverflowError) as error:
            raise ValueError(
                f"pattern={source!r} is no regular expression: {error}."
            ) from None
        self._known: dict[tuple[str, bool], bool] = {}

    def likeliest(self, p: np.ndarray, is_comma: np.ndarray) -> list[str]:
        """Return texts that fit, by a prefix beam search over a line's steps.

        ``p`` has each step's odds, with those of both decimal marks under the point.
        """
        self._deadline = time.monotonic() + _MOST_SECONDS
        if len(self._known) > 100_000:
            self._known.clear()
        # A text's odds so far: by paths that end in a blank, and in its last symbol.
        beam = {"": (1.0, 0.0)}
        for odds, comma in zip(p.tolist(), is_comma.tolist(), strict=True):
            after: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
            for text, (blank, held) in beam.items():
                last = text[-1:].replace(",", ".")
                after[text][0] += (blank + held) * odds[0]
                if last:
                    after[text][1] += held * odds[SYMBOLS.index(last)]
                for symbol, share in zip(SYMBOLS[1:], odds[1:], strict=False):
                    if (share > _FAINT or symbol == ".") and share:
                        longer = self._extended(text, symbol, comma)
                        before = blank if symbol == last else blank + held
                        if longer and before:
                            after[longer][1] += before * share
            ranked = sorted(after.items(), key=lambda item: -sum(item[1]))
            # Texts that fit must not be crowded out by likelier ones that never will.
            whole = [item for item in ranked if self.fitted(item[0]) is not None]
            kept, total = ranked[:_BEAM] + whole[:3], sum(ranked[0][1]) or 1.0
            beam = {text: (a / total, b / total) for text, (a, b) in kept}
        return [text for text in beam if self.fitted(text)]

    def fitted(self, text: str) -> str | None:
        """Return the text, or that without its trailing marks, if it fits."""
        options = text, text.rstrip(TRAILING)
        return next(
            (option for option in options if self._matches(option, False)), None
        )

    def _extended(self, text: str, symbol: str, is_comma: bool) -> str | None:
        marks = (",." if is_comma else ".,") if symbol == "." else symbol
        longer = [text + mark for mark in marks]
        going_on = (t for t in longer if self._matches(t, True))
        return next(going_on, None) or next(filter(self.fitted, longer), None)

    def _matches(self, text: str, partial: bool) -> bool:
        if (text, partial) not in self._known:
            left = self._deadline - time.monotonic()
            try:
                found = self._rule.fullmatch(
                    text, partial=partial, timeout=max(left, 1e-9)
                )
            except TimeoutError:
                raise self._too_slow() from None
            self._known[text, partial] = bool(found)
        return self._known[text, partial]

    def _too_slow(self) -> ValueError:
        return ValueError(
            f"pattern={self.source[:80]!r} could take very long to match. Write it "
            "without repeats inside repeats."
        )
