"""Generated lines that are mixed into fine-tuning, so that the reader forgets nothing.

Pictures of whole numbers alone would teach it that a decimal mark does not exist.
"""

from functools import cache
from importlib.resources import files

import numpy as np

#: Full ink, in the whole numbers that the file holds.
LEVELS = 12


@cache
def rehearsal_lines() -> list[tuple[np.ndarray, str]]:
    """Return strips and their texts."""
    file = files("skdigits.reading") / "rehearsal.npz"
    with file.open("rb") as stream, np.load(stream) as stored:
        ink = stored["ink"].astype(np.float32) / LEVELS
        strips = np.hsplit(ink, np.cumsum(stored["widths"])[:-1])
        return list(zip(strips, stored["texts"].tolist(), strict=True))
