"""One look at a picture, for both the reader and the digit model."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skdigits.preprocessing._digit import CROP, to_row
from skdigits.preprocessing._loading import DIGIT_AREA, PAGE_AREA, Page, Picture
from skdigits.reading._reading import Reading


class Look(NamedTuple):
    """A picture's reading and, if it may be a lone digit, its row in MNIST's form."""

    name: str
    reading: Reading | None
    row: np.ndarray | None


def look_at(
    read: Callable[[Picture], Reading] | None, wants_row: bool, page: Page
) -> Look | ValueError:
    """Decode a page and read it, or return the reason why it cannot be decoded."""
    try:
        picture = page.load(PAGE_AREA if read else DIGIT_AREA)
    except ValueError as error:
        return error
    reading = read(picture) if read else None
    is_lone = not reading or len(reading.text) < 2 or max(picture.planes.shape) <= CROP
    return Look(page.name, reading, to_row(picture) if wants_row and is_lone else None)
