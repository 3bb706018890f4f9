"""Any pictures: a lone digit goes to a digit model, and the rest to a reader."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from skdigits._workers import parallel_map
from skdigits.reading._digit import CROP, to_row
from skdigits.reading._loading import DIGIT_AREA, PAGE_AREA, Page, Picture
from skdigits.reading._reading import Reading

#: What a picture says, and the confidence, which is 0 for a blank or another mark.
Said = tuple[str, float]
_Reader = Callable[[Picture], Reading]


class _Look(NamedTuple):
    """A picture's reading and, if it may be a lone digit, its row in MNIST's form."""

    name: str
    reading: Reading | None
    row: np.ndarray | None


def transcribe(
    pages: Iterable[Page],
    count: int,
    read: _Reader | None,
    classify: Callable[[np.ndarray], Iterator[Said]] | None,
) -> Iterator[tuple[str, Said] | ValueError]:
    """Yield each page's name and what it says, or the reason why it cannot be read."""
    looks = parallel_map(
        partial(_look_at, read, classify is not None), pages, count=count
    )
    rows = [o.row for o in looks if isinstance(o, _Look) and o.row is not None]
    digits = classify(np.array(rows)) if classify and rows else iter(())
    for look in looks:
        if isinstance(look, ValueError):
            yield look
        else:
            yield (
                look.name,
                _choose(None if look.row is None else next(digits), look.reading),
            )


def _look_at(read: _Reader | None, wants_row: bool, page: Page) -> _Look | ValueError:
    try:
        picture = page.load(PAGE_AREA if read else DIGIT_AREA)
        reading = read(picture) if read else None
    except ValueError as error:
        return error
    is_lone = not reading or len(reading.text) < 2 or max(picture.planes.shape) <= CROP
    is_known = not reading or reading.text != "½"
    return _Look(
        page.name,
        reading,
        to_row(picture) if wants_row and is_lone and is_known else None,
    )


def _choose(digit: Said | None, reading: Reading | None) -> Said:
    """Prefer the model that knows nothing but lone digits, as it reads them better."""
    if reading is None or (digit and (digit[1] or len(reading.text) < 2)):
        assert digit is not None
        return digit
    return reading.text or "blank", reading.confidence
